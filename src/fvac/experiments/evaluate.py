"""`fvac.evaluate`: a policy's value from fresh samples."""

from typing import Any

from fvac.estimation.estimate import estimate
from fvac.estimation.result import Estimate
from fvac.models.problem import chosen_objective
from fvac.models.quantities import value_under
from fvac.policies.policy import PolicyLike
from fvac.problems import catalog


def evaluate(
    problem: catalog.ProblemLike,
    policy: PolicyLike,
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
    model = catalog.problem(problem)
    quantity = value_under(chosen_objective(model, objective, discount))
    return estimate(model, steps, seed, policy=policy, quantity=quantity, **options)
