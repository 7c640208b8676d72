"""Steered draws: a script gives the uniform numbers behind the first few draws of a step.

A scripted draw is the inverse distribution function of its uniform. NumPy's sampler runs for every
draw, and a script replaces its result, so unscripted draws are NumPy's own.
"""

from fvac.draws.compiled import STEERABLE
from fvac.draws.cursor import is_scripted
from fvac.draws.generator import SteerableGenerator
from fvac.draws.given import FLOOR, floored, select, weigh_selection
from fvac.draws.tails import tail_of, uniform_of

__all__ = [
    "FLOOR",
    "STEERABLE",
    "SteerableGenerator",
    "floored",
    "is_scripted",
    "select",
    "tail_of",
    "uniform_of",
    "weigh_selection",
]
