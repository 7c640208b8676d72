"""Trials of the actor from real resets, so that more learning does not lose a good policy."""

from dataclasses import dataclass

import numpy as np

from fvac.learning.neural.recording import RecordingPopulation
from fvac.learning.task import Task
from fvac.particles.rollout import rollout
from fvac.policies.network import NetworkPolicy

_SHARE = 0.2  # of all steps
_SHARE_OF_ONE = 0.04
_FEWEST, _MOST, _BATCH = 6, 1000, 64  # episodes
_BENEFIT_OF_DOUBT = 0.5  # standard errors; a later policy has learnt from more


@dataclass(frozen=True)
class Showing:
    policy: NetworkPolicy
    scores: np.ndarray  # one for each episode

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    def lead_over(self, other: "Showing", errors: float) -> float:
        """The difference in score, with so many of its standard errors added."""
        variance = sum(each.scores.var(ddof=1) / len(each.scores) for each in (self, other))
        return self.score - other.score + errors * variance**0.5


class Trials:
    """Their steps count, and their transitions are learnt from like any others."""

    def __init__(self, task: Task, population: RecordingPopulation) -> None:
        self.task, self.population = task, population
        self.objective = task.objective
        self.slots = population.allocate(_BATCH)
        self.champion: Showing | None = None
        self.improved_at = 0  # the step count when a champion last won clearly
        self.steps = 0
        self.length = 0.0  # of an episode in the last trial
        self.challenger: Showing | None = None  # waits while the champion is tried again
        self.on_trial: NetworkPolicy | None = None
        self.began = self.wanted = 0  # the present trial's first step, and its episodes
        self.played = np.zeros((2, 0))  # their returns and durations so far

    @property
    def episodes(self) -> int:
        affordable = _SHARE_OF_ONE * self.task.engine.steps / (self.length or np.inf)
        return int(np.clip(affordable, _FEWEST, _MOST))

    @property
    def cost(self) -> float:
        """The steps that the next trial is expected to take."""
        return self.episodes * self.length

    @property
    def reserve(self) -> int:
        """The steps to keep for a last trial, whose episodes may be longer than any before."""
        return int(max(1.2 * self.cost, 3 * (self.task.engine.problem.time_limit or 0)))

    def is_due(self) -> bool:
        return self.steps + self.cost / 2 <= _SHARE * self.task.engine.steps

    def begin(self, policy: NetworkPolicy) -> None:
        self.on_trial, self.wanted, self.played = policy, self.episodes, np.zeros((2, 0))
        self.began = self.task.engine.steps

    def go_on(self, until: int, longest: int) -> None:
        """Play a batch of episodes: near the budget's end, only as many as should finish."""
        assert self.on_trial is not None
        engine, before = self.task.engine, self.task.engine.steps
        most = int(min(longest + 1, 50 * self.length or np.inf))  # steps that an episode may take
        count = np.clip((until - before) // most, 1, self.wanted - self.played.shape[1])
        batch = self._play(self.on_trial, self.slots[:count], until, longest)
        self.played = np.hstack([self.played, batch])
        self.steps += engine.steps - before
        if self.played.shape[1] == self.wanted or engine.steps >= until:
            showing, self.on_trial = self._showing(self.on_trial), None
            self._judge(showing, can_go_on=engine.steps < until)

    def _judge(self, showing: Showing | None, can_go_on: bool) -> None:
        """The challenger becomes the champion unless it does worse.

        A champion may owe its place to luck, so it must show its lead again on new episodes.
        """
        challenger, self.challenger = self.challenger, None
        is_rematch = challenger is not None
        if is_rematch:
            self.champion = showing or self.champion
        if (challenger := challenger or showing) is None:
            return
        if self.champion is None or challenger.lead_over(self.champion, -1) > 0:
            self.improved_at = self.task.engine.steps
        if self.champion is None or challenger.lead_over(self.champion, _BENEFIT_OF_DOUBT) >= 0:
            self.champion = challenger
        elif can_go_on and not is_rematch:
            self.challenger = challenger
            self.begin(self.champion.policy)

    def _showing(self, policy: NetworkPolicy) -> Showing | None:
        rewards, times = self.played
        if len(rewards) < 2:
            return None
        self.length = (self.task.engine.steps - self.began) / len(rewards)
        if not self.task.objective.is_average or not times.any():
            return Showing(policy, rewards)
        rate = rewards.sum() / times.sum()  # these scores have its mean and standard error
        return Showing(policy, rate + (rewards - rate * times) / times.mean())

    def _play(
        self, policy: NetworkPolicy, slots: np.ndarray, until: int, longest: int
    ) -> np.ndarray:
        """The returns and the durations of one episode in each slot, if they finish."""
        population, task = self.population, self.task

        def act(moving: np.ndarray) -> np.ndarray:
            scores = policy.scores(population.vectors[moving])
            return np.where(task.engine.allowed(moving), scores, -np.inf).argmax(axis=1)

        rewards, times = totals = np.zeros((2, len(slots)))
        population.reset(slots)
        alive, ticks = slots, rollout(population, slots, act, horizon=longest)
        while 0 < len(alive) <= until - task.engine.steps:
            moved, records, alive = next(ticks)
            episodes = moved - slots[0]
            rewards[episodes] += task.objective.discount ** times[episodes] * records["reward"]
            times[episodes] += records["duration"]
        return np.delete(totals, alive - slots[0], axis=1)
