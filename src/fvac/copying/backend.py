"""What each way of copying states provides."""

from abc import ABC, abstractmethod

import numpy as np

from fvac.copying.generators import GLOBALS
from fvac.models.problem import AnyGenerator, Problem
from fvac.models.step import Step

COMPILED_ROWS = "compiled rows"  # the one copy method that can miss nothing


class Backend(ABC):
    """A simulator's states in integer slots, which step with draws from `rng`."""

    problem: Problem
    rng: np.random.Generator
    advice = "Keep all that changes in the state, or give the state a __deepcopy__ method."

    @abstractmethod
    def reset(self, slot: int) -> Step: ...

    @abstractmethod
    def advance(self, slot: int, action: int) -> Step: ...

    @abstractmethod
    def copy(self, source: int, target: int) -> None: ...

    @abstractmethod
    def save(self, slot: int) -> object:
        """The slot's state, which later steps leave alone, and which can be pickled."""

    @abstractmethod
    def load(self, slot: int, saved: object) -> None:
        """Take a saved state, perhaps from another backend. It may be loaded again."""

    # The rest serves the check.

    @property
    @abstractmethod
    def copy_method(self) -> str:
        """As the user is told."""

    @property
    def opaque(self) -> bool:
        """Whether a state could hide a generator, or a part that copies miss."""
        return self.copy_method != COMPILED_ROWS

    def generators(self, slot: int) -> list[AnyGenerator]:
        """The random generators in the slot's state, other than `rng`."""
        return []

    def other_generators(self) -> list[AnyGenerator]:
        """Those outside the state that the simulator might draw from."""
        return list(GLOBALS) if self.opaque else []

    def changed_constants(self) -> list[str]:
        """The fields that copies skip as constant, but that have changed."""
        return []

    def copy_more(self) -> bool:
        """Switch to a slower and more thorough way to copy, if there is one."""
        return False

    def notes(self) -> list[str]:
        """How copies could be made faster."""
        return []


class Adapter(Problem, ABC):
    """A problem from another library, which brings its own backend."""

    @abstractmethod
    def backend(self, rng: np.random.Generator, *, learning: bool) -> Backend:
        """For a learner, a copy starts any time limit afresh."""
