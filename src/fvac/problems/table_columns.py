"""From columns of text, with one row for each transition, to a simulator."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from fvac.errors import FvacError
from fvac.models.matrices import ROUNDING
from fvac.models.tabulation import ENTRY, Tabulation
from fvac.problems import table_cells as cells

MAX_ACTIONS, MAX_PAIRS = 1000, 10_000_000
_SPELLINGS = {
    "state": ("from", "fromstate", "statefrom", "source", "currentstate", "s"),
    "next": ("to", "tostate", "stateto", "target", "nextstate"),
    "action": ("a",),
    "probability": ("prob", "p", "probabilities", "transitionprobability"),
    "rate": ("rates", "transitionrate"),
    "reward": ("rewards", "r"),
    "cost": ("costs",),
    "duration": ("durations",),
    "done": ("terminal", "terminated"),
    "tally": (),
    "": ("id", "index", "row", "no", "note", "notes", "comment", "comments"),
}
_HEADINGS = {text: column for column, more in _SPELLINGS.items() for text in (column, *more)}
_DEFAULTS = {"reward": 0.0, "cost": 0.0, "duration": 1.0, "done": 0.0, "tally": 0.0}
_UNITS_AND_PUNCTUATION = re.compile(r"\(.*\)|\[.*\]|[\W_]")


def column_of(heading: str) -> str | None:
    """The column that a heading names: "" for one to skip, None for an unknown one."""
    return _HEADINGS.get(_UNITS_AND_PUNCTUATION.sub("", heading.lower()))


class Columns:
    """A table's text by column. `place(row)` says where a row is, and `source` its heading."""

    def __init__(
        self, texts: Iterable[tuple[str, Sequence[str]]], source: str, place: Callable[[int], str]
    ) -> None:
        self.texts: dict[str, Sequence[str]] = {}
        self.place = place
        for heading, column in texts:
            if (known := column_of(heading)) in self.texts:
                raise FvacError(f"{source}: two columns both give the {known}.")
            if known:
                self.texts[known] = column
            elif known is None and _holds_numbers(column):
                raise FvacError(
                    f"{source}: the column {heading!r} holds numbers, but is none of "
                    f"{', '.join(filter(None, _SPELLINGS))}. Rename it, or call it 'note'."
                )
        has = self.texts.keys()
        if not {"state", "next"} <= has or ("probability" in has) == ("rate" in has):
            raise FvacError(f"{source}: a table needs state, next, and either probability or rate.")
        if {"rate", "duration"} <= has:
            raise FvacError(f"{source}: rates set the durations, so there can be no such column.")
        self.rows = len(self.texts["state"])
        if any(len(column) != self.rows for column in self.texts.values()):
            raise FvacError(f"{source}: the columns differ in length.")
        if not self.rows:
            raise FvacError(f"{source}: the table has no rows.")
        numeric = (self.texts[column] for column in has - {"state", "next", "action"})
        self._mark = cells.decimal_mark(chain.from_iterable(numeric))

    def refuse(self, row: Any, cause: str) -> NoReturn:
        raise FvacError(f"{self.place(int(row))}: {cause}.")

    def numbers(self, column: str) -> np.ndarray:
        if column not in self.texts:
            return np.full(self.rows, _DEFAULTS[column])
        read = cells.flag if column == "done" else cells.number
        return np.array(self._read(column, lambda text: read(text, self._mark)))

    def names(self, column: str) -> list[str]:
        return self._read(column, cells.name)

    def _read(self, column: str, read: Callable[[str], Any]) -> list[Any]:
        texts = self.texts[column]
        values = dict.fromkeys(texts, _DEFAULTS.get(column))
        for text in values:
            try:
                if text.strip():
                    values[text] = read(text)
                elif column not in _DEFAULTS:
                    self.refuse(texts.index(text), f"the cell for {column!r} is empty")
            except ValueError as error:
                self.refuse(texts.index(text), f"the {column} {text[:40]!r} {error}")
        return list(map(values.__getitem__, texts))


def _holds_numbers(column: Sequence[str]) -> bool:
    first = next(filter(str.strip, column), "")
    for read in (cells.number, cells.flag):
        with suppress(ValueError):
            read(first, cells.decimal_mark([first]))
            return True
    return False


