"""A finite decision process, as the exact solvers take it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Model:
    """S states and A actions. For an allowed action, `transitions` and `ends` sum to 1.

    Under the average objective, an episode that ends begins again from `start`.
    """

    transitions: csr_array  # (S * A, S); row s * A + a is where the episode goes on
    ends: np.ndarray  # (S, A): the probability that the step ends the episode
    rewards: np.ndarray  # (S, A): the step's mean reward
    durations: np.ndarray  # (S, A): the step's mean duration
    allowed: np.ndarray  # (S, A) of bool; every state allows some action
    start: np.ndarray  # (S,): the law of the first state
