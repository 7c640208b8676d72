"""How long each iteration is, when a run without a budget stops, and what to say at the end."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fvac.learning.tabular.actor import ActionGaps
from fvac.learning.tabular.critic import Advantages
from fvac.learning.tabular.sampler import Sampler
from fvac.learning.task import NO_REWARD, Task

SMALLEST_BATCH = 8
# By whether the simulator is compiled:
LARGEST_BATCH = {True: 2_000_000, False: 40_000}
MOST_STEPS = {True: 10_000_000, False: 1_000_000}

LEAST_STEPS, MOST_CELLS = 10_000, 100_000
STEPS_A_PAIR, STEPS_A_PAIR_UNREWARDED = 100, 1000
SMALL_REGRET = 0.01
_LATELY = 0.8  # of the run; a cell found after that may have others behind it
_FAR_BEHIND = 30  # standard errors, at which the normal tail is nothing


def expected_regret(occupancy: np.ndarray, advantages: Advantages, gaps: ActionGaps) -> float:
    """What knowing each cell's strongest other action would add, as a share of the value's scale.

    This is the value of perfect information, by the normal loss function. Without randomness it
    is 0, and with randomness but no scale it is 1.
    """
    if not advantages.deviation.any():
        return 0.0
    if not advantages.scale:
        return 1.0
    z = np.minimum(gaps.z_scores, _FAR_BEHIND)
    loss = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z)
    total = (occupancy * (gaps.standard_errors * loss).max(axis=1)).sum()
    return float(min(total, advantages.scale) / advantages.scale)


@dataclass
class Convergence:
    """What was known after the last iteration, and when there was last anything new."""

    steps: int = 0
    cells: int = 0
    pairs: int = 0
    untried: int = 0
    rewarded: bool = False
    last_discovery: int = 0
    last_regret: int = 0

    def observe(self, sampler: Sampler, regret: float) -> None:
        self.steps = sampler.engine.steps
        if sampler.cells > self.cells:
            self.last_discovery = self.steps
        if regret > SMALL_REGRET:
            self.last_regret = self.steps
        available, entries = sampler.available, sampler.counts.used
        self.cells = sampler.cells
        self.pairs = int(available.sum())
        self.untried = int((available & (sampler.visits == 0)).sum())
        self.rewarded = bool(entries["reward"].any() or entries["reward_reward"].any())

    @property
    def settled(self) -> bool:
        """No new cell in the last three quarters of the run, and no regret in its last half."""
        each = STEPS_A_PAIR if self.rewarded else STEPS_A_PAIR_UNREWARDED
        least = max(LEAST_STEPS, each * self.pairs, 4 * self.last_discovery, 2 * self.last_regret)
        return self.steps >= least and not self.untried

    def batch(self, task: Task) -> int:
        """A tenth of the steps so far, so that planning stays cheap; more while nothing changes."""
        compiled = task.engine.compiled
        finished = self.settled or self.cells > MOST_CELLS
        left = task.steps_left(default=0 if finished else MOST_STEPS[compiled])
        calm = self.steps - max(self.last_discovery, self.last_regret) if self.rewarded else 0
        backlog = min(self.untried, self.steps // 4)
        wanted = max(self.steps // 10, calm // 2, backlog, SMALLEST_BATCH)
        return int(min(wanted, max(LARGEST_BATCH[compiled], self.pairs), left))

    def notes(self) -> list[str]:
        notes = [] if self.rewarded else [NO_REWARD]
        if self.untried or self.last_discovery > _LATELY * self.steps:
            notes.append(
                f"The frontier was still growing when the run ended (cells seen: {self.cells:,}). "
                "What lies beyond it may change the best policy."
            )
        return notes
