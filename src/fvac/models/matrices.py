"""A simulator given as transition matrices."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse, sparray, spmatrix

from fvac.draws import is_scripted, select
from fvac.errors import FvacError
from fvac.jit import hot, inline, kernel
from fvac.models.simulator import Simulator
from fvac.models.step import Outcome, outcome
from fvac.models.tabulation import ENTRY, Tabulation, point_mass, row_totals
from fvac.observations import Observation

Matrix: TypeAlias = ArrayLike | sparray | spmatrix
Matrices: TypeAlias = np.ndarray | Sequence[Matrix]  # one for each action

ROUNDING = 1e-3  # how far from 1 a row's sum may be, as with 0.333 + 0.333 + 0.333

# An entry as the compiled step reads it. It opens with its row's cumulative probability.
_PACKED = ("probability", "after", "reward", "duration", "done", "tally", "probability")
_WIDTH = len(_PACKED)
_CUMULATIVE, _AFTER, _REWARD, _DURATION, _DONE, _TALLY, _PROBABILITY = range(_WIDTH)


class TableSimulator(Simulator):
    """Draws its steps from a tabulation, whose rows it checks and rescales to sum to 1."""

    def __init__(self, table: Tabulation, *, name: str = "table", **options: Any) -> None:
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
            name=name,
            **options,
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
        P: Matrices,
        R: Matrix | Matrices,
        start: Observation | ArrayLike = 0,
        *,
        durations: Matrix | Matrices | None = None,
        allowed: ArrayLike | None = None,
        names: Sequence[Hashable] | None = None,
        **options: Any,
    ) -> None:
        matrices = _matrices("P", P)
        actions = len(matrices)
        states = matrices[0].shape[0]
        observations: list[Observation] = list(range(states) if names is None else names)
        if len(set(observations)) != states:
            raise FvacError(f"names must hold {states} different names, one for each state.")
        mask = np.ones((states, actions), bool) if allowed is None else np.array(allowed, bool)
        if mask.shape != (states, actions):
            raise FvacError(f"allowed must have the shape {states, actions}, not {mask.shape}.")
        entries = np.concatenate([_entries(m, a, actions) for a, m in enumerate(matrices)])
        entries = entries[mask.ravel()[entries["row"]]]
        empty_rows = np.setdiff1d(np.flatnonzero(mask), entries["row"])
        if len(empty_rows):
            state, action = divmod(empty_rows[0], actions)
            raise _bad_sum(observations[state], action, 0.0)
        entries["reward"] = _per_entry("R", R, entries, states, actions)
        if durations is not None:
            entries["duration"] = _per_entry("durations", durations, entries, states, actions)
        table = Tabulation(entries, actions, _start_law(start, observations), observations)
        super().__init__(table, **options)


def far_from_one(totals: np.ndarray) -> np.ndarray:
    """The sums that rounding cannot explain. In floats, 0.999 is a hair too far, yet passes."""
    return abs(totals - 1) > ROUNDING * (1 + 1e-9)


def _matrices(name: str, values: Matrices) -> list[csr_array]:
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
    entries["after"] = cells.col
    entries["probability"] = cells.data
    entries["duration"] = 1.0
    return entries[cells.data != 0]


def _per_entry(
    name: str, values: Matrix | Matrices, entries: np.ndarray, states: int, actions: int
) -> np.ndarray:
    """Each entry's number, from numbers by state, by state and action, or by transition."""
    state, action = np.divmod(entries["row"], actions)
    wrong = FvacError(f"{name} must have the shape {states, actions} or ({states},), or that of P.")
    try:
        items: Any = csr_array(values).toarray() if issparse(values) else values
        if np.ndim(items[0]) < 2:
            array = np.array(items, float)
            if array.shape not in ((states,), (states, actions)):
                raise wrong
            return array[state] if array.ndim == 1 else array[state, action]
    except (TypeError, ValueError, IndexError) as error:
        raise wrong from error
    matrices = _matrices(name, items)
    result = np.zeros(len(entries))
    if (len(matrices), matrices[0].shape[0]) != (actions, states):
        raise wrong
    for number in np.unique(action):
        own = action == number
        result[own] = matrices[number][state[own], entries["after"][own]]
    return result


