"""Compiled step functions that show fvac only their draws, with their exact answers.

`MODELS[name]()` gives a `Case`.
"""

import math
from functools import partial

import numba
import numpy as np
from exact_answers import Move, exact_value, explore, hitting_within, waiting_tail
from large_models import full_share
from random_models import Case, one_draw, race
from scipy import stats

import fvac

CAPACITY = 40  # of the single queue
ROOMS = (60, 25)  # of the queues in series
LOAD = 0.8  # of the M/G/1 queues, whose services have the mean 1
SHAPE = 8.0  # of the Pareto services
SIGMA = 0.7  # of the lognormal services
HORIZON = 100.0  # of the futile cycle

# What each of the futile cycle's reactions does to its six species.
REACTIONS = np.array(
    [
        [-1, -1, 1, 0, 0, 0],  # S1 + S2 → S3
        [1, 1, -1, 0, 0, 0],  # S3 → S1 + S2
        [1, 0, -1, 0, 1, 0],  # S3 → S1 + S5
        [0, 0, 0, -1, -1, 1],  # S4 + S5 → S6
        [0, 0, 0, 1, 1, -1],  # S6 → S4 + S5
        [0, 1, 0, 1, 0, -1],  # S6 → S4 + S2
    ]
)


@numba.njit
def queue_by_draw(jobs, action, rng):
    rate = 0.5 + (jobs > 0)
    duration = rng.exponential(1 / rate)
    if rng.random() < 0.5 / rate:
        return fvac.outcome(min(jobs + 1, CAPACITY), duration=duration)
    return fvac.outcome(jobs - 1, duration=duration)


@numba.njit
def queue_by_race(jobs, action, rng):
    arrival = rng.exponential(2.0)
    departure = rng.exponential(1.0) if jobs > 0 else math.inf
    if arrival < departure:
        return fvac.outcome(min(jobs + 1, CAPACITY), duration=arrival)
    return fvac.outcome(jobs - 1, duration=departure)


def queue(step):
    question = {"event": lambda jobs: jobs == CAPACITY}
    return Case(fvac.Simulator(0, step), question, full_share(CAPACITY), "a full M/M/1 queue")


@numba.njit
def tandem_step(jobs, action, rng, services):
    first, second = jobs
    passing = services[0] if first > 0 else 0.0
    leaving = services[1] if second > 0 else 0.0
    total = 1 + passing + leaving
    duration = rng.exponential(1 / total)
    point = rng.random() * total
    if point < 1:
        after = min(first + 1, ROOMS[0]), second
    elif point < 1 + passing:
        after = first - 1, min(second + 1, ROOMS[1])
    else:
        after = first, second - 1
    return fvac.outcome(after, duration=duration)


def tandem(services):
    problem = fvac.Simulator((0, 0), tandem_step, parameters=services)
    exact = fvac.solve(fvac.problem("tandem", services=services, capacities=ROOMS)).value
    return Case(problem, {"event": lambda jobs: jobs[1] == ROOMS[1]}, exact, "a full second queue")


@numba.njit
def part_rates(failed, parameters):
    """Of a failure of each kind, and then of a repair of each."""
    count, rarity = parameters
    rates = np.empty(6)
    for kind, failure in enumerate((rarity, 1.5 * rarity, 2 * rarity**2)):
        rates[kind] = (count - failed[kind]) * failure
        rates[3 + kind] = failed[kind]
    return rates


@numba.njit
def parts_after(failed, move):
    change = 1 if move < 3 else -1
    counts = np.array(failed)
    counts[move % 3] += change
    return counts[0], counts[1], counts[2]


def parts_step(draw):
    @numba.njit
    def step(failed, action, rng, parameters):
        rates = part_rates(failed, parameters)
        possible = np.flatnonzero(rates)
        chosen, duration = draw(rates[possible], rng)
        after = parts_after(failed, possible[chosen])
        return fvac.outcome(after, duration=duration, done=after == (0, 0, 0))

    return step


