"""Control problems of other kinds than the built-ins. None had a part in choosing the defaults."""

import numpy as np
from scipy.stats import poisson

from fvac import RateModel, transition
from fvac.models.matrices import TableSimulator

COMBINATION = np.random.default_rng(1).integers(5, size=25)
MOVES = (1, 0), (-1, 0), (0, 1), (0, -1)


def river(place, swim):
    """RiverSwim, with 30 places."""
    if swim:
        yield transition(0.35, min(place + 1, 29), place == 29)
        yield transition(0.6, place)
    yield transition(0.05 if swim else 1, max(place - 1, 0), 0.005 * (place == swim == 0))


def lock(right, digit):
    """A combination of 25 digits, which starts again after a wrong digit, or at random."""
    if right < 25 and digit == COMBINATION[right]:
        yield transition(0.9, right + 1)
        yield transition(0.1, 0)
    else:
        yield transition(1, 0, right == 25)


def inventory(stock, pairs):
    stock = min(stock + 2 * pairs, 30)
    for demand in range(5):
        cost = 0.1 * stock + 2 * (pairs > 0) + 1e3 * max(demand - stock, 0)
        yield transition(poisson.pmf(demand, 1.5), max(stock - demand, 0), -cost)


def epidemic(ill, restricted):
    infections = (0.8, 0.4)[restricted] * ill * (1 - ill / 60) + 0.2
    yield transition(infections, min(ill + 1, 40), -1e7 * (ill == 40))
    yield transition(ill, ill - 1)
    yield transition(1, ill, -restricted)


def scheduling(jobs, served):
    """One server for two classes of job, whose buffers differ."""
    one, two = jobs
    yield transition(0.25, (min(one + 1, 12), two), -1e6 * (one == 12))
    yield transition(0.2, (one, min(two + 1, 8)), -1e6 * (two == 8))
    yield transition(1, (one, max(two - 1, 0)) if served else (max(one - 1, 0), two))


def slips(x, y, action, size, chance):
    for way, (right, up) in enumerate(MOVES):
        after = np.clip([x + right, y + up], 0, size).tolist()
        yield (1 - 3 * chance if way == action else chance), tuple(after)


def key_and_door(state, action):
    *place, key = state
    for chance, after in slips(*place, action, 14, 0.05):
        after = place if after[0] == 7 and not (after[1] == 7 and key) else after
        won = after == (14, 14)
        yield transition(chance, (0, 0, 0) if won else (*after, key | (after == (0, 14))), won)


def cliff(place, action):
    for chance, after in slips(*place, action, (14, 8), 0.03):
        fell, won = after[1] == 0 and 0 < after[0] < 14, after == (14, 4)
        yield transition(chance, (0, 4) if fell or won else after, won - 1e6 * fell)


def problems():
    """As tables, which are quick to step."""
    models = [
        RateModel(0, river, 2),
        RateModel(0, lock, 5),
        RateModel(10, inventory, 6),
        RateModel(0, epidemic, 2),
        RateModel((0, 0), scheduling, 2),
        RateModel((0, 0, 0), key_and_door, 4),
        RateModel((0, 4), cliff, 4),
    ]
    return [TableSimulator(model.tabulate(), name=model.transitions.__name__) for model in models]
