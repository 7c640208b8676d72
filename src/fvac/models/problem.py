"""What fvac asks of a simulator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numba.extending import register_jitable

from fvac.copying.generators import GLOBALS
from fvac.errors import FvacError, require_choice, require_probability
from fvac.markov.objective import OBJECTIVES

if TYPE_CHECKING:
    from fvac.engine.compiled import CompiledBackend
    from fvac.models.spaces import Spaces
    from fvac.models.tabulation import Tabulation

COMPILED = "compiled rows"  # the copy method of compiled simulators
BAD_REWARD = "The simulator gave a reward or tally that is NaN or infinite."
BAD_DURATION = "The simulator gave a duration that is negative, NaN or infinite."
_FLAGS = np.bool_, int, np.integer, type(None)
DISCOUNT = 0.99
RESET = -1  # the action that starts a new episode

# What the engine knows of a slot: its last step, and labels of the observation that it reached.
SLOT = np.dtype(
    [
        ("action", np.int64),
        ("reward", np.float64),
        ("duration", np.float64),
        ("tally", np.float64),
        ("terminated", np.bool_),
        ("truncated", np.bool_),
        ("event", np.uint8),
        ("cell", np.int64),
    ],
    align=True,
)


class Outcome(NamedTuple):
    state: Any
    reward: float
    duration: float
    done: bool
    tally: float


@register_jitable
def outcome(
    state: Any, reward: float = 0.0, duration: float = 1.0, done: bool = False, tally: float = 0.0
) -> Outcome:
    """What a step function returns.

    `done` ends the episode. `tally` counts something, such as arrivals, that the reward can be
    measured against instead of time.
    """
    return Outcome(state, reward * 1.0, duration * 1.0, bool(done), tally * 1.0)


def truth(flag: Any, observation: Any) -> bool:
    """What an event gave, as a boolean. Text or a list would pass for True whatever it held."""
    if isinstance(flag, _FLAGS) or (np.size(flag) == 1 and flag in (0, 1)):
        return bool(flag)
    raise FvacError(f"The event must give True or False, but gave {flag!r} for {observation!r}.")


# What a backend reports of a step or a reset: the observation, which nothing may change later,
# reward, duration, tally, terminated, truncated, and a mask of actions or None.
Step = tuple[Any, float, float, float, bool, bool, Any]


class Backend(Protocol):
    """Opaque states, held in integer slots."""

    def reset(self, slot: int) -> Step: ...

    def advance(self, slot: int, action: int) -> Step: ...

    def copy(self, source: int, target: int) -> None: ...

    def save(self, slot: int) -> Any:
        """The slot's state, which later steps leave alone, and which can be pickled."""

    def load(self, slot: int, state: Any) -> None:
        """Take a saved state, perhaps from another backend. It may be loaded again."""

    def generators(self, slot: int) -> list[Any]:
        """The random generators in the slot's state, other than the backend's own."""


class Problem(ABC):
    """A simulator whose state can be copied. Actions are numbered from 0."""

    name: str = "simulator"
    source: str = "problem"  # Python code that makes it, if that is known
    actions: int = 1
    states: int | None = None  # how many observations there are, if that is known
    objective: str = "average"
    event: Callable[[Any], bool] | None = None  # what `estimate` measures by default
    allowed: Callable[[Any], Any] | None = None  # observation -> mask of actions
    real_valued: bool = False  # whether observations hold real numbers, and so seldom repeat
    fully_observed: bool = False  # whether the observation is known to be the whole state
    survival: float = 1.0  # below 1, episodes end at random, which discounts their return
    time_limit: int | None = None  # the steps after which an episode is truncated
    spaces: "Spaces | None" = None  # the simulator's own actions, if it has other than numbers
    compiled: bool = False  # whether its backend is a `CompiledBackend`
    copy_method: str = "deep copy"  # how states are copied
    copies_are_safe: bool = False  # whether jobs can skip the check
    # Found by the check: the generators that it may use besides the one that it is given,
    generators: Sequence[Any] = ()
    reseeds: bool = False  # and whether a reset seeds or replaces any

    @abstractmethod
    def backend(self, rng: np.random.Generator, learning: bool) -> "Backend | CompiledBackend":
        """Slots that draw from `rng`. For a learner, a copy starts any time limit afresh."""

    def release(self) -> None:  # noqa: B027
        """Give back any object of the user's that backends borrowed. They can borrow it again."""

    def aim(self, objective: str | None, discount: float | None) -> tuple[str, float]:
        """The objective and the discount that these arguments ask for."""
        objective = objective or (self.objective if discount is None else "discounted")
        discount = DISCOUNT if discount is None else discount
        require_choice("objective", objective, OBJECTIVES)
        require_probability("discount", discount)
        return objective, discount

    def tabulate(self, most_states: int | None = None) -> "Tabulation":
        """The transition table, for exact answers. Learners and estimators never call this."""
        raise FvacError(
            f"{self.name} has no transition table, so it cannot be solved exactly. "
            "Give it as a RateModel or a TabularMDP, or use estimate."
        )

    def other_generators(self) -> list[Any]:
        """The generators that it might draw from, other than the one that it is given."""
        return list(GLOBALS)

    def changed_constants(self) -> list[str]:
        """The fields that copies skip as constant, but that have changed."""
        return []

    def copy_more(self) -> bool:
        """Switch to a slower and more thorough way to copy, if there is one."""
        return False

    def advice_on_copies(self) -> str:
        return "Keep all that changes in the state, or give the state a __deepcopy__ method."

    def notes_on_copies(self) -> list[str]:
        """How copies could be made faster."""
        return []

    def identity(self) -> tuple[Any, ...]:
        """What makes it this problem and no other, so that a run is not resumed with another."""
        return self.actions, self.objective, self.time_limit, self.event, self.allowed

    def picture(self, policy: Callable[[Any], Any]) -> str | None:
        """The policy as text in the problem's own terms, if it has such a form."""
        return None
