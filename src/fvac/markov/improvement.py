"""The improvement step of policy iteration, carried backward from state to state."""

import numpy as np
from scipy.sparse import csr_array

from fvac.jit import hot, inline
from fvac.markov.chains import LARGEST, SMALLEST, TOLERANCE, Sum
from fvac.markov.process import Graph, Process

SWEEPS = 8  # updates per state in one improvement step


class Improver:
    """Compares actions by given values: gains if no rewards come with them, otherwise a bias."""

    def __init__(self, process: Process) -> None:
        self.moves = process.moves
        states, actions = process.allowed.shape
        indptr, indices, data = process.moves
        rows = data[: indptr[-1]], indices[: indptr[-1]], indptr[::actions]  # all actions together
        sources = csr_array(rows, shape=(states, states)).tocsc()
        sources.sum_duplicates()
        self._sources = sources.indptr.astype(int), sources.indices.astype(int)
        self._nothing = Sum(np.zeros((states, actions)), np.zeros((states, actions)))

    def advantages(self, values: Sum, rewards: Sum | None = None) -> Sum:
        """For each state and action, the reward plus the mean change of `values` in one step."""
        result = Sum(*(terms.copy() for terms in rewards or self._nothing))
        _advantages(self.moves, values, gains=rewards is None, result=result)
        return result

    def improve(
        self,
        actions: np.ndarray,
        allowed: np.ndarray,
        order: np.ndarray,
        values: Sum,
        rewards: Sum | None = None,
    ) -> np.ndarray:
        """Better actions by the `values` of `actions`: gains, or with `rewards` their bias.

        A state that improves raises its value at once, and the states that lead to it look again.
        Values only rise, so the result is no worse than one step of plain policy iteration, which
        would need as many steps as a maze is long.
        """
        actions = actions.copy()
        _improve(
            self.moves,
            *self._sources,
            values=Sum(values.values.copy(), values.scales.copy()),
            rewards=rewards or self._nothing,
            gains=rewards is None,
            allowed=allowed,
            actions=actions,
            queue=order.copy(),
            queued=np.ones(len(order), bool),
        )
        return actions


@inline
def _change(moves: Graph, values: Sum, gains: bool, state: int, row: int) -> tuple[float, float]:
    """The mean change of the values in a step, and its scale.

    Two gains that agree to rounding add only their difference to the error: their full size would
    hide a rare move to another class.
    """
    change = scale = 0.0
    for edge in range(moves.indptr[row], moves.indptr[row + 1]):
        target = moves.indices[edge]
        difference = values.values[target] - values.values[state]
        size = values.scales[target] + values.scales[state]
        if gains:
            size = min(size, 2 * abs(difference) / TOLERANCE)
        change += moves.data[edge] * difference
        scale += moves.data[edge] * size
    return change, scale


@hot
def _advantages(moves: Graph, values: Sum, gains: bool, result: Sum) -> None:
    states, actions = result.values.shape
    for state in range(states):
        for action in range(actions):
            change, scale = _change(moves, values, gains, state, state * actions + action)
            result.values[state, action] += change
            result.scales[state, action] += scale


@hot
def _improve(
    moves: Graph,
    source_indptr: np.ndarray,
    sources: np.ndarray,
    values: Sum,
    rewards: Sum,
    gains: bool,
    allowed: np.ndarray,
    actions: np.ndarray,
    queue: np.ndarray,
    queued: np.ndarray,
) -> None:
    states, width = allowed.shape
    head, tail = 0, states
    while head < min(tail, SWEEPS * states):
        state = queue[head % states]
        head += 1
        queued[state] = False
        best, choice = SMALLEST, -1
        for action in range(width):
            if allowed[state, action]:
                change, scale = _change(moves, values, gains, state, state * width + action)
                change += rewards.values[state, action]
                margin = change - TOLERANCE * (scale + rewards.scales[state, action])
                if margin > best:
                    best, choice = margin, action
        if choice < 0:
            continue
        actions[state] = choice
        row = state * width + choice
        value = rewards.values[state, choice]
        scale = rewards.scales[state, choice]
        outflow = 0.0
        for edge in range(moves.indptr[row], moves.indptr[row + 1]):
            outflow += moves.data[edge]
            value += moves.data[edge] * values.values[moves.indices[edge]]
            scale += moves.data[edge] * values.scales[moves.indices[edge]]
        if outflow == 0:
            value += values.values[state]
            scale += values.scales[state]
            outflow = 1.0
        values.values[state] = max(min(value / outflow, LARGEST), -LARGEST)
        values.scales[state] = min(scale / outflow, LARGEST)
        for source in sources[source_indptr[state] : source_indptr[state + 1]]:
            if not queued[source]:
                queue[tail % states] = source
                queued[source] = True
                tail += 1
