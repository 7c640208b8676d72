"""The user's one environment object, lent to one backend at a time."""

from typing import Protocol

from fvac.copying.gym import spaces
from fvac.copying.gym.copiers import Copier
from fvac.copying.gym.layers import Env, Layers
from fvac.copying.gym.saving import find_anchors
from fvac.copying.snapshots import Entry, restore


class Borrower(Protocol):
    def park(self) -> None:
        """Keep the state that is in the environment, which is about to get another."""


class Loan:
    def __init__(self, env: Env, layers: Layers, copier: Copier) -> None:
        self.core = env.unwrapped
        self.layers = layers
        self.copier = copier
        self.anchors = find_anchors(copier)
        self.keep_observation = spaces.keeper(env.observation_space)
        self.borrower: Borrower | None = None
        self._users_state: list[Entry] = []

    def lend(self, borrower: Borrower) -> None:
        """The environment draws no window meanwhile."""
        if self.borrower is None:
            self._users_state = self.copier.take_for_user()
        else:
            self.borrower.park()
        self.borrower = borrower
        if self.core.render_mode == "human":
            self.core.render_mode = None

    def give_back(self) -> None:
        if self.borrower is None:
            return
        try:
            self.borrower.park()
        finally:
            self.borrower = None
            self.core._np_random = None
            restore(self._users_state)
