"""How long each iteration is, when a run without a budget stops, and what to say at the end."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fvac.learning.contract import NO_REWARD, Task
from fvac.learning.tabular.actor import Rivals
from fvac.learning.tabular.critic import Critique, Errors
from fvac.particles.growing import GrowingSet

SMALLEST_BATCH = 8
# By whether the simulator is compiled:
LARGEST_BATCH = {True: 2_000_000, False: 40_000}
MOST_STEPS = {True: 10_000_000, False: 1_000_000}

LEAST_STEPS, MOST_CELLS = 10_000, 100_000
STEPS_A_PAIR, STEPS_A_PAIR_UNREWARDED = 100, 1000
SMALL_REGRET = 0.01


def expected_regret(critique: Critique, errors: Errors, rivals: Rivals) -> float:
    """What knowing each cell's strongest rival would add, as a share of the value's scale.

    Without randomness it is 0, and with randomness but no scale it is 1.
    """
    if not (critique.scale and errors.noise.any()):
        return float(errors.noise.any())
    gaps = np.minimum(rivals.gaps, 30)
    loss = np.exp(-(gaps**2) / 2) / math.sqrt(2 * math.pi) - gaps * ndtr(-gaps)
    total = (critique.occupancy * (rivals.errors * loss).max(axis=1)).sum()
    return float(min(total, critique.scale) / critique.scale)


@dataclass
class Pace:
    """What was known after the last iteration, and when there was last anything new."""

    steps: int = 0
    cells: int = 0
    pairs: int = 0
    untried: int = 0
    rewarded: bool = False
    last_discovery: int = 0
    last_doubt: int = 0

    def observe(self, particles: GrowingSet, regret: float) -> None:
        self.steps, available = particles.engine.steps, particles.available
        self.last_discovery = self.steps if particles.cells > self.cells else self.last_discovery
        self.last_doubt = self.steps if regret > SMALL_REGRET else self.last_doubt
        self.cells, self.pairs = particles.cells, int(available.sum())
        self.untried = int((available & (particles.visits == 0)).sum())
        outcomes = particles.experience.outcomes
        self.rewarded = bool(outcomes["reward"].any() or outcomes["reward_spread"].any())

    def batch(self, task: Task) -> int:
        """A tenth of the steps so far, so that planning stays cheap; more while nothing changes."""
        engine, budget = task.engine, task.steps
        if budget is None:
            stop = self.settled() or self.cells > MOST_CELLS
            budget = 0 if stop else MOST_STEPS[engine.compiled]
        calm = self.steps - max(self.last_discovery, self.last_doubt) if self.rewarded else 0
        backlog = min(self.untried, self.steps // 4)
        wanted = max(self.steps // 10, calm // 2, backlog, SMALLEST_BATCH)
        return min(wanted, max(LARGEST_BATCH[engine.compiled], self.pairs), budget - engine.steps)

    def settled(self) -> bool:
        """No new cell in the last three quarters of the run, and no doubt in its last half."""
        each = STEPS_A_PAIR if self.rewarded else STEPS_A_PAIR_UNREWARDED
        least = LEAST_STEPS, each * self.pairs, 4 * self.last_discovery, 2 * self.last_doubt
        return self.steps >= max(least) and not self.untried

    def notes(self) -> list[str]:
        notes = [] if self.rewarded else [NO_REWARD]
        if self.untried or self.last_discovery > 0.8 * self.steps:
            notes.append(
                f"The frontier was still growing when the run ended (cells seen: {self.cells:,}). "
                "What lies beyond it may change the best policy."
            )
        return notes
