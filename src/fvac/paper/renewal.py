"""The paper's equation (3), which joins the plain chain and the particles in one estimate:

mean per step = the chain's mean inside A + the Fleming-Viot integral / E(T_A)
"""

import numpy as np


class Renewal:
    """It reads logs of transitions, each with the `values` whose long-run mean is wanted."""

    def __init__(self) -> None:
        # Of the plain chain:
        self.steps = 0
        self.time = 0.0
        self.inside = 0.0  # the sum of the values inside A,
        self.outside = 0.0  # and outside
        self.entries = 0  # into A,
        self.first_entry = 0  # and their steps
        self.last_entry = 0
        # Of the particles:
        self.integral: float | None = None

    def add_chain(self, log: np.ndarray, values: np.ndarray) -> None:
        """Lines 38 to 40."""
        entries = self.steps + np.flatnonzero(log["entered"])
        if len(entries):
            if not self.entries:
                self.first_entry = entries[0]
            self.last_entry = entries[-1]
            self.entries += len(entries)
        self.steps += len(log)
        self.time += log["duration"].sum()
        self.inside += values[log["inside"]].sum()
        self.outside += values[~log["inside"]].sum()

    def add_particles(self, log: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Lines 44 to 59: add to the integral, and give the estimate after each transition."""
        integrals = (self.integral or 0.0) + np.cumsum(log["weight"] * values)
        self.integral = integrals[-1]
        return (self.inside + integrals * self.steps / self.cycle) / (self.time or np.inf)

    @property
    def cycle(self) -> float:
        """E(T_A): the mean steps between entries to A, or all the steps if no cycle was seen."""
        cycles = self.entries - 1
        return (self.last_entry - self.first_entry) / cycles if cycles > 0 else self.steps

    @property
    def rate(self) -> float:
        """The estimate per unit of time. Without particles, it is the plain chain's."""
        outside = self.outside if self.integral is None else self.integral * self.steps / self.cycle
        return float((self.inside + outside) / (self.time or np.inf))
