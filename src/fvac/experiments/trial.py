"""One run of a comparison: a method and a seed, with its learning curve."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from fvac.experiments.evaluate import evaluate
from fvac.learning.contract import Learner
from fvac.learning.train import train
from fvac.policies.policy import Policy
from fvac.problems.solve import solve
from fvac.simulators.contract import Problem

SCORING_STEPS = 20_000  # for each value that cannot be computed exactly


@dataclass(frozen=True)
class Trial:
    label: str
    seed: int
    arguments: dict[str, Any]  # of `train`
    folder: Path | None


@dataclass(frozen=True)
class Record:
    """How a trial went. `curve` holds those rows of its history that were given a `value`."""

    label: str
    seed: int
    error: str | None = None
    value: float = math.nan  # of the final policy
    steps: int = 0
    seconds: float = 0.0
    iterations: int = 0
    critic_steps: float | None = None  # of the paper's methods: the mean for an iteration
    curve: list[dict[str, Any]] = field(default_factory=list)


def run_trial(problem: Problem, trial: Trial, exact: bool) -> Record:
    """Train, scoring the first 200 iterates and then one for each 10% more steps.

    Without a table, one for each doubling. Scoring counts neither as steps nor as seconds.
    """
    aim = {name: trial.arguments[name] for name in ("objective", "discount")}
    every, growth = (200, 1.1) if exact else (0, 2.0)

    def score(policy: Policy) -> float:
        if exact:
            return solve(problem, policy, quantity="reward", **aim).value
        return evaluate(problem, policy, SCORING_STEPS, trial.seed + 1, workers=1, **aim).value

    def observe(row: dict[str, Any], learner: Learner) -> None:
        before, after = (max(steps, 1) for steps in (row["steps"] - row["taken"], row["steps"]))
        if row["iteration"] <= every or int(math.log(before, growth)) < int(
            math.log(after, growth)
        ):
            row["value"] = score(getattr(learner, "actor_policy", learner.policy)())

    storage: dict[str, Any] = {"out": trial.folder, "resume": trial.folder is not None}
    training = train(problem, seed=trial.seed, callback=observe, **storage, **trial.arguments)
    critic_steps = [row["critic_steps"] for row in training.history if "critic_steps" in row]
    return Record(
        trial.label,
        trial.seed,
        value=score(training.policy),
        steps=training.steps,
        seconds=training.seconds,
        iterations=len(training.history),
        critic_steps=fmean(critic_steps) if critic_steps else None,
        curve=[row for row in training.history if "value" in row],
    )
