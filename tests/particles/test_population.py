"""Weights, ancestry, stored states and resampling, each against its definition."""

from functools import partial
from itertools import islice

import numpy as np
import pytest

import fvac
from fvac.copying.backend import Adapter
from fvac.engine.deep_copies import DeepCopyBackend
from fvac.engine.engine import Engine
from fvac.particles.archive import Archive, Reservoir
from fvac.particles.fleming_viot import reactivate
from fvac.particles.population import NO_PARENT, Population
from fvac.particles.rollout import draw_actions, rollout


class Tilted(Adapter):
    """A simulator whose steps draw heads with probability 1/2, where the model's have `chance`.

    Its state is 1 after heads.
    """

    def __init__(self, chance, reward, actions=1):
        def step(state, action, rng):
            heads = int(rng.random() < 0.5)
            return fvac.outcome(heads, reward(action, heads))

        self.chance, self.actions = chance, actions
        self.simulator = fvac.Simulator(0, step, actions)

    def backend(self, rng, *, learning):
        chance = self.chance

        class Backend(DeepCopyBackend):
            def advance(self, slot, action):
                step = super().advance(slot, action)
                ratio = (chance if step.observation else 1 - chance) / 0.5
                return step._replace(likelihood_ratio=ratio)

        return Backend(self.simulator, rng)


def started(problem, count):
    population = Population(Engine(problem, 0))
    slots = population.allocate(count)
    population.reset(slots)
    return population, slots


def counter(end=None):
    return fvac.Simulator(0, lambda n, action, rng: fvac.outcome(n + 1, done=n + 1 == end))


def test_weights_carry_the_likelihood_ratios():
    population, slots = started(Tilted(1e-6, lambda action, heads: 0), 4000)
    runs = np.ones(len(slots), bool)
    for _ in range(3):
        population.advance(slots, 0)
        runs &= np.array(population.engine.observations(slots), bool)
    error = 4 * np.sqrt(7 / len(slots))
    assert (population.weights * runs).mean() == pytest.approx(1e-18, rel=error, abs=0)


def test_the_learner_weighs_its_counts_by_them():
    """Action 1 earns 1, and loses 100 on heads. It is ruinous as drawn, and best in the model."""
    problem = Tilted(1e-3, lambda action, heads: action * (1 - 100 * heads), actions=2)
    training = fvac.train(problem, 4000, check=False)
    assert training.policy(0) == 1
    assert training.history[-1]["estimate"] == pytest.approx(0.9, abs=0.02)


def test_clones_share_their_ancestry_and_then_part():
    population, (first, second) = started(counter(), 2)
    population.advance(np.array([first]), 0)
    population.advance(np.array([first]), 0)
    population.weights[first] = 0.25
    population.clone([first], [second])
    assert population.table.tolist() == [(0.25, 1, 2), (0.25, 1, 2)]
    population.advance(np.array([second]), 0)
    population.reset(np.array([first]))
    assert population.table.tolist() == [(0.25, NO_PARENT, 0), (0.25, 2, 3)]
    assert population.engine.observations([first, second]) == [0, 3]


def test_an_archive_gives_back_what_it_stored_after_growing_and_renumbering():
    population, slot = started(counter(), 1)
    archive = Archive(population, 1)
    for place in range(5):
        archive.store(slot, [place])
        population.advance(slot, 0)
        archive.grow(1)
    archive.keep([3, 1])
    assert archive.filled.tolist() == [True, True, False, False, False, False]
    for place, steps in enumerate([3, 1]):
        archive.restore([place], slot)
        assert population.engine.observations(slot) == [steps] == population.depths[slot].tolist()


def test_a_reservoir_samples_in_proportion_to_weight():
    population, slot = started(counter(), 1)
    reservoir, weights = Reservoir(population, 4000), np.array([1.0, 0, 5, 2])
    assert not len(reservoir.sample)
    for weight in weights:
        reservoir.offer(slot, np.array([weight]))
        population.advance(slot, 0)
    shares = np.bincount(population.engine.observations(reservoir.sample)) / 4000
    assert shares == pytest.approx(weights / 8, abs=4 * 0.5 / np.sqrt(4000))


def test_fleming_viot_weights_give_the_probability_of_surviving():
    """One step in two is absorbed, so forty leave 1e-12."""
    coin = fvac.Simulator(0, lambda state, action, rng: fvac.outcome(int(rng.random() < 0.5)))
    population, slots = started(coin, 2000)
    for _ in range(40):
        population.advance(slots, 0)
        absorbed = np.array(population.engine.observations(slots), bool)
        weight = reactivate(population, slots, absorbed)
        assert not any(population.engine.observations(slots))
    assert np.log(weight / 2000) == pytest.approx(40 * np.log(0.5), abs=4 * np.sqrt(40 / 2000))


@pytest.mark.parametrize(
    ("horizon", "seen"), [(None, [1, 2, 3, 0, 1, 2]), (2, [1, 2]), (5, [1, 2, 3])]
)
def test_a_rollout_resets_an_ended_episode_or_stops_there(horizon, seen):
    population, slots = started(counter(end=3), 2)
    ticks = rollout(population, slots, partial(draw_actions, population), horizon=horizon)
    assert [population.engine.observations(slots)[1] for _ in islice(ticks, 6)] == seen
    assert population.engine.steps == 2 * (1 + len(seen))
