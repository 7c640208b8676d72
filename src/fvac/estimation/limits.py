"""When a run stops."""

import math
from dataclasses import dataclass
from typing import Any, Self

from fvac.errors import require_positive, step_budget

DEFAULT_ERROR = 0.05
_LEAST_IF_EXACT = 100_000

History = list[dict[str, Any]]


@dataclass(frozen=True)
class Limits:
    steps: int | None
    rel_error: float | None
    seconds: float | None

    @classmethod
    def checked(cls, steps: Any, rel_error: Any, seconds: Any) -> Self:
        for name, value in (("rel_error", rel_error), ("seconds", seconds)):
            if value is not None:
                require_positive(name, value)
        if steps is None and rel_error is None and seconds is None:
            rel_error = DEFAULT_ERROR
        return cls(step_budget(steps), rel_error, seconds)

    def wanted(self, history: History) -> float:
        """The steps that the run seems to need yet: 0 to stop, infinite to use the budget."""
        if self.rel_error is None and self.seconds is None:
            return math.inf
        last = history[-1] if history else {"steps": 0, "reliable": False}
        if self.rel_error is not None and last["reliable"]:
            excess = min(last["rel_error"] / self.rel_error, 1e3) ** 2
            # An error of nothing may only mean that a rare step is still to come.
            excess = max(excess, _LEAST_IF_EXACT / last["steps"] * (last["rel_error"] < 1e-9))
            if excess <= 1:
                return 0
        else:
            excess = 2 + 1e4 / (last["steps"] + 1)
        if history and self.steps is self.seconds is None and self._hopeless(history):
            return 0
        return max(last["steps"], 1) * (excess - 0.98)

    def _hopeless(self, history: History) -> bool:
        """With no limit but the error, a run must still end."""
        last = history[-1]
        rows = [row for row in history if row["steps"] >= last["steps"] / 10]
        if last["value"] is None:
            return last["steps"] >= (1e6 if 0 < rows[0]["cells"] == last["cells"] < 1000 else 1e7)
        lately = [row["rel_error"] for row in rows]
        doubtful = last["steps"] >= 1e6 and not last["reliable"] and None not in lately
        if doubtful and max(lately) <= max(self.rel_error or 0, 1.05 * min(lately)):
            return True  # its error has long been small enough, or has long stood still
        return last["steps"] >= 1e8 and not (last["reliable"] and last["rel_error"] < 0.5)
