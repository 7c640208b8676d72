"""The estimator's inner loop: plain chains, and a weighted ensemble for their excursions.

The chains stand for the time spent in the *recurrence set*, the paper's absorption set. When one
leaves it, a particle of weight 1 takes over the excursion, and is absorbed when it comes back.
Meanwhile weight windows split and roulette it; the level sets of their target weights are further
absorption sets, nested around the first. So the weighted steps have the chain's own law.

Each step adds, to the totals of the chain that it descends from,

    weight · (numerator, denominator, importance(next node) − importance(node)).

The last has the mean 0 in the long run, and serves as a control variate.

A particle's draws come from its node's proposal, and its weight takes the likelihood ratio. The
chains' draws stay plain. So to steer the steps in the recurrence set too, a chain *delegates* each
of them to a particle, and then takes its own only to move on.
"""

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from fvac.empirical.counts import TransitionCounts, add, new_counts, room
from fvac.engine.engine import Engine
from fvac.engine.machine import draw_action, order_reset, order_script, order_step
from fvac.engine.record import SCRIPTS
from fvac.estimation.ensemble.proposals import (
    ENTRIES_A_STEP,
    MOVE,
    STEERED_DRAWS,
    TRIAL,
    Proposals,
    count_draws,
    likelihood_ratios,
    propose,
)
from fvac.estimation.nodes import FIRST_CELL, RESTART
from fvac.estimation.rounds import TOTAL
from fvac.jit import hot, inline
from fvac.models.quantities import Amount, amount
from fvac.observations import Observation
from fvac.particles import windows
from fvac.particles.archive import Archive, store
from fvac.particles.population import Particles, Population, move
from fvac.particles.windows import (
    HEAVY,
    WIDTH,
    Ensemble,
    activate,
    add_particle,
    is_short_of_slots,
    resample,
)

_FIELDS = [
    *windows.FIELDS,
    ("importance", float),
    ("node", np.int64),
    ("chain", np.uint32),  # the one that it descends from
    ("in_event", np.bool_),
    ("in_recurrence_set", np.bool_),
]
_PROGRESS = np.dtype(
    [
        (name, np.int64)
        for name in ("first", "chains_moved", "chain_steps", "longest", "draws", "done")
    ]
)
_STEPS_PER_LINGERER = 10_000  # in a long run, the chains go on while a few particles are still out
_SECONDS_PER_CHUNK = 0.02


class Rules(NamedTuple):
    nodes: np.ndarray  # of NODE; a later node is treated as the last
    numerator: int  # each an Amount
    denominator: int
    soft_limit: int  # the chains stop at this count of the engine's steps,
    hard_limit: int  # and their particles at this one
    count_transitions: bool = False
    count_time: bool = False  # by node, under the particles' own weights
    finish_episodes: bool = False  # whether the chains go past the soft limit to their ends
    split_to_the_end: bool = True  # or else only up to the soft limit
    keep_examples: bool = False  # for each chain, the state that added most to the numerator
    proposals: Proposals = Proposals.none()  # for the particles' draws; a chain's are plain
    delegating: bool = False  # whether particles take the chains' steps in the set too
    chains_share: float = 0.0  # of the steps, that they get however many particles are waiting


class Excursions(NamedTuple):
    totals: np.ndarray  # of TOTAL, by chain
    transitions: np.ndarray  # entries of counts, in which a step at its target weight counts as 1
    times: np.ndarray  # the same under the particles' own weights
    longest: int  # the most steps that followed from one step of the chains
    draws: int  # the most that a step made
    chain_nodes: np.ndarray  # where the chains stopped
    truncated: np.ndarray  # the slots of the particles that the hard limit cut off,
    truncated_nodes: np.ndarray  # where they were,
    truncated_weights: np.ndarray  # and their weights
    examples: list[tuple[Observation, float]]  # each with what it added


class _Tally(NamedTuple):
    totals: np.ndarray
    transitions: TransitionCounts
    times: TransitionCounts
    example_places: np.ndarray  # an archive's, one for each chain
    example_sizes: np.ndarray
    moving_chains: np.ndarray  # scratch, as is the next
    scores: np.ndarray  # beside the scripts
    progress: np.ndarray  # one record of _PROGRESS, in steps of the engine


