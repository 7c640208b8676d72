"""Policies and tiny probabilities for simulators whose important states are rare."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fvac.checking.check import check as check
    from fvac.errors import FvacError as FvacError
    from fvac.estimation.estimate import estimate as estimate
    from fvac.experiments.compare import compare as compare
    from fvac.experiments.evaluate import evaluate as evaluate
    from fvac.learning.train import train as train
    from fvac.policies.policy import Policy as Policy
    from fvac.policies.storage import load_policy as load_policy
    from fvac.problems.catalog import problem as problem
    from fvac.problems.solve import solve as solve
    from fvac.simulators.classes import JobClasses as JobClasses
    from fvac.simulators.contract import outcome as outcome
    from fvac.simulators.function import Simulator as Simulator
    from fvac.simulators.gym.environment import Environment as Environment
    from fvac.simulators.rates import RateModel as RateModel
    from fvac.simulators.rates import transition as transition
    from fvac.simulators.table import TabularMDP as TabularMDP

# Names load on first use, so that `fvac --help` does not wait for Numba.
_HOMES = {
    "Environment": "simulators.gym.environment",
    "FvacError": "errors",
    "JobClasses": "simulators.classes",
    "Policy": "policies.policy",
    "RateModel": "simulators.rates",
    "Simulator": "simulators.function",
    "TabularMDP": "simulators.table",
    "compare": "experiments.compare",
    "estimate": "estimation.estimate",
    "evaluate": "experiments.evaluate",
    "check": "checking.check",
    "load_policy": "policies.storage",
    "outcome": "simulators.contract",
    "problem": "problems.catalog",
    "solve": "problems.solve",
    "train": "learning.train",
    "transition": "simulators.rates",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fvac' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fvac.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