def _start_law(start: Observation | ArrayLike, observations: list[Observation]) -> np.ndarray:
    if isinstance(start, Hashable) and start in observations:
        return point_mass(observations.index(start), len(observations))
    if np.shape(start) == (len(observations),):
        law = np.array(start, float)
        if (law >= 0).all() and abs(law.sum() - 1) <= ROUNDING:
            return law / law.sum()
    raise FvacError(f"start must be a state, or one probability for each state, not {start!r}.")


def _bad_sum(state: Observation, action: int, total: float) -> FvacError:
    return FvacError(
        f"The probabilities for state {state!r} and action {action} sum to {total:g}, not 1."
    )


def _checked(table: Tabulation) -> Tabulation:
    """The table in order of rows, each rescaled to sum to 1."""
    entries = table.entries[np.argsort(table.entries["row"], kind="stable")]
    for field, least in (("probability", 0), ("reward", -np.inf), ("duration", 0)):
        bad = ~np.isfinite(entries[field]) | (entries[field] < least)
        if bad.any():
            entry = entries[bad.argmax()]
            state, action = divmod(entry["row"], table.actions)
            raise FvacError(
                f"State {table.observations[state]!r} and action {action} "
                f"have a {field} of {entry[field]}."
            )
    totals = row_totals(entries, entries["probability"])
    bad = far_from_one(totals)
    if bad.any():
        index = bad.argmax()
        state, action = divmod(entries["row"][index], table.actions)
        raise _bad_sum(table.observations[state], action, totals[index])
    has_action = np.isin(np.arange(len(table.start)), entries["row"] // table.actions)
    if not has_action.all():
        raise FvacError(f"State {table.observations[has_action.argmin()]!r} allows no action.")
    entries["probability"] /= totals
    return Tabulation(entries, table.actions, table.start, table.observations)


def _pack(table: Tabulation) -> np.ndarray:
    """One array: the number of actions, where each row begins, the rows. Row 0 is the start."""
    start = np.zeros(np.count_nonzero(table.start), ENTRY)
    start["row"] = -1
    start["after"] = np.flatnonzero(table.start)
    start["probability"] = table.start[start["after"]]
    entries = np.concatenate([start, table.entries])
    indptr = np.searchsorted(entries["row"], np.arange(-1, len(table.start) * table.actions + 1))
    body = np.column_stack([entries[field] for field in _PACKED])
    _accumulate(body, indptr)
    offsets = 1 + len(indptr) + _WIDTH * indptr
    return np.concatenate([[table.actions], offsets, body.ravel()])


@hot
def _accumulate(body: np.ndarray, indptr: np.ndarray) -> None:
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row] + 1, indptr[row + 1]):
            body[entry, _CUMULATIVE] += body[entry - 1, _CUMULATIVE]


@hot
def _search(row: int, point: float, packed: np.ndarray) -> int:
    """Where the row's first entry with a cumulative probability above `point` begins."""
    first, stop = int(packed[1 + row]), int(packed[2 + row])
    low, high = 0, (stop - first) // _WIDTH - 1
    while low < high:
        middle = (low + high) // 2
        if point < packed[first + _WIDTH * middle + _CUMULATIVE]:
            high = middle
        else:
            low = middle + 1
    return first + _WIDTH * low


@inline
def _draw(row: int, rng: np.random.Generator, packed: np.ndarray) -> int:
    """Where the entry that is drawn from the row begins."""
    if not is_scripted(rng):
        return _search(row, rng.random(), packed)
    first, stop = int(packed[1 + row]), int(packed[2 + row])
    return first + _WIDTH * select(rng, packed[first + _PROBABILITY : stop : _WIDTH])


@kernel
def _start(rng: np.random.Generator, packed: np.ndarray) -> int:
    return int(packed[_draw(0, rng, packed) + _AFTER])


@kernel
def _step(state: int, action: int, rng: np.random.Generator, packed: np.ndarray) -> Outcome:
    actions = int(packed[0])
    entry = _draw(1 + state * actions + action, rng, packed)
    return outcome(
        int(packed[entry + _AFTER]),
        reward=packed[entry + _REWARD],
        duration=packed[entry + _DURATION],
        done=packed[entry + _DONE] > 0,
        tally=packed[entry + _TALLY],
    )
