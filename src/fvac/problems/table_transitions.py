"""From columns, with one row for each transition, to a tabulation."""

import numpy as np
import pandas as pd

from fvac.models.matrices import far_from_one
from fvac.models.tabulation import ENTRY, Tabulation, point_mass, row_totals
from fvac.problems import table_cells as cells
from fvac.problems.table_columns import Columns

MAX_ACTIONS = 1000
MAX_PAIRS = 10_000_000  # states times actions

Label = int | str  # what a table calls a state or an action


def tabulation(columns: Columns) -> tuple[Tabulation, list[Label]]:
    """The table, which starts in its first state, and the names of its actions."""
    states, indices = _numbered(np.concatenate([columns.names("state"), columns.names("next")]))
    sources, targets = np.split(indices, 2)
    actions, chosen = _actions(columns)
    if len(actions) > MAX_ACTIONS or len(actions) * len(states) > MAX_PAIRS:
        columns.refuse(
            chosen.argmax(),
            f"a table has at most {MAX_ACTIONS:,} actions, and {MAX_PAIRS:,} states times actions",
        )
    entries = np.zeros(columns.rows, ENTRY)
    entries["row"] = sources * len(actions) + chosen
    entries["after"] = targets
    entries["reward"] = columns.numbers("reward") - columns.numbers("cost")
    entries["duration"] = columns.numbers("duration")
    entries["done"] = columns.flags("done")
    entries["tally"] = columns.numbers("tally")
    _refuse_negative(columns, "duration", entries["duration"] < 0)
    _check_names(columns, states, sources, entries)
    if "rate" in columns:
        _set_rates(columns, entries, sources)
    else:
        _set_probabilities(columns, entries)
    terminal = _terminal_entries(np.setdiff1d(targets, sources), len(actions))
    entries = np.concatenate([entries[entries["probability"] > 0], terminal])
    return Tabulation(entries, len(actions), point_mass(0, len(states)), list(states)), actions


def _numbered(names: np.ndarray) -> tuple[list[Label], np.ndarray]:
    """The different names, as they first appear or, if integers, in order; and each one's index."""
    codes, distinct = pd.factorize(names)
    integers = cells.integers(pd.Series(distinct, dtype=object))
    if integers is None:
        return distinct.tolist(), codes
    ordered, ranks = np.unique(integers, return_inverse=True)
    return ordered.tolist(), ranks[codes]


def _actions(columns: Columns) -> tuple[list[Label], np.ndarray]:
    """Small integers stand for themselves. Names are numbered in alphabetical order.

    So neither letter case nor the order of the rows changes what a saved policy means.
    """
    if "action" not in columns:
        return [0], np.zeros(columns.rows, np.int64)
    labels, codes = _numbered(columns.names("action"))
    first, last = labels[0], labels[-1]
    if isinstance(first, int) and isinstance(last, int):
        if first >= 0 and last < MAX_ACTIONS:
            return list(range(last + 1)), np.array(labels)[codes]
        return labels, codes
    folded = np.array([str(label).casefold() for label in labels], object)
    _, first_spellings, ranks = np.unique(folded, return_index=True, return_inverse=True)
    return [labels[index] for index in first_spellings], ranks[codes]


def _check_names(
    columns: Columns, states: list[Label], sources: np.ndarray, entries: np.ndarray
) -> None:
    """A slip in a name would otherwise make a new state, unnoticed."""
    targets = entries["after"]
    dead_ends = ~np.isin(targets, sources) & ~entries["done"]
    if dead_ends.any():
        row = dead_ends.argmax()
        columns.refuse(
            row,
            f"the state {states[targets[row]]!r} has no rows of its own. "
            "If the name is right and the state is absorbing, add a row from it to itself",
        )
    never_entered = np.flatnonzero(~np.isin(sources, targets))
    if not len(never_entered):
        return
    entered = {str(states[state]).casefold(): states[state] for state in np.unique(targets)}
    for row in never_entered:
        name = states[sources[row]]
        twin = entered.get(str(name).casefold())
        if twin is not None:
            columns.refuse(
                row, f"nothing leads to {name!r}, which differs from {twin!r} only in letter case"
            )


def _refuse_negative(columns: Columns, name: str, negative: np.ndarray) -> None:
    if negative.any():
        columns.refuse(negative.argmax(), f"the {name} is negative")


def _set_probabilities(columns: Columns, entries: np.ndarray) -> None:
    entries["probability"] = columns.numbers("probability")
    _refuse_negative(columns, "probability", entries["probability"] < 0)
    totals = row_totals(entries, entries["probability"])
    wrong = far_from_one(totals)
    if wrong.any():
        row = wrong.argmax()
        origin = f"state {columns.text('state', row)!r}"
        if "action" in columns:
            origin += f" and action {columns.text('action', row)!r}"
        columns.refuse(row, f"the probabilities for {origin} sum to {totals[row]:g}, not 1")


def _set_rates(columns: Columns, entries: np.ndarray, sources: np.ndarray) -> None:
    """A step lasts its mean time. A generator matrix's negative diagonal says nothing new."""
    rates = columns.numbers("rate")
    _refuse_negative(columns, "rate", (rates < 0) & (entries["after"] != sources))
    rates = rates.clip(min=0)
    absorbing = row_totals(entries, rates) == 0
    rates[absorbing] = 1.0
    entries["after"][absorbing] = sources[absorbing]
    for field in ("reward", "done", "tally"):
        entries[field][absorbing] = 0
    totals = row_totals(entries, rates)
    entries["probability"] = rates / totals
    entries["duration"] = 1 / totals


def _terminal_entries(states: np.ndarray, actions: int) -> np.ndarray:
    """Every state needs an entry, even those that are entered only as an episode ends."""
    entries = np.zeros(len(states), ENTRY)
    entries["row"] = states * actions
    entries["after"] = states
    entries["probability"] = entries["duration"] = 1
    entries["done"] = True
    return entries
