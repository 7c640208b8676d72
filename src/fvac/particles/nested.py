"""Weighted particles on nested absorption sets.

Plain chains stand for the time spent in the innermost set, the base. When one leaves it, a particle
of weight 1 takes over the excursion, and is absorbed when it comes back. Every other cell has a
weight to aim at, and the nested sets are the level sets of that aim. A particle that is too heavy
for its cell is split. One that is too light is absorbed at random, and the survivors take on the
weight lost. So the weighted steps have the chain's own law, whatever the aims are.
"""

from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from fvac.arrays import grown
from fvac.engine.engine import Engine
from fvac.engine.machine import Machine, advance, copy, draw, generator
from fvac.jit import hot, inline
from fvac.models.problem import RESET
from fvac.particles.edges import EDGE, FIRST_CELL, RESTART, Edges, locate, new_edges

# What is measured, as a sum of x over a sum of y: time in the event per time; arrivals at the event
# per time or per episode, each of which ends it; and reward per time, per tally or per episode.
OCCUPANCY, ARRIVALS, HITS, REWARD, RATIO, RETURN = range(6)

# An aim of 1 marks the base. At an aim of 0, a particle keeps the aim and the value that it has.
NODE = np.dtype([("aim", float), ("value", float)])

# For each chain, with its particles: the weighted sums of x, y, |x| and the changes of value.
TOTAL = np.dtype([("x", float), ("y", float), ("size", float), ("drift", float)])

_PARTICLE = np.dtype(
    [
        ("weight", float),
        ("aim", float),
        ("value", float),
        ("copies", np.int64),  # of a waiting particle: how many it stands for
        ("node", np.int64),
        ("chain", np.uint32),
        ("event", np.bool_),
        ("home", np.bool_),  # whether it is in the base
    ],
    align=True,
)
_WIDTH = 64  # the most particles stepped together
_HEAVY, _LIGHT = 1.5, 0.6  # the weights, as multiples of the aim, at which resampling starts
_MOST_COPIES = 1e4
_STEPS_PER_LINGERER = 10_000  # in a long run, the chains go on while a few particles are still out


class Rules(NamedTuple):
    nodes: np.ndarray  # of NODE; a later node is treated as the last
    measure: int
    learning: bool  # whether to fill the table of edges
    soft: int  # the chains stop at this count of the engine's steps,
    hard: int  # and their particles at this one
    finishing: bool = False  # whether the chains go past the soft limit to their episodes' ends
    thrifty: bool = False  # whether splitting stops at the soft limit
    collecting: bool = False  # whether to keep, for each chain, the state that added most to x


_COUNTS = np.dtype(
    [
        (name, np.int64)
        for name in ("active", "waiting", "free", "first", "began", "longest", "done")
    ]
)


class _Swarm(NamedTuple):
    particles: np.ndarray  # by slot; the chains come first, then the states collected for them
    totals: np.ndarray
    chains: np.ndarray  # these five list slots
    active: np.ndarray
    heavy: np.ndarray
    waiting: np.ndarray
    free: np.ndarray
    counts: np.ndarray  # one record of _COUNTS


class Excursions(NamedTuple):
    totals: np.ndarray  # of TOTAL
    edges: np.ndarray  # of EDGE
    longest: int  # the most steps that followed from one step of the chains
    chain_nodes: np.ndarray  # where the chains stopped
    stranded: np.ndarray  # the slots of the particles that the hard limit cut off, oldest first,
    stranded_nodes: np.ndarray  # where they were,
    stranded_weights: np.ndarray  # and their weights
    examples: list[tuple[Any, float]]  # the observations collected, and what each added


