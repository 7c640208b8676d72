"""Exact answers for finite models, by sparse subtraction-free elimination."""

from fvac.markov.evaluation import Evaluation, evaluate, mean_time_to
from fvac.markov.model import Model
from fvac.markov.optimization import Optimum, optimize

__all__ = ["Evaluation", "Model", "Optimum", "evaluate", "mean_time_to", "optimize"]
