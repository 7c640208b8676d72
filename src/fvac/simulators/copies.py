"""Deep copies of states and observations."""

import copy
from typing import Any

import numpy as np

from fvac.errors import FvacError
from fvac.simulators.randomness import is_generator, reseed

ATOMS = frozenset({int, float, bool, str, type(None), np.int64, np.float64})
HELP = "See 'Models that cannot be copied' in docs/copying.md, and examples/simpy_port.py."


def duplicate(value: Any, rng: np.random.Generator | None = None) -> Any:
    """A deep copy. It shares `rng`, and any other generator in it gets a new seed from `rng`."""
    kind = type(value)
    if kind in ATOMS or (isinstance(value, tuple) and ATOMS.issuperset(map(type, value))):
        return value
    if kind is list and ATOMS.issuperset(map(type, value)):
        return value.copy()
    if kind is dict and ATOMS.issuperset(map(type, value.values())):
        return value.copy()
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy()
    made: dict[int, Any] = {id(rng): rng}
    try:
        result = copy.deepcopy(value, made)
    except (TypeError, copy.Error) as error:
        raise FvacError(
            f"Particles need copies of the state, but this {kind.__name__} cannot be copied: "
            f"{error}. {HELP}"
        ) from error
    if rng is not None:
        kinds = set(filter(is_generator, set(map(type, made.values()))))
        reseed([v for v in made.values() if type(v) in kinds and v is not rng], rng)
    return result
