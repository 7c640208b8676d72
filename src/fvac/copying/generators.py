"""The generators that a Python simulator may draw from, besides the one that it is given."""

import gc
import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
GLOBALS = (random, np.random)  # these modules have the methods of their hidden generators


def is_generator(kind: type) -> bool:
    return issubclass(kind, GENERATORS) and not issubclass(kind, random.SystemRandom)


def every_generator() -> list[Any]:
    """All that exist in this process. The search takes a few hundredths of a second."""
    everything = gc.get_objects()
    kinds = set(filter(is_generator, set(map(type, everything))))
    return [value for value in everything if type(value) in kinds]


def position(generator: Any) -> Any:
    """Where a generator is in its stream."""
    if hasattr(generator, "getstate"):
        return generator.getstate()
    if hasattr(generator, "get_state"):
        return generator.get_state(legacy=False)
    return getattr(generator, "bit_generator", generator).state


def move(generator: Any, place: Any) -> None:
    if hasattr(generator, "setstate"):
        generator.setstate(place)
    elif hasattr(generator, "set_state"):
        generator.set_state(place)
    else:
        getattr(generator, "bit_generator", generator).state = place


def reseed(generators: Iterable[Any], rng: np.random.Generator) -> None:
    """Start a new stream in each generator, in place, with seeds drawn from `rng`."""
    for generator in generators:
        seed = int(rng.bit_generator.random_raw())
        if hasattr(generator, "setstate"):
            generator.seed(seed)
        elif hasattr(generator, "set_state"):
            try:
                generator.seed(divmod(seed, 2**32))
            except TypeError:  # only the default bit generator can be seeded that way
                bits = getattr(np.random, position(generator)["bit_generator"])(seed)
                move(generator, position(np.random.RandomState(bits)))
        else:
            bits = getattr(generator, "bit_generator", generator)
            bits.state = type(bits)(seed).state


@contextmanager
def seeded(generators: list[Any], seed: Any) -> Iterator[None]:
    """Seed the generators, and afterwards put them back where they were."""
    places = [position(generator) for generator in generators]
    reseed(generators, np.random.default_rng(seed))
    try:
        yield
    finally:
        for generator, place in zip(generators, places, strict=True):
            move(generator, place)
