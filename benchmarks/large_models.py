"""Compiled models whose states are real-valued or too many to list, with their exact answers.

Each has a plain Python event, and gives fvac no `observe`, `cell` or `score`.
"""

import math

import numba
import numpy as np
from scipy import linalg, stats

import fvac

MEMORY = 0.95  # of the autoregressions, whose long-run law is the standard normal
WEIGHTS = np.array([1, 0.5, 2, 0, 0, 1.5, 0, -1])
SPARES, FAILURES = (6, 7, 6, 8, 7, 6, 7, 8), (0.2, 0.3, 0.15, 0.5, 0.3, 0.2, 0.35, 0.4)


@numba.njit
def lindley(wait, action, rng):
    return fvac.outcome(max(wait + rng.exponential(1.0) - rng.exponential(2.0), 0.0))


@numba.njit
def timers(state, action, rng):
    """An M/M/1/25 queue that holds the times left until its next arrival and departure."""
    jobs, arrival, service = state
    if jobs == 0 or arrival < service:
        service = rng.exponential(1.0) if jobs == 0 else service - arrival
        return fvac.outcome((min(jobs + 1, 25), rng.exponential(2.0), service), duration=arrival)
    return fvac.outcome((jobs - 1, arrival - service, rng.exponential(1.0)), duration=service)


@numba.njit
def claims(state, action, rng):
    """The total of 200 claims, with their count."""
    count, total = state
    return fvac.outcome((count + 1, total + rng.exponential(1.0)), done=count == 199)


@numba.njit
def oscillator(state, action, rng):
    speed = MEMORY * state[1] - 0.1 * state[0] + rng.standard_normal()
    return fvac.outcome((state[0] + 0.1 * speed, speed))


@numba.njit
def autoregressions(state, action, rng):
    for at in range(len(state)):
        state[at] = MEMORY * state[at] + math.sqrt(1 - MEMORY**2) * rng.standard_normal()
    return fvac.outcome(state)


@numba.njit
def separate_queues(jobs, action, rng):
    at = int(rng.random() * len(jobs))
    jobs[at] = jobs[at] + 1 if rng.random() < 1 / 3 else max(jobs[at] - 1, 0)
    return fvac.outcome(jobs)


def full_share(capacity, load=0.5):
    return (1 - load) * load**capacity / (1 - load ** (capacity + 1))


def tandem(services, capacity):
    """Only the last queue has a limit that matters, so its arrivals are Poisson."""
    capacities = [200] * (len(services) - 1) + [capacity]
    queues = fvac.problem("tandem", services=services, capacities=capacities)
    return queues, full_share(capacity, 1 / services[-1])


def models():
    """Each name's problem and exact value."""

    def model(start, step, event):
        return fvac.Simulator(start, step, event=event)

    moves, noise = [[0.99, 0.1 * MEMORY], [-0.1, MEMORY]], np.outer([0.1, 1], [0.1, 1])
    swing = 5.5 * math.sqrt(linalg.solve_discrete_lyapunov(moves, noise)[0, 0])
    loss, down = 5 * np.linalg.norm(WEIGHTS), np.add(SPARES, 1)
    downs = stats.poisson.pmf(down, FAILURES) / stats.poisson.cdf(down, FAILURES)
    return {
        "Lindley": (model(0.0, lindley, lambda wait: wait > 40), 0.5 * math.exp(-20)),
        "timers": (model((0, 1.0, 0.0), timers, lambda state: state[0] == 25), full_share(25)),
        "oscillator": (
            model((0.0, 0.0), oscillator, lambda state: state[0] > swing),
            stats.norm.sf(5.5),
        ),
        "claims": (model((0, 0.0), claims, lambda state: state[1] > 285), stats.gamma.sf(285, 200)),
        "one of 8": (model(np.zeros(8), autoregressions, lambda x: x[3] > 5.5), stats.norm.sf(5.5)),
        "weighted 8": (
            model(np.zeros(8), autoregressions, lambda x: x @ WEIGHTS > loss),
            stats.norm.sf(5),
        ),
        "3 of 6 queues": (
            model(np.zeros(6, int), separate_queues, lambda x: x[1] + x[2] + x[4] >= 28),
            stats.nbinom.sf(27, 3, 0.5),
        ),
        "8 kinds of part": (
            fvac.problem("repair", spares=SPARES, failures=FAILURES, repairs=[1] * 8),
            1 - np.prod(1 - downs),
        ),
        "5 in series": tandem([2, 2.5, 2, 2.5, 3], 18),
        "8 in series": tandem([3] * 7 + [2], 31),
    }