def run_nested(
    engine: Engine, chains: int, rules: Rules, edges_expected: int, check: Callable[[], None]
) -> Excursions:
    """Carry on the chains in the first slots. `check` is called many times a second."""
    swarm = _new_swarm(engine, chains, rules)
    edges = new_edges(edges_expected + 4 * _WIDTH, np.zeros(0, EDGE))
    counts, chunk = swarm.counts[0], 64
    while not counts["done"]:
        check()
        if counts["free"] < 2 * _WIDTH + chains:
            swarm = _with_more_slots(engine, swarm)
        if edges.size[0] + _WIDTH + chains > len(edges.entries):
            edges = new_edges(len(edges.entries), edges.used)
        began = perf_counter()
        _drive(engine.machine, swarm, rules, edges, engine.steps + chunk)
        chunk = min(4 * chunk, 2**22) if perf_counter() - began < 0.02 else max(chunk // 2, 1)
    slots = np.r_[swarm.active[: counts["active"]], swarm.waiting[: counts["waiting"]]]
    left = swarm.particles[slots]
    weights = left["weight"] * left["copies"]
    stops, longest = swarm.particles["node"][:chains], int(counts["longest"])
    added = swarm.particles["weight"][chains : 2 * chains]
    observations = engine.observations((chains + np.flatnonzero(added)).tolist())
    examples = list(zip(observations, added[added > 0].tolist(), strict=True))
    stranded = slots, left["node"], weights
    return Excursions(swarm.totals, edges.used, longest, stops, *stranded, examples)


def _new_swarm(engine: Engine, chains: int, rules: Rules) -> _Swarm:
    records, particles = engine.slots[:chains], np.zeros(chains, _PARTICLE)
    ended = records["terminated"] | records["truncated"]
    ended |= (records["event"] != 0) & (rules.measure in (ARRIVALS, HITS))
    particles["node"] = np.where(ended, RESTART, records["cell"] + FIRST_CELL)
    known = rules.nodes[np.minimum(particles["node"], len(rules.nodes) - 1)]
    particles["weight"] = particles["home"] = known["aim"] == 1
    particles["value"] = known["value"]
    particles["chain"], particles["event"] = np.arange(chains), records["event"]
    none, counts = np.zeros(0, np.uint64), np.zeros(1, _COUNTS)
    counts["first"] = counts["began"] = engine.steps
    particles["aim"], (active, heavy) = 1, np.zeros((2, _WIDTH + chains), np.uint64)
    totals, slots = np.zeros(chains, TOTAL), np.arange(chains, dtype=np.uint64)
    return _Swarm(grown(particles, chains), totals, slots, active, heavy, none, none, counts)


def _with_more_slots(engine: Engine, swarm: _Swarm) -> _Swarm:
    old = len(swarm.particles)
    more, spare = old + 4 * _WIDTH, swarm.counts[0]["free"]
    engine.reserve(old + more)
    free = grown(swarm.free, more)
    free[spare : spare + more] = np.arange(old, old + more)[::-1]
    swarm.counts["free"] += more
    particles, waiting = grown(swarm.particles, more), grown(swarm.waiting, more)
    return swarm._replace(particles=particles, waiting=waiting, free=free)


@hot
def _drive(machine: Machine, swarm: _Swarm, rules: Rules, edges: Edges, pause: int) -> None:
    """Step the particles or, when they are few, the chains. It pauses when short of room."""
    counts, chains = swarm.counts[0], len(swarm.chains)
    few = min((rules.soft - counts.first) // _STEPS_PER_LINGERER, _WIDTH // 2)
    while (
        machine.steps[0] < pause
        and counts.free >= 2 * _WIDTH + chains
        and edges.size[0] + _WIDTH + chains <= len(edges.entries)
    ):
        _activate(machine, swarm)
        steps = machine.steps[0]
        branching = counts.active > (few if steps < rules.soft else 0)
        batch = swarm.active[: counts.active]
        if not branching:
            batch = swarm.chains[: _list_moving(swarm, rules, steps)]
        counts.longest = max(counts.longest, steps - counts.began)
        if steps + len(batch) > rules.hard or not len(batch):
            counts.done = True
            return
        for slot in batch:
            restarting = swarm.particles[slot].node == RESTART
            action = RESET if restarting else draw(machine, machine.choices, slot)
            machine.slots[slot].action = action
        advance(machine, batch.view(np.int64))
        for slot in batch:
            _account(machine, swarm, rules, edges, slot)
        splitting = steps < rules.soft or not rules.thrifty
        if branching:
            _resample(machine, swarm, 0, splitting)
        else:
            counts.began = steps
            _hand_over(machine, swarm, splitting)


@inline
def _list_moving(swarm: _Swarm, rules: Rules, steps: int) -> int:
    """List the chains that have not stopped, and count them."""
    count = 0
    for chain in range(len(swarm.chains)):
        swarm.chains[count] = chain
        count += steps < rules.soft or (rules.finishing and swarm.particles[chain].node != RESTART)
    return count


@inline
def _account(machine: Machine, swarm: _Swarm, rules: Rules, edges: Edges, slot: int) -> None:
    """Credit the step that a slot has just taken."""
    record, particle = machine.slots[slot], swarm.particles[slot]
    x, y, ended = record.reward, record.duration, record.terminated | record.truncated
    if rules.measure == OCCUPANCY:
        x = record.duration * particle.event
    elif rules.measure <= HITS:
        x, ended = 1.0 * (record.event != 0), ended | (record.event != 0)
        y = y if rules.measure == ARRIVALS else 1.0 * ended
    elif rules.measure != REWARD:
        y = record.tally if rules.measure == RATIO else 1.0 * ended
    node, weight = RESTART if ended else record.cell + FIRST_CELL, particle.weight
    if rules.learning:
        edge = edges.entries[locate(edges, particle.node, node)]
        share = 1.0 if slot < len(swarm.chains) else min(weight / particle.aim, _HEAVY)
        edge.count += share
        edge.x += share * x
        edge.y += share * y
        edge.xx += share * x * x
        edge.xy += share * x * y
        edge.yy += share * y * y
        edge.time += weight * record.duration
    if rules.collecting:
        _collect(machine, swarm, slot, weight * abs(x))
    guide, drift = rules.nodes[np.uint64(min(node, len(rules.nodes) - 1))], 0.0
    if guide.aim:
        drift, particle.aim, particle.value = guide.value - particle.value, guide.aim, guide.value
    particle.node, particle.event, particle.home = node, record.event != 0, guide.aim == 1
    total = swarm.totals[particle.chain]
    total.x, total.y, total.size, total.drift = (
        total.x + weight * x,
        total.y + weight * y,
        total.size + weight * abs(x),
        total.drift + weight * drift,
    )


@inline
def _collect(machine: Machine, swarm: _Swarm, slot: int, added: float) -> None:
    store = swarm.particles[slot].chain + np.uint64(len(swarm.chains))
    if added > swarm.particles[store].weight:
        swarm.particles[store].weight = added
        copy(machine, slot, store)


@inline
def _resample(machine: Machine, swarm: _Swarm, first: int, splitting: bool) -> None:
    """Bring the weights near their aims, from the `first` active particle on, and keep their means.

    The light ones share a uniform number (systematic resampling). The first loop is written
    without branches, which no processor could predict.
    """
    counts, point = swarm.counts[0], generator(machine).random()
    kept, free, heavy = np.uint64(first), np.uint64(counts.free), np.uint64(0)
    for slot in swarm.active[first : counts.active]:
        particle = swarm.particles[slot]
        ratio = particle.weight / particle.aim
        light = (ratio < _LIGHT) & (not particle.home)
        point += ratio * light
        lucky = point >= 1
        point -= lucky
        alive = (lucky | (not light)) & (not particle.home)
        particle.weight = max(particle.weight, particle.aim * light)
        swarm.active[kept] = swarm.free[free] = swarm.heavy[heavy] = slot
        kept, free = kept + np.uint64(alive), free + np.uint64(not alive)
        heavy += np.uint64(alive & splitting & (ratio > _HEAVY))
    counts.active, counts.free = kept, free
    for slot in swarm.heavy[:heavy]:
        particle = swarm.particles[slot]
        copies = int(min(particle.weight / particle.aim + 0.5, _MOST_COPIES))
        particle.weight /= copies
        twin = swarm.waiting[np.uint64(counts.waiting)] = _clone(machine, swarm, slot)
        swarm.particles[twin].copies = copies - 1
        counts.waiting += 1


@inline
def _hand_over(machine: Machine, swarm: _Swarm, splitting: bool) -> None:
    """Start a particle for each chain that left the base. Until it returns, it weighs nothing."""
    counts = swarm.counts[0]
    first = counts.active
    for chain in range(len(swarm.chains)):
        particle = swarm.particles[chain]
        if (particle.weight > 0) & (not particle.home):
            swarm.active[np.uint64(counts.active)] = _clone(machine, swarm, chain)
            counts.active += 1
        particle.weight = particle.home
    if counts.active > first:
        _resample(machine, swarm, first, splitting)


@inline
def _activate(machine: Machine, swarm: _Swarm) -> None:
    """Fill the batch with the particles put aside last, which keeps their number small."""
    counts = swarm.counts[0]
    while counts.waiting and counts.active < _WIDTH:
        slot = swarm.waiting[np.uint64(counts.waiting - 1)]
        if swarm.particles[slot].copies > 1:
            swarm.particles[slot].copies -= 1
            slot = _clone(machine, swarm, slot)
        else:
            counts.waiting -= 1
        swarm.active[np.uint64(counts.active)] = slot
        counts.active += 1


@inline
def _clone(machine: Machine, swarm: _Swarm, slot: int) -> int:
    counts = swarm.counts[0]
    counts.free -= 1
    twin = swarm.free[np.uint64(counts.free)]
    copy(machine, slot, twin)
    swarm.particles[twin] = swarm.particles[slot]
    swarm.particles[twin].copies = 1
    return twin
