"""What an estimator has measured so far, and the five numbers that say whether to trust it."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Diagnostics:
    """A default stands for a doubt that the method does not raise."""

    bias: float = 0.0  # a bound on what was left out, as a share of the value
    freedom: float = math.inf  # the degrees of freedom of the standard error
    drift: float = 0.0  # how far the parts of the run disagree, in standard errors
    relaxations: float = math.inf  # how many times each chain had the time to forget its past
    settling: float = math.inf  # the steps so far, over those after which no discovery is due


@dataclass(frozen=True)
class Measurement:
    """The ratio of a quantity's two sums. It is NaN if the second is 0."""

    ratio: float = math.nan
    scale: float = 0.0  # the same ratio, if every numerator counted by its size
    error: float = math.nan  # the standard error
    one_sign: bool = True  # whether all numerators have it
    met: bool = False  # whether any was not 0
    diagnostics: Diagnostics = Diagnostics()
    ruled_out: list[str] = field(default_factory=list)  # in sentences, as is the next
    not_ruled_out: list[str] = field(default_factory=list)


def rounding(ratio: float, scale: float) -> float:
    """What long sums may lose. If their terms are equal, they lose the same."""
    return 1e-9 * min(scale, abs(1 - ratio)) + 1e-14 * scale