def tabulation(columns: Columns) -> tuple[Tabulation, list[Any]]:
    """The table, which starts in its first state, and the names of its actions."""
    states, numbered = _numbered([*columns.names("state"), *columns.names("next")])
    sources, targets = np.split(numbered, 2)
    actions, chosen = _actions(columns)
    if len(actions) > MAX_ACTIONS or len(actions) * len(states) > MAX_PAIRS:
        columns.refuse(
            np.argmax(chosen),
            f"a table has at most {MAX_ACTIONS:,} actions, and {MAX_PAIRS:,} states times actions",
        )
    entries = np.zeros(columns.rows, ENTRY)
    entries["row"], entries["after"] = sources * len(actions) + chosen, targets
    entries["reward"] = columns.numbers("reward") - columns.numbers("cost")
    for field in ("duration", "done", "tally"):
        entries[field] = columns.numbers(field)
    for row in np.flatnonzero(entries["duration"] < 0)[:1]:
        columns.refuse(row, "the duration is negative")
    _check_names(columns, states, sources, entries)
    (_set_rates if "rate" in columns.texts else _set_probabilities)(columns, entries, sources)
    final = np.setdiff1d(targets, sources)  # only steps that end the episode lead to these
    resting = np.zeros(len(final), ENTRY)
    resting["row"], resting["after"] = final * len(actions), final
    resting["probability"] = resting["duration"] = resting["done"] = 1
    entries = np.concatenate([entries[entries["probability"] > 0], resting])
    return Tabulation(entries, len(actions), np.eye(1, len(states))[0], states), actions


def _numbered(names: list[str]) -> tuple[list[Any], np.ndarray]:
    """The different names, as they first appear or, if integers, in order; and each one's index."""
    labels: dict[str, Any] = {name: name for name in names}
    if (integers := cells.whole_numbers(labels)) is not None:
        labels = dict(zip(labels, integers, strict=True))
    distinct = list(labels) if integers is None else sorted(set(integers))
    indices = {label: index for index, label in enumerate(distinct)}
    return distinct, np.array([indices[labels[name]] for name in names])


def _actions(columns: Columns) -> tuple[list[Any], np.ndarray]:
    """Small integers stand for themselves. Names are numbered in alphabetical order.

    So neither letter case nor the order of the rows changes what a saved policy means.
    """
    if "action" not in columns.texts:
        return [0], np.zeros(columns.rows, np.int64)
    spellings: dict[str, str] = {}
    names = [spellings.setdefault(name.casefold(), name) for name in columns.names("action")]
    actions, chosen = _numbered(names)
    if isinstance(actions[0], int) and 0 <= actions[0] <= actions[-1] < MAX_ACTIONS:
        return list(range(actions[-1] + 1)), np.array(actions)[chosen]
    order = np.argsort([name.casefold() if isinstance(name, str) else name for name in actions])
    return [actions[at] for at in order], order.argsort()[chosen]


def _check_names(
    columns: Columns, states: list[Any], sources: np.ndarray, entries: np.ndarray
) -> None:
    """A slip in a name would otherwise make a new state, unnoticed."""
    for row in np.flatnonzero(~np.isin(entries["after"], sources) & ~entries["done"])[:1]:
        columns.refuse(
            row,
            f"the state {states[entries['after'][row]]!r} has no rows of its own. "
            "If the name is right and the state is absorbing, add a row from it to itself",
        )
    entered = {str(states[state]).casefold(): state for state in np.unique(entries["after"])}
    for state in np.setdiff1d(sources, entries["after"]):
        if (twin := entered.get(str(states[state]).casefold())) is not None:
            columns.refuse(
                np.argmax(sources == state),
                f"nothing leads to {states[state]!r}, which differs from {states[twin]!r} "
                "only in letter case",
            )


def _set_probabilities(columns: Columns, entries: np.ndarray, sources: np.ndarray) -> None:
    entries["probability"] = probabilities = columns.numbers("probability")
    for row in np.flatnonzero(probabilities < 0)[:1]:
        columns.refuse(row, "the probability is negative")
    totals = np.bincount(entries["row"], probabilities)[entries["row"]]
    for row in np.flatnonzero(abs(totals - 1) > ROUNDING * (1 + 1e-9))[:1]:
        origin = (
            f"{c} {columns.texts[c][row]!r}" for c in ("state", "action") if c in columns.texts
        )
        columns.refuse(
            row, f"the probabilities for {' and '.join(origin)} sum to {totals[row]:g}, not 1"
        )


def _set_rates(columns: Columns, entries: np.ndarray, sources: np.ndarray) -> None:
    """A step lasts its mean time. A generator matrix's negative diagonal says nothing new."""
    rates = columns.numbers("rate")
    for row in np.flatnonzero((rates < 0) & (entries["after"] != sources))[:1]:
        columns.refuse(row, "the rate is negative")
    rates = rates.clip(min=0)
    idle = np.bincount(entries["row"], rates)[entries["row"]] == 0
    rates[idle], entries["after"][idle] = 1.0, sources[idle]
    for field in ("reward", "done", "tally"):
        entries[field][idle] = 0
    totals = np.bincount(entries["row"], rates)[entries["row"]]
    entries["probability"], entries["duration"] = rates / totals, 1 / totals
