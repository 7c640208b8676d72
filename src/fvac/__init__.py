"""Policies and tiny probabilities for simulators whose important states are rare."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fvac.copying.check import check as check
    from fvac.copying.gym.environment import Environment as Environment
    from fvac.errors import FvacError as FvacError
    from fvac.estimation.estimate import estimate as estimate
    from fvac.experiments.compare import compare as compare
    from fvac.experiments.evaluate import evaluate as evaluate
    from fvac.learning.train import train as train
    from fvac.models.job_classes import JobClasses as JobClasses
    from fvac.models.matrices import TabularMDP as TabularMDP
    from fvac.models.problem import outcome as outcome
    from fvac.models.rates import RateModel as RateModel
    from fvac.models.rates import transition as transition
    from fvac.models.simulator import Simulator as Simulator
    from fvac.policies.loading import load_policy as load_policy
    from fvac.policies.policy import Policy as Policy
    from fvac.problems.catalog import problem as problem
    from fvac.problems.solve import solve as solve

# Names load on first use, so that `fvac --help` does not wait for Numba.
_HOMES = {
    "Environment": "copying.gym.environment",
    "FvacError": "errors",
    "JobClasses": "models.job_classes",
    "Policy": "policies.policy",
    "RateModel": "models.rates",
    "Simulator": "models.simulator",
    "TabularMDP": "models.matrices",
    "compare": "experiments.compare",
    "estimate": "estimation.estimate",
    "evaluate": "experiments.evaluate",
    "check": "copying.check",
    "load_policy": "policies.loading",
    "outcome": "models.problem",
    "problem": "problems.catalog",
    "solve": "problems.solve",
    "train": "learning.train",
    "transition": "models.rates",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fvac' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fvac.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
