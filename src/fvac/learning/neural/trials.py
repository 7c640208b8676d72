"""Trials of the actor from real resets, so that more learning does not lose a good policy."""

from dataclasses import dataclass

import numpy as np

from fvac.learning.contract import Task
from fvac.learning.neural.particles import Particles
from fvac.policies.network import NetworkPolicy

_SHARE = 0.2  # of all steps
_SHARE_OF_ONE = 0.04
_FEWEST, _MOST = 6, 64  # episodes
_BENEFIT_OF_DOUBT = 0.5  # standard errors; a later policy has learnt from more


@dataclass(frozen=True)
class Verdict:
    policy: NetworkPolicy
    scores: np.ndarray  # one for each episode

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    def lead_over(self, other: "Verdict", errors: float) -> float:
        """The difference in score, with so many of its standard errors added."""
        variance = sum(each.scores.var(ddof=1) / len(each.scores) for each in (self, other))
        return self.score - other.score + errors * variance**0.5


class Trials:
    """Their steps count, and their transitions are learnt from like any others."""

    def __init__(self, task: Task, particles: Particles) -> None:
        self.task, self.particles = task, particles
        self.slots = particles.new_slots(_MOST)
        self.champion: Verdict | None = None
        self.improved_at = 0  # the step count when a champion last won clearly
        self.steps = 0
        self.length = 0.0  # of an episode in the last trial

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

    def hold(self, policy: NetworkPolicy, until: int, longest: int) -> None:
        """Try a policy, which becomes the champion unless it does worse or the steps run out.

        A champion may owe its place to luck, so it must show its lead again on new episodes.
        """
        champion, challenger = self.champion, self._verdict(policy, until, longest)
        if challenger is None:
            return
        if champion and challenger.lead_over(champion, _BENEFIT_OF_DOUBT) < 0:
            again = self._verdict(champion.policy, until, longest)
            champion = self.champion = again or champion
        if champion is None or challenger.lead_over(champion, -1) > 0:
            self.improved_at = self.task.engine.steps
        if champion is None or challenger.lead_over(champion, _BENEFIT_OF_DOUBT) >= 0:
            self.champion = challenger

    def _verdict(self, policy: NetworkPolicy, until: int, longest: int) -> Verdict | None:
        """Near the budget's end, only as many episodes start together as are sure to finish."""
        engine, began = self.task.engine, self.task.engine.steps
        wanted, played = self.episodes, np.zeros((2, 0))
        while played.shape[1] < wanted and engine.steps < until:
            count = np.clip((until - engine.steps) // (longest + 1), 1, wanted - played.shape[1])
            played = np.hstack([played, self._play(policy, self.slots[:count], until, longest)])
        self.steps += engine.steps - began
        rewards, times = played
        if len(rewards) < 2:
            return None
        self.length = (engine.steps - began) / len(rewards)
        if self.task.objective != "average" or not times.any():
            return Verdict(policy, rewards)
        rate = rewards.sum() / times.sum()  # these scores have its mean and standard error
        return Verdict(policy, rate + (rewards - rate * times) / times.mean())

    def _play(
        self, policy: NetworkPolicy, slots: np.ndarray, until: int, longest: int
    ) -> np.ndarray:
        """The returns and the durations of one episode in each slot, if they finish."""
        particles, task = self.particles, self.task
        discount = task.discount if task.objective == "discounted" else 1.0
        rewards, times = totals = np.zeros((2, len(slots)))
        live = np.arange(len(slots))
        particles.reset(slots)
        while 0 < len(live) <= until - task.engine.steps:
            scores = policy.scores(particles.vectors[slots[live]])
            actions = np.where(particles.allowed(slots[live]), scores, -np.inf).argmax(axis=1)
            records = particles.advance(slots[live], actions)
            rewards[live] += discount ** times[live] * records["reward"]
            times[live] += records["duration"]
            ended = records["terminated"] | records["truncated"]
            live = live[~ended & (particles.depths[slots[live]] < longest)]
        return np.delete(totals, live, axis=1)
