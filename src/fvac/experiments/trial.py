"""One run of a comparison: a method and a seed, with its learning curve."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from fvac.experiments.scoring import Scorer
from fvac.learning.task import Learner
from fvac.learning.train import train

# A curve gets a point each time that the steps grow by a factor. Exact values are cheap.
_SAMPLED_GROWTH = 2
_EXACT_GROWTH = 1.1
_EARLY_ITERATIONS = 200  # each of these gets an exact value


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


def run_trial(scorer: Scorer, trial: Trial) -> Record:
    """Train, scoring the iterates on the way. Scoring counts neither as steps nor as seconds."""

    def add_value(row: dict[str, Any], learner: Learner) -> None:
        growth: float
        if scorer.optimum is None:
            growth = _SAMPLED_GROWTH
        elif row["iteration"] <= _EARLY_ITERATIONS:
            growth = 1
        else:
            growth = _EXACT_GROWTH
        scorer.mark(row, learner, trial.seed, growth)

    training = train(
        scorer.problem,
        seed=trial.seed,
        callback=add_value,
        out=trial.folder,
        resume=trial.folder is not None,
        **trial.arguments,
    )
    critic_steps = [row["critic_steps"] for row in training.history if "critic_steps" in row]
    return Record(
        trial.label,
        trial.seed,
        value=scorer.value(training.policy, trial.seed),
        steps=training.steps,
        seconds=training.seconds,
        iterations=len(training.history),
        critic_steps=fmean(critic_steps) if critic_steps else None,
        curve=[row for row in training.history if "value" in row],
    )
