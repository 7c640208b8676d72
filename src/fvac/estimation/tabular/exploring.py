"""Best-first search of the states: next is the one with the most flux into the unexplored."""

import heapq

import numpy as np

from fvac.estimation.tabular.probing import Witnesses, find_outcomes
from fvac.estimation.tabular.sampling import lay_out_boxes, sample
from fvac.estimation.tabular.table import AXES, REPLICATES, Table, has_room, is_halted
from fvac.jit import kernel

_COARSE, _FINE = 1e-3, 1e-9  # the resolutions of a state's first two probings; the third has none


@kernel
def explore(
    table: Table, witnesses: Witnesses, queued: np.ndarray, least_flux: float, pause: int
) -> bool:
    """Probe and sample states until the engine's steps pass `pause`. False if it lacks room.

    A state passes its flux on to the new states that it leads to. That is only a guess at theirs,
    until the chain is solved again.
    """
    states, machine, point = table.states, table.particles.machine, np.zeros(AXES)
    queue = [(-states[node].flux * states[node].unexplored, node) for node in queued]
    heapq.heapify(queue)
    while queue and machine.steps[0] < pause and -queue[0][0] > least_flux:
        if not has_room(table):
            return False
        key, node = heapq.heappop(queue)
        state = states[node]
        if -key != state.flux * state.unexplored:  # it has been queued again since
            continue
        is_new = state.generation == 0
        axes = find_outcomes(table, witnesses, node, _next_resolution(state.resolution))
        most_trials = REPLICATES * 2 * witnesses.size[0] + 64
        if is_halted(table) or machine.steps[0] + most_trials > table.progress[0].limit:
            break
        sample(table, node, lay_out_boxes(table, witnesses, node, axes), point)
        if state.resolution > 0:
            heapq.heappush(queue, (-state.flux * state.unexplored, node))
        for box in table.boxes[state.first_box : state.first_box + state.boxes * is_new]:
            if box.target >= 0 and states[box.target].generation == 0:
                states[box.target].flux += state.flux * box.mass
                heapq.heappush(queue, (-states[box.target].flux, box.target))
    return True


@kernel
def sample_all(table: Table, nodes: np.ndarray, cycles: np.ndarray) -> bool:
    """Bring each node up to its cycles, as far as the steps go. False if it lacks room."""
    point = np.zeros(AXES)
    for index, node in enumerate(nodes):
        sample(table, node, cycles[index], point)
        if not has_room(table):
            return False
    return True


@kernel
def _next_resolution(last: float) -> float:
    return _COARSE if last > _COARSE else _FINE if last > _FINE else 0.0
