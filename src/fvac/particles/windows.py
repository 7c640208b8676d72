"""A weighted ensemble (Huber and Kim, 1996), resampled by weight windows (Booth, 1985).

Each particle has a target weight w*. One of weight w > 1.5 w* is split into round(w / w*) equal
parts. One of weight w < 0.6 w* plays Russian roulette: it survives with probability w / w*, and
then weighs w*. Both keep the mean of any weighted sum, whatever the targets are.
"""

from typing import NamedTuple

import numpy as np

from fvac.arrays import grown
from fvac.engine.machine import generator
from fvac.jit import inline
from fvac.particles.population import Particles, Population, clone

HEAVY, LIGHT = 1.5, 0.6  # the window's edges, as multiples of the target weight
WIDTH = 64  # the most particles that are stepped together
_MOST_COPIES = 1e4

# What an ensemble needs of its population's particles.
FIELDS = [
    ("target_weight", float),
    ("copies", np.int64),  # of a waiting particle: how many it stands for
]
_SIZES = np.dtype([(name, np.int64) for name in ("active", "waiting", "free")])


class Ensemble(NamedTuple):
    """Lists of slots. They are unsigned, which spares a test for a negative index."""

    active: np.ndarray  # the particles that are being stepped
    waiting: np.ndarray  # a stack of the parts of split ones; depth first keeps it short
    free: np.ndarray
    heavy: np.ndarray  # scratch
    sizes: np.ndarray  # one record: how much of each of the first three is in use

    @property
    def slots(self) -> np.ndarray:
        """Those of all its particles: the active ones, then the waiting, oldest first."""
        sizes = self.sizes[0]
        return np.r_[self.active[: sizes["active"]], self.waiting[: sizes["waiting"]]]

    def with_more_slots(self, population: Population) -> "Ensemble":
        new = population.allocate(len(population.table) + 4 * WIDTH)
        first = self.sizes[0]["free"]
        free = grown(self.free, len(new))
        free[first : first + len(new)] = new[::-1]
        self.sizes["free"] += len(new)
        return self._replace(free=free, waiting=grown(self.waiting, len(new)))


def new_ensemble(sources: int) -> Ensemble:
    """An empty one, to which up to `sources` particles may be added between two steps."""
    active, heavy = np.zeros((2, WIDTH + sources), np.uint64)
    none = np.zeros(0, np.uint64)
    return Ensemble(active, waiting=none, free=none, heavy=heavy, sizes=np.zeros(1, _SIZES))


@inline
def is_short_of_slots(ensemble: Ensemble) -> bool:
    """Whether the next round of activating, adding and resampling could run out of them."""
    return ensemble.sizes[0]["free"] < WIDTH + len(ensemble.active)


@inline
def add_particle(particles: Particles, ensemble: Ensemble, source: int) -> None:
    """Add a clone of a particle from outside the ensemble."""
    _push_active(ensemble, _spawn(particles, ensemble, source))


@inline
def activate(particles: Particles, ensemble: Ensemble) -> None:
    """Fill the batch from the particles that wait."""
    sizes = ensemble.sizes[0]
    while sizes.waiting and sizes.active < WIDTH:
        slot = ensemble.waiting[np.uint64(sizes.waiting - 1)]
        if particles.table[slot].copies > 1:
            particles.table[slot].copies -= 1
            slot = _spawn(particles, ensemble, slot)
        else:
            sizes.waiting -= 1
        _push_active(ensemble, slot)


@inline
def resample(particles: Particles, ensemble: Ensemble, first: int, splitting: bool) -> None:
    """Bring the active particles from the `first` on into their windows. A weight of 0 is gone."""
    heavy = _roulette(particles, ensemble, first)
    if splitting:
        for slot in ensemble.heavy[:heavy]:
            _split(particles, ensemble, slot)


@inline
def _roulette(particles: Particles, ensemble: Ensemble, first: int) -> int:
    """Also list the heavy particles, and count them.

    The light ones share one uniform number (systematic resampling). The loop has no branches,
    since no processor could predict them.
    """
    sizes = ensemble.sizes[0]
    point = generator(particles.machine).random()
    kept, free, heavy = np.uint64(first), np.uint64(sizes.free), np.uint64(0)
    for slot in ensemble.active[first : sizes.active]:
        particle = particles.table[slot]
        ratio = particle.weight / particle.target_weight
        light = ratio < LIGHT
        point += ratio * light
        lucky = point >= 1
        point -= lucky
        alive = lucky | (not light)
        particle.weight = max(particle.weight, particle.target_weight * light)
        ensemble.active[kept] = ensemble.free[free] = ensemble.heavy[heavy] = slot
        kept += np.uint64(alive)
        free += np.uint64(not alive)
        heavy += np.uint64(ratio > HEAVY)
    sizes.active, sizes.free = kept, free
    return heavy  # type: ignore[return-value]


@inline
def _split(particles: Particles, ensemble: Ensemble, slot: int) -> None:
    """One part goes on. The others wait, as one clone that stands for them all."""
    sizes, particle = ensemble.sizes[0], particles.table[slot]
    parts = int(min(particle.weight / particle.target_weight + 0.5, _MOST_COPIES))
    particle.weight /= parts
    twin = _spawn(particles, ensemble, slot)
    particles.table[twin].copies = parts - 1
    ensemble.waiting[np.uint64(sizes.waiting)] = twin
    sizes.waiting += 1


@inline
def _spawn(particles: Particles, ensemble: Ensemble, source: int) -> int:
    sizes = ensemble.sizes[0]
    sizes.free -= 1
    twin = ensemble.free[np.uint64(sizes.free)]
    clone(particles, source, twin)
    particles.table[twin].copies = 1
    return twin


@inline
def _push_active(ensemble: Ensemble, slot: int) -> None:
    sizes = ensemble.sizes[0]
    ensemble.active[np.uint64(sizes.active)] = slot
    sizes.active += 1
