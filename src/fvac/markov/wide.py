"""Numbers with the precision of a float and no limit to their range.

The chance of crossing a long queue against its drift is below 1e-308, and yet it decides how time
is shared between the two ends. A wide number is stored as `complex(mantissa, exponent)` and stands
for `mantissa * BASE**exponent`. Numbers between 1e-150 and 1e150 have exponent 0.
"""

import math

from fvac.jit import inline

BASE = 2.0**1000
HIGH = 2.0**500


@inline
def widen(mantissa: float, exponent: float) -> complex:
    while 0 < abs(mantissa) < 1 / HIGH:
        mantissa, exponent = mantissa * BASE, exponent - 1
    while HIGH < abs(mantissa) < math.inf:
        mantissa, exponent = mantissa / BASE, exponent + 1
    return complex(mantissa, exponent if mantissa else 0.0)


@inline
def narrow(number: complex) -> float:
    """The nearest float, which may be 0 or infinite."""
    value = number.real
    for _ in range(int(min(abs(number.imag), 3.0))):
        value = value * BASE if number.imag > 0 else value / BASE
    return value


@inline
def add(first: complex, second: complex) -> complex:
    gap = first.imag - second.imag
    if gap == 0:
        return widen(first.real + second.real, first.imag)
    if first.real == 0 or second.real == 0:
        return first + second
    if gap < 0:
        first, second = second, first
    return widen(first.real + second.real / BASE, first.imag) if abs(gap) == 1 else first


@inline
def multiply(first: complex, second: complex) -> complex:
    return widen(first.real * second.real, first.imag + second.imag)


@inline
def divide(first: complex, second: complex) -> complex:
    return widen(first.real / second.real, first.imag - second.imag)
