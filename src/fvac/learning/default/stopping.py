"""When a run without a budget stops, and what any run's result should come with."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fvac.learning.default.critic import Critique

LEAST_STEPS = 10_000
MOST_STEPS, MOST_PYTHON_STEPS, MOST_CELLS = 10_000_000, 1_000_000, 100_000
STEPS_A_PAIR, STEPS_A_PAIR_UNREWARDED = 30, 1000
REGRET, UNCERTAINTY = 0.01, 0.05  # of the value's scale


def expected_regret(critique: Critique, error: np.ndarray, gaps: np.ndarray) -> float:
    """What the best rival in each cell is expected to add, as a share of the value's scale."""
    gaps = np.minimum(gaps, 30)
    loss = np.exp(-(gaps**2) / 2) / math.sqrt(2 * math.pi) - gaps * ndtr(-gaps)
    total = critique.occupancy @ (error * loss).max(axis=1)
    return float(total / critique.scale) if critique.scale else 0.0


@dataclass
class Watch:
    """The steps at which the run last found a cell, and last had doubts of its policy."""

    steps: int = 0
    cells: int = 0
    pairs: int = 0
    untried: int = 0
    rewarded: bool = False
    last_discovery: int = 0
    last_doubt: int = 0

    def observe(
        self, steps: int, available: np.ndarray, visits: np.ndarray, rewarded: bool, doubts: bool
    ) -> None:
        self.last_discovery = steps if len(visits) > self.cells else self.last_discovery
        self.last_doubt = steps if doubts else self.last_doubt
        self.steps, self.cells, self.rewarded = steps, len(visits), rewarded
        self.pairs = np.count_nonzero(available)
        self.untried = np.count_nonzero(available & (visits == 0))

    def settled(self) -> bool:
        """Nothing new in the last three quarters of the run, and no doubt in its last half."""
        each = STEPS_A_PAIR if self.rewarded else STEPS_A_PAIR_UNREWARDED
        least = LEAST_STEPS, each * self.pairs, 4 * self.last_discovery, 2 * self.last_doubt
        return self.steps >= max(least) and not self.untried

    def notes(self) -> list[str]:
        notes = []
        if not self.rewarded:
            notes.append(
                "No reward was ever seen, so the policy is arbitrary. More steps may find one."
            )
        if self.untried or self.last_discovery > 0.8 * self.steps:
            notes.append(
                f"The frontier was still growing when the run ended, with {self.cells:,} cells "
                "seen. What lies beyond them may change the best policy."
            )
        return notes