def run_excursions(
    engine: Engine, chains: int, rules: Rules, transitions_expected: int, poll: Callable[[], None]
) -> Excursions:
    """Carry on the chains in the engine's first slots. `poll` is called many times a second."""
    population = Population(engine, _FIELDS)
    _place_chains(population, population.allocate(chains), rules)
    examples = Archive(population, chains)
    ensemble = windows.new_ensemble(chains)
    tally = _Tally(
        totals=np.zeros(chains, TOTAL),
        transitions=new_counts(transitions_expected + 4 * WIDTH),
        times=new_counts(),
        example_places=examples.places,
        example_sizes=np.zeros(chains),
        moving_chains=np.zeros(chains, np.uint64),
        scores=np.zeros((SCRIPTS, STEERED_DRAWS)),
        progress=np.zeros(1, _PROGRESS),
    )
    progress = tally.progress[0]
    progress["first"] = progress["chains_moved"] = engine.steps
    chunk = WIDTH
    while not progress["done"]:
        poll()
        if is_short_of_slots(ensemble):
            ensemble = ensemble.with_more_slots(population)
        transitions = tally.transitions.with_room(ENTRIES_A_STEP * (WIDTH + chains))
        times = tally.times.with_room(room(transitions) if rules.count_time else 0)
        tally = tally._replace(transitions=transitions, times=times)
        began = perf_counter()
        _drive(population.particles, ensemble, rules, tally, engine.steps + chunk)
        is_quick = perf_counter() - began < _SECONDS_PER_CHUNK
        chunk = min(4 * chunk, 2**22) if is_quick else max(chunk // 2, 1)
    truncated = ensemble.slots
    left = population.table[truncated]
    observations = engine.observations(examples.slots[examples.filled].tolist())
    return Excursions(
        totals=tally.totals,
        transitions=tally.transitions.used,
        times=tally.times.used,
        longest=int(progress["longest"]),
        draws=int(progress["draws"]),
        chain_nodes=population.table["node"][:chains],
        truncated=truncated,
        truncated_nodes=left["node"],
        truncated_weights=left["weight"] * left["copies"],
        examples=list(zip(observations, tally.example_sizes[examples.filled], strict=True)),
    )


def _place_chains(population: Population, slots: np.ndarray, rules: Rules) -> None:
    records, chains = population.engine.records[slots], population.table
    ended = records["terminated"] | records["truncated"]
    if rules.numerator == Amount.ARRIVALS:
        ended |= records["event"]
    chains["node"] = np.where(ended, RESTART, records["cell"] + FIRST_CELL)
    nodes = rules.nodes.take(chains["node"], mode="clip")
    chains["weight"] = chains["in_recurrence_set"] = nodes["target_weight"] == 1
    chains["target_weight"] = 1
    chains["importance"] = nodes["importance"]
    chains["chain"] = slots
    chains["in_event"] = records["event"]


@hot
def _drive(
    particles: Particles, ensemble: Ensemble, rules: Rules, tally: _Tally, pause: int
) -> None:
    """Step the ensemble or, when its particles are few, the chains. It pauses if short of room."""
    machine, progress, sizes = particles.machine, tally.progress[0], ensemble.sizes[0]
    lingerers = min((rules.soft_limit - progress.first) // _STEPS_PER_LINGERER, WIDTH // 2)
    while (
        machine.steps[0] < pause
        and not is_short_of_slots(ensemble)
        and room(tally.transitions) >= ENTRIES_A_STEP * len(ensemble.active)
    ):
        activate(particles, ensemble)
        steps = machine.steps[0]
        in_time = steps < rules.soft_limit
        ensembles_turn = sizes.active > (lingerers if in_time else 0)
        if progress.chain_steps < rules.chains_share * (steps - progress.first):
            ensembles_turn &= sizes.active > WIDTH or not in_time
        if ensembles_turn:
            batch = ensemble.active[: sizes.active]
        else:
            batch = tally.moving_chains[: _list_moving_chains(particles, rules, tally, in_time)]
        progress.longest = max(progress.longest, steps - progress.chains_moved)
        if steps + len(batch) > rules.hard_limit or not len(batch):
            progress.done = True
            return

        if rules.delegating and not ensembles_turn:
            _delegate(particles, ensemble, batch)
        for row, slot in enumerate(batch):
            _order(particles, rules, tally, slot, row, ensembles_turn)
        move(particles, batch.view(np.int64))
        for slot in batch:
            _account(particles, rules, tally, slot, not ensembles_turn)

        first = 0
        if not ensembles_turn:
            progress.chains_moved = steps
            progress.chain_steps += len(batch)
            first = sizes.active
            _start_excursions(particles, ensemble, len(tally.totals))
        if sizes.active > first:
            resample(particles, ensemble, first, in_time or rules.split_to_the_end)


@inline
def _list_moving_chains(particles: Particles, rules: Rules, tally: _Tally, in_time: bool) -> int:
    count = 0
    for chain in range(len(tally.totals)):
        if in_time or (rules.finish_episodes and particles.table[chain].node != RESTART):
            tally.moving_chains[count] = chain
            count += 1
    return count


@inline
def _delegate(particles: Particles, ensemble: Ensemble, chains: np.ndarray) -> None:
    for slot in chains:
        if particles.table[slot].weight:
            add_particle(particles, ensemble, slot)
            particles.table[slot].weight = 0


@inline
def _steering(rules: Rules, node: int) -> np.record:
    return rules.nodes[np.uint64(min(node, len(rules.nodes) - 1))]


@inline
def _order(
    particles: Particles, rules: Rules, tally: _Tally, slot: int, row: int, steered: bool
) -> None:
    machine, node = particles.machine, particles.table[slot].node
    if node == RESTART:
        order_reset(machine, slot)
    else:
        order_step(machine, slot, draw_action(machine, machine.action_probabilities, slot))
    which = _steering(rules, node).proposal
    if steered and rules.proposals.draws[which]:
        propose(machine, rules.proposals, which, machine.scripts[row], tally.scores[row])
        order_script(machine, slot, row, rules.proposals.draws[which])


@inline
def _account(particles: Particles, rules: Rules, tally: _Tally, slot: int, is_chain: bool) -> None:
    """Credit the step that a slot has just taken, and give it its new node."""
    record, particle = particles.machine.records[slot], particles.table[slot]
    row, steered = record.script_row, min(record.script_length, record.draws)
    script, scores = particles.machine.scripts[row, :steered], tally.scores[row, :steered]
    ratio = tilt_ratio = 1.0
    if steered:
        which = _steering(rules, particle.node).proposal
        ratio, tilt_ratio = likelihood_ratios(rules.proposals, which, script, scores)
    before = particle.weight / record.likelihood_ratio
    weight = particle.weight = particle.weight * ratio
    tally.progress[0].draws = max(tally.progress[0].draws, record.draws)
    ended = record.terminated | record.truncated
    if rules.numerator == Amount.ARRIVALS:
        ended |= record.event
    numerator = amount(rules.numerator, record, particle.in_event, record.event, ended)
    denominator = amount(rules.denominator, record, particle.in_event, record.event, ended)
    node = RESTART if ended else record.cell + FIRST_CELL

    # Beside steered steps, plain ones would only thin out the counts of what they seldom meet.
    is_spare = is_chain and rules.delegating and _steering(rules, particle.node).target_weight > 0
    if rules.count_transitions and not is_spare:
        counts, source = tally.transitions, particle.node
        share = 1.0 if is_chain else min(before / particle.target_weight, HEAVY)
        ratio *= record.likelihood_ratio
        add(counts, source, MOVE, node, share * ratio, numerator, denominator)
        add(counts, source, TRIAL, node, share, ratio * numerator, ratio)
        count_draws(counts, source, node, share * ratio, numerator, script, scores)
    if rules.count_time and weight:
        add(tally.times, particle.node, 0, node, weight, 0.0, record.duration)
    if rules.keep_examples and weight * abs(numerator) > tally.example_sizes[particle.chain]:
        tally.example_sizes[particle.chain] = weight * abs(numerator)
        store(particles, tally.example_places, slot, particle.chain)

    known, expected = _steering(rules, node), particle.importance / tilt_ratio
    if known.target_weight:
        known.arrived += weight
        particle.target_weight = max(known.target_weight, min(known.arrived / known.quota, 1.0))
        particle.importance = known.importance
    elif weight:  # nothing speaks for its roulette
        particle.target_weight = min(particle.target_weight, weight)
    particle.node = node
    particle.in_event = record.event
    particle.in_recurrence_set = known.target_weight == 1
    particle.weight *= is_chain | (not particle.in_recurrence_set)  # absorption, with no branch

    total = tally.totals[particle.chain]
    total.numerator += weight * numerator
    total.denominator += weight * denominator
    total.absolute_sum += weight * abs(numerator)
    total.control_variate += weight * (particle.importance - expected)


@inline
def _start_excursions(particles: Particles, ensemble: Ensemble, chains: int) -> None:
    """A particle for each chain that has just left the set. Until it is back, it weighs nothing."""
    for slot in range(chains):
        chain = particles.table[slot]
        if (chain.weight > 0) & (not chain.in_recurrence_set):
            add_particle(particles, ensemble, slot)
        chain.weight = chain.in_recurrence_set
