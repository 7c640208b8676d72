"""The replay check, repeated during a run as it reaches new depths."""

import math

from fvac.copying.replay import Trial, ended, unfaithful
from fvac.engine.engine import Engine
from fvac.models.problem import Step

_LENGTH = 6  # the steps that are replayed
_COST = 3 * _LENGTH + 1  # at most
_GROWTH = 1.25
_STEPS_PER_AUDITED = 50
_MOST = 2000


class Audit:
    """Replays from the next arrival that is `depth` steps from a reset, or in cell `cells` on.

    Set it as `engine.audit`; a job's engines may share one. Its steps count in `engine.steps`, so
    drivers must stay within `spendable`. It leaves the slots and the generators as they were.
    """

    def __init__(self) -> None:
        self.depth = self.cells = 4
        self.steps = 0
        self.earliest = _COST * _STEPS_PER_AUDITED  # the engine's steps that pay for the next

    def replay(self, engine: Engine, slot: int, last: Step, depth: int, cell: int) -> None:
        if ended(last) or self.steps + _COST > _allowance(engine.steps):
            return
        problem, trial = engine.problem, Trial(engine.problem, engine.backend, engine.rng)
        found = trial.replay_aside(slot, last, _LENGTH, seed=self.steps)
        self.steps += trial.steps
        engine.machine.steps[0] += trial.steps
        self.earliest = (self.steps + _COST) * _STEPS_PER_AUDITED
        if found:
            raise unfaithful(problem, f"{depth:,} steps into an episode, {found}")
        self.depth = max(self.depth, math.ceil(_GROWTH * depth))
        self.cells = max(self.cells, math.ceil(_GROWTH * cell))


def spendable(audit: Audit | None, budget: int | None) -> int | None:
    """The budget, less what the audit may yet replay."""
    if audit is None or budget is None:
        return budget
    return budget - max(_allowance(budget) - audit.steps, 0)


def _allowance(steps: int) -> int:
    return min(steps // _STEPS_PER_AUDITED, _MOST)
