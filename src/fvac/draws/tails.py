"""A uniform number u as a signed tail probability t, so that both tails keep their digits.

If t > 0 then u = t, and if t < 0 then u = 1 + t. So -t stands for 1 - u.
"""

from fvac.jit import inline

LEAST_TAIL = 1e-30


@inline
def tail_of(uniform: float) -> float:
    """It is never 0, which would belong to neither tail."""
    if uniform <= 0.5:
        return max(uniform, LEAST_TAIL)
    return min(uniform - 1, -LEAST_TAIL)


@inline
def uniform_of(tail: float) -> float:
    """Far in the upper tail, this rounds to 1."""
    return tail if tail > 0 else 1 + tail
