"""What the listed states and their chain tell the user, besides the value."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

from fvac.draws.tails import LEAST_TAIL
from fvac.estimation import caveats
from fvac.estimation.estimator import ByCell
from fvac.estimation.levels import level_rows
from fvac.estimation.nodes import FIRST_CELL
from fvac.estimation.tabular.sensitivity import Solution
from fvac.estimation.tabular.table import AXES, REPLICATES
from fvac.runs.loop import Row


def trials_of(states: np.ndarray) -> np.ndarray:
    return REPLICATES * states["cycle"] * states["cycles"]


def open_flux(states: np.ndarray) -> np.ndarray:
    """By node: what exploring it could see into."""
    return states["flux"] * states["unexplored"] * (states["resolution"] > 0)


def ruled_out(states: np.ndarray) -> list[str]:
    count, flux = int((states["generation"][FIRST_CELL:] > 0).sum()), open_flux(states).sum()
    if flux:
        return [caveats.explored_down_to(flux, count)]
    return [caveats.all_explored(count), caveats.tails_tried(LEAST_TAIL), caveats.BETWEEN]


def not_ruled_out(states: np.ndarray, solution: Solution) -> list[str]:
    counted = states["is_random"] & (solution.relevant if solution.met else True)
    trials, quantity, limits = trials_of(states)[counted], solution.quantity, []
    if len(trials):
        limits.append(caveats.thin_slice(trials.max(), trials.min()))
    if states["axes"].max() > 2:
        limits.append(caveats.TOGETHER)
    if states["axes"].max() == AXES:
        limits.append(caveats.unsteered_step(trials.max(initial=0)))
    if open_flux(states).any() and not (quantity.is_of_event and quantity.is_per_episode):
        limits.append(caveats.BEYOND)
    return limits


def levels(solution: Solution) -> list[Row]:
    shares = (solution.visits * solution.recurrent)[FIRST_CELL:]
    steps = trials_of(solution.states)[FIRST_CELL:]
    listed = np.flatnonzero(shares * steps)
    weights = shares[listed] / steps[listed]
    return level_rows(weights / weights.max(initial=0), shares[listed], steps[listed])


def distribution(solution: Solution, keys: Iterable[Hashable]) -> tuple[ByCell, ByCell]:
    """The shares of time and their errors, summed by each state's key."""
    columns = [solution.time_shares(replicate) for replicate in (None, *range(REPLICATES))]
    rows: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros(len(columns)))
    for key, row in zip(keys, np.array(columns).T[FIRST_CELL:], strict=False):
        if row[0]:
            rows[key] += row
    shares, errors = {}, {}
    for key, (share, *halfway) in rows.items():
        spread = 2 * np.std(np.divide(halfway, share), ddof=1) / math.sqrt(REPLICATES)
        shares[key], errors[key] = float(share), float(share * (spread + 1e-9))
    return shares, errors
