"""The text of a CSV file, split into columns by pandas."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fvac.errors import FvacError
from fvac.problems.table_columns import Columns
from fvac.problems.table_headings import UNITS, column_meant

MAX_COLUMNS = 100
MAX_TITLE_LINES = 100
_MOST_SEARCHED = 10_000  # characters of a line that may be the header
_SEPARATORS = ",;\t| "
_COMMENT = "# "


class Header(NamedTuple):
    line: int  # counted from 1
    text: str
    separator: str


def csv_columns(path: Path, text: str) -> Columns:
    if "\0" in text:  # pandas may end a cell there
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FvacError(f"{path}, line {line}: there is a NUL character. Save it as UTF-8 text.")
    lines = text.split("\n")
    header = _find_header(path, lines[:MAX_TITLE_LINES])
    if len(_split(header.text, header.separator)) > MAX_COLUMNS:
        raise FvacError(f"{path} is too large: a table has at most {MAX_COLUMNS} columns.")
    cells = _cells(path, _table_lines(lines, header), header.separator)
    headings, rows = cells.iloc[0], cells.iloc[1:]
    return Columns(
        [(heading, rows[position]) for position, heading in headings.items()],
        source=f"{path}, line {header.line}",
        place=lambda row: f"{path}, line {rows.index[row]}",
    )


def _find_header(path: Path, lines: list[str]) -> Header:
    """The first line that names the columns. It may be a comment, as `numpy.savetxt` writes it.

    A title can name them too, so words between spaces, and comments, are the last resort.
    """
    ranks: dict[Header, tuple[bool, bool, bool]] = {}
    for number, line in enumerate(lines, 1):
        text = line.removeprefix(_COMMENT)
        for separator in _SEPARATORS:
            columns = set(map(column_meant, _split(text[:_MOST_SEARCHED], separator)))
            incomplete = columns.isdisjoint({"probability", "rate"})
            spaced = separator == " "
            if {"state", "next"} <= columns and not (spaced and incomplete):
                # Between spaces, a unit would count as a column.
                headings = UNITS.sub("", text).strip() if spaced else text
                ranks[Header(number, headings, separator)] = (
                    incomplete,
                    spaced,
                    line.startswith(_COMMENT),
                )
    if not ranks:
        raise FvacError(
            f"{path}: no line names the columns, as in state,action,next,probability,reward. "
            "A maze belongs in a .txt file."
        )
    return min(ranks, key=ranks.__getitem__)


def _split(line: str, separator: str) -> list[str]:
    """Roughly the line's cells, up to one too many."""
    return line.split(None if separator == " " else separator, MAX_COLUMNS)


def _table_lines(lines: list[str], header: Header) -> pd.Series:
    """The header and the lines below it, by line number, less blank ones and comments."""
    numbers = range(header.line + 1, len(lines) + 1)
    body = pd.Series(lines[header.line :], index=numbers, dtype=object)
    blank = rf'(?:[\s{re.escape(header.separator)}]|"")*+$'
    comment = rf' *"?{_COMMENT}'
    body = body[~body.str.match(f"{blank}|{comment}")]
    body = body.str.rstrip(f"{header.separator} \t")  # empty cells may run past the header's
    return pd.concat([pd.Series({header.line: header.text}, dtype=object), body])


def _cells(path: Path, lines: pd.Series, separator: str) -> pd.DataFrame:
    """Every cell as text, so that NA stays a name. A row's index is the line that it starts on."""
    text = "\n".join(lines.tolist())
    starts = _checked_row_starts(path, lines, separator) if '"' in text else lines.index
    try:
        cells = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            low_memory=False,  # read in chunks, it lets some long rows through
        )
    except pd.errors.ParserError as error:
        _checked_row_starts(path, lines, separator)  # which names the line
        raise FvacError(f"{path} is not a table: {error}") from error
    return cells.set_axis(starts)


def _checked_row_starts(path: Path, lines: pd.Series, separator: str) -> pd.Index:
    """The line that each row starts on. A row with a stray quote or too many cells is refused.

    pandas counts rows and not lines, and lets a stray quote swallow all up to the next.
    """
    reader = csv.reader(lines + "\n", delimiter=separator, skipinitialspace=True, strict=True)
    starts = [0]
    try:
        width = len(next(reader))
        starts.append(reader.line_num)
        for row in reader:
            if len(row) > width:
                raise FvacError(
                    f"{path}, line {lines.index[starts[-1]]}: this row has {len(row)} cells, but "
                    f"the header has {width}. Put quotes around a cell that holds the separator."
                )
            starts.append(reader.line_num)
    except csv.Error as error:
        line = lines.index[starts[-1]]
        raise FvacError(f"{path}, line {line}: {error}. Is a quote left open?") from error
    return lines.index[starts[:-1]]
