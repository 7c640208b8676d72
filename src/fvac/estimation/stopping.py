"""How many more steps an estimate seems to need."""

import math

from fvac.runs.budget import Budget
from fvac.runs.loop import Row

DEFAULT_ERROR = 0.05
_LEAST_IF_EXACT = 100_000


def steps_wanted(budget: Budget, history: list[Row]) -> float:
    """0 to stop, or infinite to use the budget."""
    if budget.rel_error is None and budget.seconds is None:
        return math.inf
    last = history[-1] if history else {"steps": 0, "reliable": False}
    if budget.rel_error is not None and last["reliable"]:
        growth = min(last["rel_error"] / budget.rel_error, 1e3) ** 2
        if last["rel_error"] < 1e-9:  # which may only mean that a rare step is still to come
            growth = max(growth, _LEAST_IF_EXACT / last["steps"])
        if growth <= 1:
            return 0
    else:
        growth = 2 + 1e4 / (last["steps"] + 1)
    if history and budget.is_open and _is_hopeless(history, budget.rel_error or 0):
        return 0
    return max(last["steps"], 1) * (growth - 0.98)


def _is_hopeless(history: list[Row], rel_error: float) -> bool:
    """With no limit but the error, a run must still end."""
    last = history[-1]
    rows = [row for row in history if row["steps"] >= last["steps"] / 10]
    if last["value"] is None:
        return last["steps"] >= (1e6 if 0 < rows[0]["cells"] == last["cells"] < 1000 else 1e7)
    lately = [row["rel_error"] for row in rows]
    doubtful = last["steps"] >= 1e6 and not last["reliable"] and None not in lately
    if doubtful and max(lately) <= max(rel_error, 1.05 * min(lately)):
        return True  # its error has long been small enough, or has long stood still
    return last["steps"] >= 1e8 and not (last["reliable"] and last["rel_error"] < 0.5)
