"""How often the estimator is right, on models with exact answers.

python benchmarks/reliability.py random [COUNT=300] [FIRST_SEED=10000]
python benchmarks/reliability.py steps [SEEDS=20] [NAME...]

A NAME selects the hidden models whose names begin with it.
"""

import math
import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from hidden_models import MODELS
from random_models import random_case

import fvac

FIRST_SEED = 1000  # of the hidden models' runs


class Run(NamedTuple):
    """An estimate, with its value and interval divided by the exact value."""

    reliable: bool
    reason: str
    ratio: float = math.nan
    low: float = math.nan
    high: float = math.nan
    steps: float = math.nan
    seconds: float = math.nan

    @property
    def held(self):
        """The margin is for rounding, since an estimate without noise has no width."""
        return self.low - 1e-9 <= 1 <= self.high + 1e-9

    @property
    def factor(self):
        """By which the value is too high or too low."""
        return max(self.ratio, 1 / self.ratio) if self.ratio > 0 else math.inf


def run_case(case, seed, steps):
    result = fvac.estimate(
        case.problem, rel_error=0.1, steps=steps, workers=1, seed=seed, **case.question
    )
    low, high = sorted([result.low / case.exact, result.high / case.exact])
    ratio = result.value / case.exact
    return Run(result.reliable, result.reason, ratio, low, high, result.steps, result.seconds)


def run_random_case(case, seed):
    """An exception counts as an unreliable run."""
    try:
        return run_case(case, seed, steps=1e7 if case.problem.compiled else 2e6)
    except Exception as error:
        return Run(reliable=False, reason=f"Raised {error!r}")


def summary_row(name, runs):
    reliable = [run for run in runs if run.reliable]
    held = np.mean([run.held for run in reliable]) if reliable else math.nan
    worst = max((run.factor for run in reliable), default=math.nan)
    steps = np.nanmedian([run.steps for run in runs])
    seconds = np.nanmedian([run.seconds for run in runs])
    return (
        f"| {name} | {len(runs)} | {len(reliable) / len(runs):.1%} | {held:.1%} "
        f"| {worst:.3g} | {steps:.2g} | {seconds:.2g} |"
    )


def random(count=300, first_seed=10_000):
    """One run on each random model. Only the runs that fail get a line of their own."""
    runs = []
    groups = [defaultdict(list) for _ in ("structure", "way", "quantity")]
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        case = random_case(seed)
        run = run_random_case(case, seed)
        runs.append(run)
        for group, name in zip(groups, case.description.split(", "), strict=False):
            group[name].append(run)
        if not (run.reliable and run.held):
            print(
                f"{seed} {case.description}: {run.ratio:.3g} ({run.low:.3g} to {run.high:.3g}) "
                f"of {case.exact:.3g}, {run.steps:.2g} steps. "
                f"{'Reliable, but missed.' if run.reliable else run.reason}",
                flush=True,
            )
    print("\n| Cases | Runs | Reliable | Of those, held | Worst factor | Median steps | Seconds |")
    print("|---|---|---|---|---|---|---|")
    print(summary_row("All", runs))
    for group in groups:
        for name in sorted(group):
            print(summary_row(name, group[name]))


def steps(seeds=20, *names):
    """Runs that stop at an error of 10%, or else at 3e7 steps. Finding nothing counts as 0."""
    print("| Model | Exact | Median steps to stop | True error | Reliable | Of those, held |")
    print("|---|---|---|---|---|---|")
    for name, make_case in MODELS.items():
        if names and not name.startswith(names):
            continue
        case = make_case()
        runs = [run_case(case, FIRST_SEED + at, steps=3e7) for at in range(int(seeds))]
        errors = np.nan_to_num([run.ratio for run in runs]) - 1
        held = [run.held for run in runs if run.reliable]
        print(
            f"| {name} | {case.exact:.3e} | {np.median([run.steps for run in runs]):.2g} "
            f"| {np.sqrt(np.mean(errors**2)):.0%} | {len(held)}/{len(runs)} | {sum(held)} |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (random, steps)}
    parts[sys.argv[1]](*sys.argv[2:])
