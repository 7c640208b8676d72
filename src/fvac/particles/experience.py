"""Every transition so far, summed by the cell that it left, its action and where it led."""

import math
from typing import NamedTuple

import numpy as np

from fvac.arrays import grown
from fvac.jit import inline

END = -1  # the target of a step that ends its episode
NOWHERE, ONE_WAY, MANY_WAYS = range(3)  # where an action in a cell has been seen to lead

# A spread is the root of the summed squared deviations; the squares themselves could overflow.
_MEANS = "count", "reward", "reward_spread", "time", "time_spread"
OUTCOME = np.dtype([("target", np.int32), ("next", np.int32), *((name, float) for name in _MEANS)])


class Experience(NamedTuple):
    """A *pair* is a cell and an action. Its outcomes are a linked list, which 0 ends."""

    visits: np.ndarray  # (cells, actions): the steps taken
    heads: np.ndarray  # (cells, actions): the latest outcome
    kinds: np.ndarray  # (cells, actions): NOWHERE, ONE_WAY or MANY_WAYS
    starts: np.ndarray  # (cells,): the resets that led there
    parents: np.ndarray  # (cells,): whether a step from there has discovered a cell
    outcomes: np.ndarray  # of OUTCOME
    size: np.ndarray  # one item: the outcomes in use, with the unused first
    # By action and kind, over the steps that repeat a pair after n visits:
    exposure: np.ndarray  # the sum of 1 / n²
    surprises: np.ndarray  # how many found a new cell, and how many a new way to a known one

    def with_room(self, cells: int) -> "Experience":
        """The same, with room for more than `cells` cells and for another outcome."""
        more = 2 * cells - len(self.starts) if cells >= len(self.starts) else 0
        names = ("visits", "heads", "kinds", "starts", "parents") if more else ()
        larger = {name: grown(getattr(self, name), more) for name in names}
        if self.size[0] == len(self.outcomes):
            larger["outcomes"] = grown(self.outcomes, len(self.outcomes))
        return self._replace(**larger) if larger else self


def no_experience(actions: int, room: int = 64) -> Experience:
    return Experience(
        visits=np.zeros((room, actions)),
        heads=np.zeros((room, actions), np.int32),
        kinds=np.zeros((room, actions), np.int8),
        starts=np.zeros(room),
        parents=np.zeros(room, bool),
        outcomes=np.zeros(16 * room, OUTCOME),
        size=np.ones(1, np.int64),
        exposure=np.zeros((actions, 3)),
        surprises=np.zeros((2, actions, 3)),
    )


@inline
def record(
    seen: Experience, cell: int, action: int, target: int, reward: float, time: float, novel: bool
) -> None:
    """Add a step, which is `novel` if it discovered its target. There must be room."""
    visits, kind, number = seen.visits[cell, action], seen.kinds[cell, action], 0
    number += seen.heads[cell, action]
    while number and seen.outcomes[number].target != target:
        number = seen.outcomes[number].next
    if visits:
        seen.exposure[action, kind] += 1 / (visits * visits)
    if not number:
        number = seen.size[0]
        seen.size[0] += 1
        seen.outcomes[number].target, seen.outcomes[number].next = target, seen.heads[cell, action]
        seen.heads[cell, action] = number
        seen.kinds[cell, action] = MANY_WAYS if visits else NOWHERE if target == cell else ONE_WAY
        seen.surprises[0 if novel else 1, action, kind] += visits > 0 and target != cell
    seen.visits[cell, action] += 1
    seen.parents[cell] |= novel
    outcome = seen.outcomes[number]
    outcome.count += 1
    outcome.reward, outcome.reward_spread = _update(
        outcome.reward, outcome.reward_spread, outcome.count, reward
    )
    outcome.time, outcome.time_spread = _update(
        outcome.time, outcome.time_spread, outcome.count, time
    )


@inline
def _update(mean: float, spread: float, count: float, sample: float) -> tuple[float, float]:
    """Welford's update, for the sample with this count."""
    if sample == mean:
        return mean, spread
    deviation = sample - mean
    return mean + deviation / count, math.hypot(spread, deviation * math.sqrt(1 - 1 / count))
