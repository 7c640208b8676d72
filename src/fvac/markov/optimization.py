"""The optimal policy of a model."""

from dataclasses import dataclass

import numpy as np

from fvac.errors import FvacError
from fvac.markov.improvement import Improver
from fvac.markov.iteration import Solution, analyse, as_mask, iterate
from fvac.markov.model import Model
from fvac.markov.objective import AVERAGE, EPISODIC, Objective
from fvac.markov.process import Process, endless

ACCURACY = 1e-9  # the relative change in a return that counts as a change


@dataclass(frozen=True)
class Optimum:
    actions: np.ndarray  # (S,): optimal from every state
    value: float  # from the start


def optimize(
    model: Model,
    objective: Objective = AVERAGE,
    initial: np.ndarray | None = None,
) -> Optimum:
    """Find the best deterministic policy, starting from the `initial` actions if given.

    The objectives are those of `evaluate`. Of the policies with the best undiscounted return, the
    one that ends in the fewest steps is chosen. Two actions tie when their values agree to 13
    digits, counted from the bottom of the well that they lie in.
    """
    process = endless(model, objective)
    improver = Improver(process)
    solution = iterate(process, improver, _first_actions(process, initial))
    if not objective.is_average:
        some_steps_take_no_time = not np.all(model.durations, where=process.allowed[:-1])
        if objective.discount == 1 or some_steps_take_no_time:  # a loop may go undiscounted
            solution = _prefer_loops(process, improver, solution)
            solution = _end_early(process, improver, solution)
    actions, analysis, _ = solution
    value = analysis.start_value(objective, np.append(model.start, 0.0))
    return Optimum(actions[:-1], value)


def _first_actions(process: Process, initial: np.ndarray | None) -> np.ndarray:
    """The `initial` actions where they are allowed, and elsewhere those that pay most at once."""
    actions = np.where(process.allowed, process.rewards, -np.inf).argmax(axis=1)
    if initial is None:
        return actions
    if np.shape(initial) != actions[:-1].shape:
        raise FvacError(f"Expected {len(actions) - 1} initial actions, not {np.shape(initial)}.")
    chosen = process.allowed & as_mask(process, np.append(initial, 0))
    return np.where(chosen.any(axis=1), chosen.argmax(axis=1), actions)


def _prefer_loops(process: Process, improver: Improver, solution: Solution) -> Solution:
    """Go round a free loop for ever, where that is better than paying to end.

    Each step of such a loop ties with ending, so policy iteration misses it. It is a class of tied
    actions in which the mean return is negative: a class with a positive gain, if the reward is
    minus the return.
    """
    while True:
        actions, analysis, _ = solution
        finite = analysis.gains.signs() == 0
        debts = np.where(finite & (analysis.bias.signs() != 0), -analysis.bias.values, 0.0)
        ties = _ties(process, solution)
        if not (ties[debts > 0].any() and ties.sum() > len(actions)):
            return solution
        rewards = np.broadcast_to(debts[:, None], ties.shape).copy()
        found = iterate(process._replace(rewards=rewards, allowed=ties), improver, actions)
        loops = found.analysis.recurrent(found.analysis.class_gains.signs() > 0)
        if not loops.any():
            return solution
        better = iterate(process, improver, np.where(loops, found.actions, actions))
        if not _exceeds(better, solution) or _exceeds(solution, better):
            return solution
        solution = better


def _end_early(process: Process, improver: Improver, solution: Solution) -> Solution:
    """Among tied actions, end as surely and then as soon as possible.

    Each step costs 1, or half of that in the solution's own loops: any other loop might put off a
    reward for ever.
    """
    ties = _ties(process, solution)
    if ties.sum() == len(ties):
        return solution
    looping = as_mask(process, solution.actions) & solution.analysis.recurrent()[:, None]
    costs = np.where(looping, 0.5, 1.0)
    costs[-1] = 0
    step_costs = process._replace(rewards=-costs, allowed=ties)
    actions = iterate(step_costs, improver, solution.actions).actions
    if np.array_equal(actions, solution.actions):
        return solution
    sooner = Solution(actions, analyse(process, actions), solution.advantages)
    return solution if _exceeds(solution, sooner) else sooner


def _ties(process: Process, solution: Solution) -> np.ndarray:
    """The solution's actions, and those as good where the return is finite."""
    finite = solution.analysis.gains.signs() == 0
    return as_mask(process, solution.actions) | (solution.advantages == 0) & finite[:, None]


def _exceeds(first: Solution, second: Solution) -> bool:
    """Whether the first solution has a higher return than the second from some state."""
    margin = ACCURACY * np.minimum(first.analysis.bias.scales, second.analysis.bias.scales)
    higher = first.analysis.values(EPISODIC) > second.analysis.values(EPISODIC) + margin
    return bool(higher.any())
