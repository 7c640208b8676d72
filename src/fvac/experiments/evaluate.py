"""`fvac.evaluate`: a policy's value from fresh samples."""

import copy
from typing import Any

from fvac.estimation.estimate import estimate
from fvac.estimation.estimation import Estimate
from fvac.problems import catalog


def evaluate(
    problem: Any,
    policy: Any,
    steps: float | None = None,
    seed: int = 0,
    *,
    objective: str | None = None,
    discount: float | None = None,
    **options: Any,
) -> Estimate:
    """What `train` maximises, for this policy, with a 95% interval, even if the reward is rare.

    `objective` and `discount` are as in `train`; the other arguments are those of `estimate`.
    """
    problem = catalog.problem(problem)
    objective, discount = problem.aim(objective, discount)
    if objective == "discounted":
        problem = copy.copy(problem)
        problem.survival = discount
    quantity = "reward" if objective == "average" else "return"
    return estimate(problem, steps, seed, policy=policy, quantity=quantity, **options)
