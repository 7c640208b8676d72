"""Where steps have been taken, and how often they found something new."""

from typing import NamedTuple

import numpy as np

from fvac.arrays import grown
from fvac.jit import inline

NOWHERE, ONE_WAY, MANY_WAYS = range(3)  # where an action in a cell has been seen to lead
_KINDS = 3


class Discovery(NamedTuple):
    """The first four have a row for each cell, and some to spare."""

    visits: np.ndarray  # by action: the steps taken
    kinds: np.ndarray  # by action: NOWHERE, ONE_WAY or MANY_WAYS
    starts: np.ndarray  # the weight of the resets that led there
    has_led_on: np.ndarray  # whether a step from there has found a cell
    # By action and kind, over the steps that repeat a pair after n visits:
    exposure: np.ndarray  # the sum of 1 / n²
    new_cells: np.ndarray  # how many found a cell,
    new_ways: np.ndarray  # and how many a new way to a known one

    def with_more_rows(self, more: int) -> "Discovery":
        names = "visits", "kinds", "starts", "has_led_on"
        return self._replace(**{name: grown(getattr(self, name), more) for name in names})


def no_discovery(actions: int) -> Discovery:
    return Discovery(
        visits=np.zeros((0, actions)),
        kinds=np.zeros((0, actions), np.int8),
        starts=np.zeros(0),
        has_led_on=np.zeros(0, np.bool_),
        exposure=np.zeros((actions, _KINDS)),
        new_cells=np.zeros((actions, _KINDS)),
        new_ways=np.zeros((actions, _KINDS)),
    )


@inline
def note_step(
    discovery: Discovery, cell: int, action: int, target: int, new_outcome: bool, new_cell: bool
) -> None:
    visits, kind = discovery.visits[cell, action], discovery.kinds[cell, action]
    discovery.visits[cell, action] += 1
    if new_cell:
        discovery.has_led_on[cell] = True
    if not visits:
        discovery.kinds[cell, action] = NOWHERE if target == cell else ONE_WAY
        return
    discovery.exposure[action, kind] += 1 / (visits * visits)
    if new_outcome:
        discovery.kinds[cell, action] = MANY_WAYS
        if target != cell:
            found = discovery.new_cells if new_cell else discovery.new_ways
            found[action, kind] += 1