PARTS_STEPS = {"one draw": parts_step(one_draw), "race": parts_step(race)}


def reliable_system(step, count, rarity):
    """Three kinds of `count` parts. An episode runs from all working until all work again."""
    parameters = np.array([count, rarity])
    working = (0, 0, 0)

    def is_down(failed):
        return max(failed) >= count - 1

    def moves(failed):
        for move, rate in enumerate(part_rates.py_func(failed, parameters)):
            after = parts_after.py_func(failed, move)
            yield Move(rate, after, done=after == working)

    exact = exact_value(explore({working: 1.0}, moves, is_down), "hitting")
    problem = fvac.Simulator(working, step, parameters=parameters)
    question = {"event": is_down, "quantity": "hitting"}
    return Case(problem, question, exact, "some kind is down to one working part")


@numba.njit
def pareto_step(wait, action, rng):
    service = (SHAPE - 1) * rng.pareto(SHAPE)
    return fvac.outcome(max(wait + service - rng.exponential(1 / LOAD), 0.0))


@numba.njit
def lognormal_step(wait, action, rng):
    service = rng.lognormal(-(SIGMA**2) / 2, SIGMA)
    return fvac.outcome(max(wait + service - rng.exponential(1 / LOAD), 0.0))


def long_wait(step, service, level):
    """Lindley's recursion for the waits of successive jobs."""
    question = {"event": numba.njit(lambda wait: wait > level)}
    exact = waiting_tail(LOAD, service.sf, level)
    return Case(fvac.Simulator(0.0, step), question, exact, f"an M/G/1 wait over {level}")


@numba.njit
def propensities(species):
    s1, s2, s3, s4, s5, s6 = species
    return np.array([s1 * s2, s3, 0.1 * s3, s4 * s5, s6, 0.1 * s6])


@numba.njit
def futile_step(state, action, rng):
    """Gillespie's direct method. The state is the six species' counts, and then the time."""
    reaction, duration = one_draw(propensities(state[:6]), rng)
    state[6] += duration
    if state[6] > HORIZON:
        return fvac.outcome(state, duration=duration, done=True)
    state[:6] += REACTIONS[reaction]
    return fvac.outcome(state, duration=duration)


@numba.njit
def is_depleted(state):
    return state[4] <= 25


def futile_cycle():
    """Kuwahara and Mura's enzymatic futile cycle."""
    start = (1, 50, 0, 1, 50, 0)

    def moves(species):
        for rate, change in zip(propensities.py_func(species), REACTIONS, strict=True):
            yield Move(rate, tuple(species + change))

    exact = hitting_within(explore({start: 1.0}, moves, is_depleted.py_func), HORIZON)
    problem = fvac.Simulator(np.array([*start, 0.0]), futile_step)
    question = {"event": is_depleted, "quantity": "hitting"}
    return Case(problem, question, exact, "S5 falls from 50 to 25 in time")


MODELS = {
    "queue, one draw": partial(queue, queue_by_draw),
    "queue, race": partial(queue, queue_by_race),
    "tandem (4, 2)": partial(tandem, (4, 2)),
    "tandem (2, 3)": partial(tandem, (2, 3)),
    **{
        f"reliable n={count} e={rarity:g}, {way}": partial(reliable_system, step, count, rarity)
        for count, rarity in ((6, 0.1), (6, 0.01), (6, 0.001), (6, 1e-5), (12, 0.1))
        for way, step in PARTS_STEPS.items()
    },
    "Pareto wait": partial(long_wait, pareto_step, stats.lomax(SHAPE, scale=SHAPE - 1), 150),
    "lognormal wait": partial(
        long_wait, lognormal_step, stats.lognorm(SIGMA, scale=math.exp(-(SIGMA**2) / 2)), 90
    ),
    "futile cycle": futile_cycle,
}
