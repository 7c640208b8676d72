"""Transition tables in CSV and NPZ files."""

import csv
import io
import zlib
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from fvac.errors import FvacError
from fvac.files import read_text
from fvac.models.matrices import TableSimulator, TabularMDP
from fvac.models.tabulation import Tabulation
from fvac.problems import table_cells
from fvac.problems.table_columns import Columns, column_of, tabulation

MAX_ROWS, MAX_CSV_BYTES, MAX_NPZ_BYTES = 1_000_000, 100_000_000, 500_000_000
_MAX_TITLE_LINES = _MAX_COLUMNS = 100
_SEPARATORS = ",;\t| "
_MATRIX_ARRAYS = ("p", "r", "start", "durations", "allowed", "names")


class TableFile(TableSimulator):
    """`action_names[a]` is what the file calls the action a."""

    def __init__(
        self, path: Path, table: Tabulation, action_names: list[Any], start: Any, event: Any
    ) -> None:
        states = table.observations
        if start is not None:
            law = np.eye(1, len(states), states.index(_state("start", start, states)))[0]
            table = replace(table, start=law)
        if event is not None:
            names = event if isinstance(event, list | tuple | set) else [event]
            event = frozenset(_state("event", name, states) for name in names).__contains__
        super().__init__(table, event=event, name=path.stem)
        self.action_names = action_names

    def picture(self, policy: Callable[[Any], Any]) -> str | None:
        states = self.tabulate().observations
        if self.action_names == list(range(self.actions)):
            return None
        width = max(len(str(state)) for state in states)
        return "\n".join(f"{s!s:<{width}}  {self.action_names[policy(s)]}" for s in states)


def _state(role: str, given: Any, states: list[Any]) -> Hashable:
    for name in (given, table_cells.name(str(given))):
        if isinstance(name, Hashable) and name in states:
            return name
    some = ", ".join(map(repr, states[:10])) + ", ..." * (len(states) > 10)
    raise FvacError(f"The {role} {given!r} is not a state of the table, which has {some}.")


def csv_file(
    path: str | PathLike[str], start: Any = None, event: Any = None, encoding: str = "utf-8-sig"
) -> TableFile:
    """A table with one row for each transition. `event` is a state, or several."""
    path = Path(path)
    text = read_text(path, encoding, MAX_CSV_BYTES)
    if text.count("\n") > MAX_ROWS + _MAX_TITLE_LINES:
        raise FvacError(f"{path} is too large: a table has at most {MAX_ROWS:,} rows.")
    return TableFile(path, *tabulation(_csv_columns(path, io.StringIO(text))), start, event)


def _csv_columns(path: Path, file: io.StringIO) -> Columns:
    skipped, separator = _find_header(path, file)
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
    cells: list[str] = []
    lines, line = [], skipped + 1
    try:
        header = next(reader)
        width, line = len(header), skipped + reader.line_num + 1
        if width > _MAX_COLUMNS:
            raise FvacError(f"{path} is too large: a table has at most {_MAX_COLUMNS} columns.")
        for row in reader:
            if "".join(row).strip() and row != header and not row[0].startswith("# "):
                if len(row) != width:
                    row = _fitted(row, width, f"{path}, line {line}")
                cells += row
                lines.append(line)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise FvacError(f"{path}, line {line}: {error}. Is a quote left open?") from error
    texts = ((heading, cells[at::width]) for at, heading in enumerate(header))
    return Columns(texts, f"{path}, line {skipped + 1}", lambda row: f"{path}, line {lines[row]}")


def _fitted(row: list[str], width: int, place: str) -> list[str]:
    if "".join(row[width:]).strip():
        raise FvacError(
            f"{place}: this row has {len(row)} cells, but the header has {width}. "
            "Put quotes around a cell that holds the separator."
        )
    return row[:width] + [""] * (width - len(row))


def _find_header(path: Path, file: io.StringIO) -> tuple[int, str]:
    """Move to the line that names the columns. Give the lines before it, and its separator."""
    position = 0
    for skipped, line in enumerate(islice(file, _MAX_TITLE_LINES)):
        for separator in _SEPARATORS:
            named = {column_of(heading) for heading in line[:10_000].split(separator)}
            if {"state", "next"} <= named and (separator != " " or named & {"probability", "rate"}):
                file.seek(position)
                return skipped, separator
        position += len(line)
    raise FvacError(
        f"{path}: no line names the columns, as in state,action,next,probability,reward. "
        "A maze belongs in a .txt file."
    )


def npz_file(path: str | PathLike[str], start: Any = None, event: Any = None) -> TableFile:
    """The matrices of a `TabularMDP`, or one array for each column of a CSV table."""
    path = Path(path)
    arrays = _arrays(path)
    if "state" in map(column_of, arrays):
        if any(array.ndim != 1 or len(array) > MAX_ROWS for array in arrays.values()):
            raise FvacError(f"{path}: each array must be one column of at most {MAX_ROWS:,} rows.")
        texts = ((name, _texts(array)) for name, array in arrays.items())
        columns = Columns(texts, str(path), lambda row: f"{path}, index {row}")
        return TableFile(path, *tabulation(columns), start, event)
    if "p" not in arrays or arrays.keys() - _MATRIX_ARRAYS:
        raise FvacError(
            f"{path} holds {', '.join(arrays) or 'nothing'}. It must hold P, and may hold R, "
            "start, durations, allowed and names; or else a table's columns, such as state."
        )
    try:
        table = _from_matrices(**arrays)
    except (FvacError, TypeError, ValueError) as error:
        raise FvacError(f"{path}: {error}") from error
    return TableFile(path, table, list(range(table.actions)), start, event)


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


def _texts(array: np.ndarray) -> list[str]:
    return [
        str(item, errors="replace") if type(item) is bytes else str(item) for item in array.tolist()
    ]


def _from_matrices(p: np.ndarray, r: Any = None, **arrays: np.ndarray) -> Tabulation:
    if p.ndim not in (2, 3):
        raise FvacError(f"P must have the shape (actions, states, states), not {p.shape}.")
    if p.ndim == 2:  # one action
        p, r = p[None], r[None] if np.shape(r) == p.shape else r
    options = {name: array.tolist() for name, array in arrays.items() if name != "durations"}
    if "names" in options and "start" not in options:
        options["start"] = options["names"][0]
    rewards = np.zeros(p.shape[1]) if r is None else r
    return TabularMDP(p, rewards, durations=arrays.get("durations"), **options).tabulate()
