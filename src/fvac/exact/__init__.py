"""Exact answers for finite models, by sparse subtraction-free elimination."""

from fvac.exact.evaluation import Evaluation, evaluate, mean_time_to
from fvac.exact.model import Model
from fvac.exact.optimization import Optimum, optimize
from fvac.exact.process import OBJECTIVES

__all__ = ["OBJECTIVES", "Evaluation", "Model", "Optimum", "evaluate", "mean_time_to", "optimize"]
