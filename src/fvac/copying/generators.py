"""The generators that a Python simulator may draw from, besides the one that it is given.

They have three interfaces: that of `random`, NumPy's legacy one, and NumPy's bit generators.
"""

import gc
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from fvac.models.problem import AnyGenerator

GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
GLOBALS = (random, np.random)  # these modules have the methods of their hidden generators

Position: TypeAlias = Any  # each interface has its own form


def is_generator(kind: type) -> bool:
    return issubclass(kind, GENERATORS) and not issubclass(kind, random.SystemRandom)


def generators_among(values: Collection[Any]) -> list[AnyGenerator]:
    """Each type is tested once, since there are far fewer types than values."""
    kinds = {kind for kind in set(map(type, values)) if is_generator(kind)}
    return [value for value in values if type(value) in kinds]


def every_generator() -> list[AnyGenerator]:
    """All that exist in this process. The search takes a few hundredths of a second."""
    return generators_among(gc.get_objects())


def position(generator: AnyGenerator) -> Position:
    """Where a generator is in its stream."""
    if hasattr(generator, "getstate"):
        return generator.getstate()
    if hasattr(generator, "get_state"):
        return generator.get_state(legacy=False)
    return _bit_generator(generator).state


def move(generator: AnyGenerator, place: Position) -> None:
    if hasattr(generator, "setstate"):
        generator.setstate(place)
    elif hasattr(generator, "set_state"):
        generator.set_state(place)
    else:
        _bit_generator(generator).state = place


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.bit_generator.random_raw())


def legacy_seed(seed: int) -> tuple[int, int]:
    """NumPy's legacy interface takes 64 bits only as two words."""
    return divmod(seed, 2**32)


def reseed(generators: Iterable[AnyGenerator], rng: np.random.Generator) -> None:
    """Start a new stream in each generator, in place, with seeds drawn from `rng`."""
    for generator in generators:
        seed = draw_seed(rng)
        if isinstance(generator, (np.random.Generator, np.random.BitGenerator)):
            bits = _bit_generator(generator)
            bits.state = type(bits)(seed).state
        elif hasattr(generator, "setstate"):
            generator.seed(seed)
        else:
            _reseed_legacy(generator, seed)


@contextmanager
def seeded(generators: Sequence[AnyGenerator], seed: int) -> Iterator[None]:
    """Seed the generators, and afterwards put them back where they were."""
    places = [position(generator) for generator in generators]
    reseed(generators, np.random.default_rng(seed))
    try:
        yield
    finally:
        for generator, place in zip(generators, places, strict=True):
            move(generator, place)


def _reseed_legacy(generator: np.random.RandomState | ModuleType, seed: int) -> None:
    try:
        generator.seed(legacy_seed(seed))
    except TypeError:  # only the default bit generator can be seeded that way
        kind = getattr(np.random, position(generator)["bit_generator"])
        move(generator, position(np.random.RandomState(kind(seed))))


def _bit_generator(
    generator: np.random.Generator | np.random.BitGenerator,
) -> np.random.BitGenerator:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator
    return generator
