"""Transition tables in CSV and NPZ files."""

import zlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from fvac.errors import FvacError
from fvac.files import read_text
from fvac.models.matrices import TableSimulator, TabularMDP
from fvac.models.tabulation import Tabulation, point_mass
from fvac.observations import Action, Observation
from fvac.problems import table_cells
from fvac.problems.table_columns import Columns
from fvac.problems.table_csv import MAX_TITLE_LINES, csv_columns
from fvac.problems.table_headings import column_meant
from fvac.problems.table_transitions import Label, tabulation

MAX_ROWS = 1_000_000
MAX_CSV_BYTES = 100_000_000
MAX_NPZ_BYTES = 500_000_000  # unpacked
_MATRIX_ARRAYS = ("p", "r", "start", "durations", "allowed", "names")
_MOST_SHOWN = 10  # states in an error


class TableFile(TableSimulator):
    """`action_names[a]` is what the file calls the action a."""

    def __init__(
        self,
        path: Path,
        table: Tabulation,
        action_names: Sequence[Label],
        start: object,
        event: object,
    ) -> None:
        states = table.observations
        if start is not None:
            first = states.index(_state("start", start, states))
            table = replace(table, start=point_mass(first, len(states)))
        in_event = None
        if event is not None:
            names = event if isinstance(event, list | tuple | set) else [event]
            in_event = frozenset(_state("event", name, states) for name in names).__contains__
        super().__init__(table, event=in_event, name=path.stem)
        self.action_names = list(action_names)

    def picture(self, policy: Callable[[Observation], Action]) -> str | None:
        if self.action_names == list(range(self.actions)):
            return None
        states = self.tabulate().observations
        width = max(len(str(state)) for state in states)
        return "\n".join(f"{s!s:<{width}}  {self.action_names[policy(s)]}" for s in states)


def _state(role: str, given: object, states: list[Observation]) -> Hashable:
    for name in (given, table_cells.name(str(given))):
        if isinstance(name, Hashable) and name in states:
            return name
    shown = ", ".join(map(repr, states[:_MOST_SHOWN]))
    if len(states) > _MOST_SHOWN:
        shown += ", ..."
    raise FvacError(f"The {role} {given!r} is not a state of the table, which has {shown}.")


def csv_file(
    path: str | PathLike[str],
    start: object = None,
    event: object = None,
    encoding: str = "utf-8-sig",
) -> TableFile:
    """A table with one row for each transition. `event` is a state, or several."""
    path = Path(path)
    text = read_text(path, encoding, MAX_CSV_BYTES)
    if text.count("\n") > MAX_ROWS + MAX_TITLE_LINES:
        raise FvacError(f"{path} is too large: a table has at most {MAX_ROWS:,} rows.")
    table, action_names = tabulation(csv_columns(path, text))
    return TableFile(path, table, action_names, start, event)


def npz_file(path: str | PathLike[str], start: object = None, event: object = None) -> TableFile:
    """The matrices of a `TabularMDP`, or one array for each column of a CSV table."""
    path = Path(path)
    arrays = _arrays(path)
    if "state" in map(column_meant, arrays):
        table, action_names = tabulation(_npz_columns(path, arrays))
        return TableFile(path, table, action_names, start, event)
    if "p" not in arrays or arrays.keys() - _MATRIX_ARRAYS:
        raise FvacError(
            f"{path} holds {', '.join(arrays) or 'nothing'}. It must hold P, and may hold R, "
            "start, durations, allowed and names; or else a table's columns, such as state."
        )
    try:
        table = _from_matrices(arrays)
    except (FvacError, TypeError, ValueError) as error:
        raise FvacError(f"{path}: {error}") from error
    return TableFile(path, table, range(table.actions), start, event)


def _arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise FvacError(
                    f"{path} is too large: the limit is {MAX_NPZ_BYTES:,} bytes of arrays."
                )
        with np.load(path, allow_pickle=False) as file:
            return {name.lower(): np.asarray(array) for name, array in file.items()}
    except (OSError, ValueError, EOFError, MemoryError, BadZipFile, zlib.error) as error:
        raise FvacError(f"{path} is not an NPZ file of numbers and strings: {error}") from error


def _npz_columns(path: Path, arrays: dict[str, np.ndarray]) -> Columns:
    if any(array.ndim != 1 or len(array) > MAX_ROWS for array in arrays.values()):
        raise FvacError(f"{path}: each array must be one column of at most {MAX_ROWS:,} rows.")
    return Columns(
        [(name, _texts(array)) for name, array in arrays.items()],
        source=str(path),
        place=lambda row: f"{path}, index {row}",
    )


def _texts(array: np.ndarray) -> pd.Series:
    """The array as a CSV file would hold it, so that both kinds of file follow the same rules."""
    if array.dtype.kind == "S":
        array = np.strings.decode(array, errors="replace")
    return pd.Series(list(map(str, array.tolist())), dtype=object)


def _from_matrices(arrays: dict[str, np.ndarray]) -> Tabulation:
    transitions = arrays["p"]
    if transitions.ndim not in (2, 3):
        raise FvacError(
            f"P must have the shape (actions, states, states), not {transitions.shape}."
        )
    rewards = arrays.get("r", np.zeros(transitions.shape[-1]))
    durations = arrays.get("durations")
    if transitions.ndim == 2:  # one action
        if rewards.shape == transitions.shape:
            rewards = rewards[None]
        if durations is not None and durations.shape == transitions.shape:
            durations = durations[None]
        transitions = transitions[None]
    names = arrays["names"].tolist() if "names" in arrays else None
    first = names[0] if names else 0
    return TabularMDP(
        transitions,
        rewards,
        start=arrays["start"].tolist() if "start" in arrays else first,
        durations=durations,
        allowed=arrays.get("allowed"),
        names=names,
    ).tabulate()
