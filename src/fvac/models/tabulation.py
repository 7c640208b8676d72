"""A simulator's whole transition table, from which the exact solvers get their model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from fvac.markov.model import Model
from fvac.observations import Observation

MAX_STATES = 500_000  # the most that a model given by its rates is enumerated to

# One way in which a step can turn out. `row` is state * actions + action.
ENTRY = np.dtype(
    [
        ("row", np.int64),
        ("probability", float),
        ("after", np.int64),
        ("reward", float),
        ("duration", float),
        ("done", bool),
        ("tally", float),
    ]
)


@dataclass(frozen=True)
class Tabulation:
    """An action is allowed in a state if it has entries there."""

    entries: np.ndarray
    actions: int
    start: np.ndarray  # the law of the first state
    observations: list[Observation]  # one for each state

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean, for each state and action, of a value that is given for each entry."""
        weights = self.entries["probability"] * values
        size = len(self.start) * self.actions
        return np.bincount(self.entries["row"], weights, size).reshape(-1, self.actions)

    @cached_property
    def model(self) -> Model:
        entries = self.entries
        states = len(self.start)
        going_on = entries[~entries["done"]]
        transitions = csr_array(
            (going_on["probability"], (going_on["row"], going_on["after"])),
            (states * self.actions, states),
        )
        return Model(
            transitions=transitions,
            ends=self.mean(entries["done"]),
            rewards=self.mean(entries["reward"]),
            durations=self.mean(entries["duration"]),
            allowed=self.mean(np.ones(len(entries))) > 0,
            start=self.start,
        )


def row_totals(entries: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each entry, the sum of `values` over the entries of its state and action."""
    return np.bincount(entries["row"], values)[entries["row"]]


def point_mass(state: int, states: int) -> np.ndarray:
    """The law that is sure of one state."""
    law = np.zeros(states)
    law[state] = 1.0
    return law
