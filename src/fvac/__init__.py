"""Policies and tiny probabilities for simulators whose important states are rare."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fvac.copying.check import Check as Check
    from fvac.copying.gym.environment import Environment as Environment
    from fvac.errors import FvacError as FvacError
    from fvac.estimation.estimate import estimate as estimate
    from fvac.estimation.result import Estimate as Estimate
    from fvac.experiments.compare import compare as compare
    from fvac.experiments.comparison import Comparison as Comparison
    from fvac.experiments.evaluate import evaluate as evaluate
    from fvac.learning.train import train as train
    from fvac.learning.training import Training as Training
    from fvac.models.events import above as above
    from fvac.models.events import below as below
    from fvac.models.job_classes import JobClasses as JobClasses
    from fvac.models.matrices import TabularMDP as TabularMDP
    from fvac.models.problem import Problem as Problem
    from fvac.models.rates import RateModel as RateModel
    from fvac.models.rates import transition as transition
    from fvac.models.simulator import Simulator as Simulator
    from fvac.models.step import outcome as outcome
    from fvac.policies.loading import load_policy as load_policy
    from fvac.policies.policy import Policy as Policy
    from fvac.problems.catalog import problem as problem
    from fvac.problems.solve import Solution as Solution
    from fvac.problems.solve import solve as solve
    from fvac.runs.checking import check as check

# Names load on first use, so that `fvac --help` does not wait for Numba.
_HOMES = {
    "Check": "copying.check",
    "Comparison": "experiments.comparison",
    "Environment": "copying.gym.environment",
    "Estimate": "estimation.result",
    "FvacError": "errors",
    "JobClasses": "models.job_classes",
    "Policy": "policies.policy",
    "Problem": "models.problem",
    "RateModel": "models.rates",
    "Simulator": "models.simulator",
    "Solution": "problems.solve",
    "TabularMDP": "models.matrices",
    "Training": "learning.training",
    "above": "models.events",
    "below": "models.events",
    "check": "runs.checking",
    "compare": "experiments.compare",
    "estimate": "estimation.estimate",
    "evaluate": "experiments.evaluate",
    "load_policy": "policies.loading",
    "outcome": "models.step",
    "problem": "problems.catalog",
    "solve": "problems.solve",
    "train": "learning.train",
    "transition": "models.rates",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fvac' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fvac.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
