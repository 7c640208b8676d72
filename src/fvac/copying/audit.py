"""The replay check, repeated during a run as it reaches new depths."""

import math

from fvac.copying.backend import Backend
from fvac.copying.replay import Replayer, unfaithful
from fvac.models.step import Step

_LENGTH = 6  # the steps that are replayed
_COST = 3 * _LENGTH + 1  # at most
_GROWTH = 1.25  # of the depth, or of the cell's number, from one replay to the next
_STEPS_PER_AUDITED = 50
_MOST = 2000


class Audit:
    """Replays from the next arrival that is `depth` steps from a reset, or in cell `cell` on.

    A job's engines may share one. Its steps count as theirs, so a budget must keep `reserve` back.
    It leaves the slots and the generators as they were.
    """

    def __init__(self) -> None:
        self.depth = 4
        self.cell = 4
        self.steps = 0
        self.earliest = _COST * _STEPS_PER_AUDITED  # the run's steps that pay for the next

    def reserve(self, budget: int) -> int:
        """The steps of a budget that it may yet take."""
        return max(_allowance(budget) - self.steps, 0)

    def replay(
        self, backend: Backend, slot: int, last: Step, *, depth: int, cell: int, run_steps: int
    ) -> int:
        """Replay from the slot if the run's steps so far pay for it, and give the steps taken."""
        if last.ended or self.steps + _COST > _allowance(run_steps):
            return 0
        replayer = Replayer(backend)
        mismatch = replayer.replay_aside(slot, last, _LENGTH, seed=self.steps)
        if mismatch:
            raise unfaithful(backend, f"{depth:,} steps into an episode, {mismatch}")
        self.steps += replayer.steps
        self.earliest = (self.steps + _COST) * _STEPS_PER_AUDITED
        self.depth = max(self.depth, math.ceil(_GROWTH * depth))
        self.cell = max(self.cell, math.ceil(_GROWTH * cell))
        return replayer.steps


def _allowance(steps: int) -> int:
    return min(steps // _STEPS_PER_AUDITED, _MOST)
