"""A simulator given as transition matrices."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, issparse

from fvac.errors import FvacError
from fvac.jit import hot, kernel
from fvac.models.simulator import Simulator
from fvac.models.step import Outcome, outcome
from fvac.models.tabulation import ENTRY, Tabulation

ROUNDING = 1e-3  # how far from 1 a row's sum may be, as with 0.333 + 0.333 + 0.333
_FIELDS = 6  # numbers in a packed entry


class TableSimulator(Simulator):
    """Draws its steps from a tabulation, whose rows it checks and rescales to sum to 1."""

    def __init__(self, table: Tabulation, **options: Any) -> None:
        self._table = table = _checked(table)
        masks = dict(zip(table.observations, table.model.allowed, strict=True))
        super().__init__(
            _start,
            _step,
            table.actions,
            observe=table.observations.__getitem__,
            allowed=None if table.model.allowed.all() else masks.get,
            states=len(table.start),
            parameters=_pack(table),
            **{"name": "table", **options},
        )
        self.fully_observed = True

    def tabulate(self, most_states: int | None = None) -> Tabulation:
        return self._table


class TabularMDP(TableSimulator):
    """A finite decision process, given as pymdptoolbox takes it.

    Args:
        P: One (S, S) matrix for each action, dense or sparse.
        R: Rewards, as (S, A), as (S,), or shaped like `P`.
        start: The first state, or its law.
        durations: The steps' lengths, in any of the shapes of `R`. By default, 1.
        allowed: (S, A) booleans. The rows of `P` for other actions are ignored.
        names: What to observe for each state. By default, its number.
    """

    def __init__(
        self,
        P: Any,
        R: Any,
        start: Any = 0,
        *,
        durations: Any = None,
        allowed: Any = None,
        names: Sequence[Hashable] | None = None,
        **options: Any,
    ) -> None:
        matrices = _matrices("P", P)
        actions, states = len(matrices), matrices[0].shape[0]
        observations: list[Any] = list(range(states) if names is None else names)
        if len(set(observations)) != states:
            raise FvacError(f"names must hold {states} different names, one for each state.")
        mask = np.ones((states, actions), bool) if allowed is None else np.array(allowed, bool)
        if mask.shape != (states, actions):
            raise FvacError(f"allowed must have the shape {states, actions}, not {mask.shape}.")
        entries = np.concatenate([_entries(m, a, actions) for a, m in enumerate(matrices)])
        entries = entries[mask.ravel()[entries["row"]]]
        for row in np.setdiff1d(np.flatnonzero(mask), entries["row"])[:1]:
            raise FvacError(_bad_sum(observations[row // actions], row % actions, 0.0))
        entries["reward"] = _per_entry("R", R, entries, states, actions)
        if durations is not None:
            entries["duration"] = _per_entry("durations", durations, entries, states, actions)
        table = Tabulation(entries, actions, _start_law(start, observations), observations)
        super().__init__(table, **options)


def _matrices(name: str, values: Any) -> list[csr_array]:
    try:
        matrices = [csr_array(matrix, dtype=float) for matrix in values]
    except (TypeError, ValueError) as error:
        raise FvacError(f"{name} must hold one matrix of numbers for each action.") from error
    shapes = {matrix.shape for matrix in matrices}
    if len(shapes) != 1 or shapes != {(matrices[0].shape[0],) * 2}:
        raise FvacError(
            f"{name} must hold one square matrix for each action, all of one size, "
            f"but its items have the shapes {sorted(shapes)}."
        )
    return matrices


def _entries(matrix: csr_array, action: int, actions: int) -> np.ndarray:
    cells = coo_array(matrix)
    entries = np.zeros(cells.nnz, ENTRY)
    entries["row"] = cells.row.astype(np.int64) * actions + action
    entries["after"], entries["probability"], entries["duration"] = cells.col, cells.data, 1.0
    return entries[cells.data != 0]


def _per_entry(name: str, values: Any, entries: np.ndarray, states: int, actions: int) -> Any:
    state, action = np.divmod(entries["row"], actions)
    wrong = FvacError(f"{name} must have the shape {states, actions} or ({states},), or that of P.")
    try:
        values = values.toarray() if issparse(values) else values
        if np.ndim(values[0]) < 2:
            array = np.array(values, float)
            if array.shape not in ((states,), (states, actions)):
                raise wrong
            return array[state] if array.ndim == 1 else array[state, action]
    except (TypeError, ValueError, IndexError) as error:
        raise wrong from error
    matrices, result = _matrices(name, values), np.zeros(len(entries))
    if (len(matrices), matrices[0].shape[0]) != (actions, states):
        raise wrong
    for number in np.unique(action):
        own = action == number
        result[own] = matrices[number][state[own], entries["after"][own]]
    return result


def _start_law(start: Any, observations: list[Any]) -> np.ndarray:
    if isinstance(start, Hashable) and start in observations:
        return np.eye(1, len(observations), observations.index(start))[0]
    if np.shape(start) == (len(observations),):
        law = np.array(start, float)
        if (law >= 0).all() and abs(law.sum() - 1) <= ROUNDING:
            return law / law.sum()
    raise FvacError(f"start must be a state, or one probability for each state, not {start!r}.")


def _bad_sum(state: Any, action: int, total: float) -> str:
    return f"The probabilities for state {state!r} and action {action} sum to {total:g}, not 1."


def _checked(table: Tabulation) -> Tabulation:
    entries = table.entries[np.argsort(table.entries["row"], kind="stable")]
    for field, least in (("probability", 0), ("reward", -np.inf), ("duration", 0)):
        for entry in entries[~np.isfinite(entries[field]) | (entries[field] < least)][:1]:
            state, action = divmod(entry["row"], table.actions)
            raise FvacError(
                f"State {table.observations[state]!r} and action {action} "
                f"have a {field} of {entry[field]}."
            )
    totals = np.bincount(entries["row"], entries["probability"])[entries["row"]]
    for index in np.flatnonzero(abs(totals - 1) > ROUNDING * (1 + 1e-9))[:1]:
        state, action = divmod(entries["row"][index], table.actions)
        raise FvacError(_bad_sum(table.observations[state], action, totals[index]))
    for state in np.setdiff1d(np.arange(len(table.start)), entries["row"] // table.actions)[:1]:
        raise FvacError(f"State {table.observations[state]!r} allows no action.")
    entries["probability"] /= totals
    return Tabulation(entries, table.actions, table.start, table.observations)


def _pack(table: Tabulation) -> np.ndarray:
    """One array: the number of actions, where each row begins, the rows. Row 0 is the start."""
    first = np.zeros(np.count_nonzero(table.start), ENTRY)
    first["row"], first["after"] = -1, np.flatnonzero(table.start)
    first["probability"] = table.start[first["after"]]
    entries = np.concatenate([first, table.entries])
    bounds = np.searchsorted(entries["row"], np.arange(-1, len(table.start) * table.actions + 1))
    body = np.column_stack([entries[field] for field in ENTRY.names[1:]])  # type: ignore[index]
    _accumulate(body, bounds)
    return np.concatenate([[table.actions], 1 + len(bounds) + _FIELDS * bounds, body.ravel()])


@hot
def _accumulate(body: np.ndarray, bounds: np.ndarray) -> None:
    for row in range(len(bounds) - 1):
        for entry in range(bounds[row] + 1, bounds[row + 1]):
            body[entry, 0] += body[entry - 1, 0]


@hot
def _draw(row: int, point: float, packed: np.ndarray) -> int:
    """Where the row's first entry with a cumulative probability above `point` begins."""
    first = int(packed[1 + row])
    low, high = 0, (int(packed[2 + row]) - first) // _FIELDS - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if point < packed[first + _FIELDS * middle] else (middle + 1, high)
        )
    return first + _FIELDS * low


@kernel
def _start(rng: np.random.Generator, packed: np.ndarray) -> int:
    return int(packed[_draw(0, rng.random(), packed) + 1])


@kernel
def _step(state: int, action: int, rng: np.random.Generator, packed: np.ndarray) -> Outcome:
    at = _draw(1 + state * int(packed[0]) + action, rng.random(), packed)
    return outcome(
        int(packed[at + 1]), packed[at + 2], packed[at + 3], packed[at + 4] > 0, packed[at + 5]
    )
