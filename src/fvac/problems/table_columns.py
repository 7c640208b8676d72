"""A table's columns of text, read as numbers and names, with errors that say where."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from fvac.errors import FvacError
from fvac.problems import table_cells as cells
from fvac.problems.table_headings import COLUMNS, bare, column_meant, column_named

_NAMES = ("state", "next", "action")  # the other columns hold numbers
_DEFAULTS = {"reward": 0.0, "cost": 0.0, "duration": 1.0, "done": 0.0, "tally": 0.0}
_SKIPPED = ("id", "note")
_MOST_SHOWN = 40  # characters of a cell in an error


class Column(NamedTuple):
    """Row i holds `texts[codes[i]]`. Most cells repeat another, and each text is read once."""

    codes: np.ndarray
    texts: pd.Series


def _factorized(column: pd.Series) -> Column:
    codes, texts = pd.factorize(column.to_numpy())
    return Column(codes, pd.Series(texts, dtype=object).str.strip())


class Columns:
    """Headings with their cells. `source` says where the headings are, and `place(row)` a row."""

    def __init__(
        self, columns: Sequence[tuple[str, pd.Series]], source: str, place: Callable[[int], str]
    ) -> None:
        self._place = place
        self._columns: dict[str, Column] = {}
        for position, (heading, texts) in enumerate(columns):
            name = column_named(heading)
            is_index = position == 0 and not bare(heading)  # as pandas and R write it
            if name in self._columns:
                raise FvacError(f"{source}: two columns both give the {name}.")
            if name is not None:
                self._columns[name] = _factorized(texts)
            elif not is_index and bare(heading) not in _SKIPPED:
                _require_plain_text(heading, texts, source)
        if "state" not in self or "next" not in self or ("probability" in self) == ("rate" in self):
            raise FvacError(f"{source}: a table needs state, next, and either probability or rate.")
        if "rate" in self and "duration" in self:
            raise FvacError(f"{source}: rates set the durations, so there can be no such column.")
        self.rows = len(self._columns["state"].codes)
        if any(len(column.codes) != self.rows for column in self._columns.values()):
            raise FvacError(f"{source}: the columns differ in length.")
        if not self.rows:
            raise FvacError(f"{source}: the table has no rows.")

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def text(self, name: str, row: int | np.integer) -> str:
        codes, texts = self._columns[name]
        return texts[codes[row]]

    def refuse(self, row: int | np.integer, cause: str) -> NoReturn:
        raise FvacError(f"{self._place(int(row))}: {cause}.")

    def names(self, name: str) -> np.ndarray:
        self._require_filled(name)
        codes, texts = self._columns[name]
        return texts.map(cells.name).to_numpy(object)[codes]

    def numbers(self, name: str) -> np.ndarray:
        if name not in self:
            return np.full(self.rows, _DEFAULTS[name])
        codes, texts = self._filled(name)
        values = cells.numbers(texts)
        self._refuse_texts(
            name,
            ~np.isfinite(values),
            "is not a finite number. Write it as in -1250.5, 0,25, 25%, 1/4 or 2.5e-1, "
            "with a plain minus sign and no mark between thousands",
        )
        other_mark = "." if self._decimal_comma else ","
        self._refuse_texts(
            name,
            cells.may_mark_thousands(texts, other_mark),
            "has a mark that may be for decimals or thousands. "
            "Write thousands with no mark, and decimals with the same mark throughout",
        )
        return values[codes]

    def flags(self, name: str) -> np.ndarray:
        if name not in self:
            return np.full(self.rows, _DEFAULTS[name], bool)
        codes, texts = self._filled(name)
        values = cells.flags(texts)
        self._refuse_texts(
            name, ~np.isin(values, (0, 1)), "is not a flag. Write 1 or 0, true or false, yes or no"
        )
        return values[codes] == 1

    @cached_property
    def _decimal_comma(self) -> bool:
        numeric = (column for name, column in self._columns.items() if name not in _NAMES)
        return any(cells.show_decimal_comma(column.texts) for column in numeric)

    def _filled(self, name: str) -> Column:
        """The column, with its default in the empty cells."""
        codes, texts = self._columns[name]
        if name in _DEFAULTS:
            return Column(codes, texts.mask(texts == "", str(_DEFAULTS[name])))
        self._require_filled(name)
        return Column(codes, texts)

    def _require_filled(self, name: str) -> None:
        codes, texts = self._columns[name]
        empty = (texts == "").to_numpy()
        if empty.any():
            self.refuse(empty[codes].argmax(), f"the cell for {name!r} is empty")

    def _refuse_texts(self, name: str, bad: np.ndarray, cause: str) -> None:
        """Refuse the first row, if any, whose text is in the mask `bad`."""
        if bad.any():
            row = bad[self._columns[name].codes].argmax()
            self.refuse(row, f"the {name} {self.text(name, row)[:_MOST_SHOWN]!r} {cause}")


def _require_plain_text(heading: str, texts: pd.Series, source: str) -> None:
    """An unknown column is skipped only if it cannot be a known one under another name."""
    meant = column_meant(heading)
    if meant is not None:
        raise FvacError(
            f"{source}: no column is called {heading!r}. Rename it {meant!r}, or 'note' to skip it."
        )
    if cells.look_like_numbers(texts):
        raise FvacError(
            f"{source}: the column {heading!r} holds numbers, but is none of "
            f"{', '.join(COLUMNS)}. Rename it, or call it 'note' to skip it."
        )
