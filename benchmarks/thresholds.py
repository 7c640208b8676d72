"""How often each method does as well as the best thresholds, and after how many steps.

Usage: python benchmarks/thresholds.py [--seeds 10] [--steps 5e6] [METHOD ...]
"""

import argparse
import math
import statistics
import time
from itertools import product

import fvac
from fvac.policies.thresholds import ThresholdPolicy

PROBLEMS = {
    "admission, ref 18": ("admission", {"ref": 18}),
    "admission, ref 30": ("admission", {"ref": 30}),
    "loss-network": ("loss-network", {}),
}


def best_thresholds(problem):
    """The exact value of the best threshold policy, by trying them all."""
    most = problem.classes.counts(problem.tabulate().observations).max(axis=0)
    policies = (
        ThresholdPolicy(thresholds, problem.classes, problem.actions)
        for thresholds in product(*(range(count + 1) for count in most))
    )
    return max(fvac.solve(problem, policy).value for policy in policies)


def run(problem, target, method, steps, seed):
    """The steps from which the policy stayed at the target or above, and its last value."""

    def score(row, learner):
        row["exact"] = fvac.solve(problem, learner.policy()).value

    history = fvac.train(problem, steps, seed, method=method, callback=score).history
    reached = math.inf
    for row in history:
        reached = min(reached, row["steps"]) if row["exact"] >= target * (1 + 1e-6) else math.inf
    return reached, history[-1]["exact"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=["fvrl", "fvrl-mc", "fvac"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--steps", type=float, default=5e6)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Problem | Method | Solved | Median steps | Median cost ratio | CPU seconds |")
    print("|---|---|---|---|---|---|")
    for method, (label, (name, parameters)) in product(options.methods, PROBLEMS.items()):
        problem = fvac.problem(name, **parameters)
        target, began = best_thresholds(problem), time.process_time()
        runs = [run(problem, target, method, options.steps, seed) for seed in seeds]
        reached, values = zip(*runs, strict=True)
        print(
            f"| {label} | {method} | {sum(map(math.isfinite, reached))} of {len(seeds)} "
            f"| {statistics.median(reached):,.0f} | {statistics.median(values) / target:.3f} "
            f"| {(time.process_time() - began) / len(seeds):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
