"""The estimator's figures: python benchmarks/estimation.py coverage|large|published|memory

A number after the name sets how many seeds to use, from 1000 up (2000 for `large`).
"""

import resource
import sys
from functools import partial

import numpy as np
from large_models import models

import fvac

FIRST_SEED = 1000
PROBLEMS = {
    "mm1k": partial(fvac.problem, "mm1k"),
    "tandem (4, 2)": partial(fvac.problem, "tandem"),
    "tandem (2, 3)": partial(fvac.problem, "tandem", services=(2, 3)),
    "three queues": partial(fvac.problem, "tandem", services=(3, 2.5, 2), capacities=(15, 15, 20)),
    "Erlang service": partial(fvac.problem, "mm1k", capacity=20, phases=3),
    "repair": partial(fvac.problem, "repair"),
    "repair, 4 kinds": partial(
        fvac.problem,
        "repair",
        spares=(3, 4, 3, 5),
        failures=(0.01, 0.05, 0.02, 0.1),
        repairs=(1, 1, 2, 1),
    ),
}
CONTROLLED = "admission loss-network speed-queue routing deep-sea maze-4x5 maze-6x8 maze-20x20"
PROBLEMS |= {name: partial(fvac.problem, name) for name in [*CONTROLLED.split(), "maze-random"]}


def runs(problem, seeds, first=FIRST_SEED, **options):
    chosen = range(first, first + seeds)
    return [fvac.estimate(problem, seed=seed, workers=1, **options) for seed in chosen]


def coverage(seeds=40, *names):
    """Intervals that hold the exact value, among the runs that call themselves reliable."""
    for name in names or PROBLEMS:
        problem = PROBLEMS[name]()
        exact = fvac.solve(problem, "uniform").value
        stopped = runs(problem, seeds, rel_error=0.1)
        typical = int(np.median([result.steps for result in stopped]))
        groups = {
            f"stopped at 10% ({typical:.2g} steps)": stopped,
            "half that budget": runs(problem, seeds, steps=typical // 2),
        }
        texts = []
        for label, results in groups.items():
            held = [result.low <= exact <= result.high for result in results if result.reliable]
            texts.append(f"{label}: {sum(held)}/{len(held)}")
        print(f"{name:<16}{';  '.join(texts)}", flush=True)


def large(seeds=20, *names):
    """Runs that stop at an error of 10%, or else at 3e7 steps, on models too large to list."""
    for name, (problem, exact) in models().items():
        if name in names or not names:
            quantity = "hitting" if name == "claims" else None
            results = runs(problem, seeds, 2000, steps=3e7, rel_error=0.1, quantity=quantity)
            held = [result.low <= exact <= result.high for result in results if result.reliable]
            errors = np.array([result.value for result in results]) / exact - 1
            print(
                f"{name:<16}{exact:.1e}  {np.median([result.steps for result in results]):.2g} "
                f"steps, error {np.sqrt(np.mean(errors**2)):.0%}, held {sum(held)}/{len(held)}",
                flush=True,
            )


def published():
    """The two values in the test suite of the FIG simulator."""
    for capacity, value in ((8, 6.23e-5), (10, 7.25e-6)):
        queues = fvac.problem("tandem", arrival=3, services=(2, 6), capacities=[capacity] * 2)
        print(f"published {value}: {fvac.estimate(queues, seed=FIRST_SEED, rel_error=0.001)}")


def memory():
    """The process's peak so far, after each run."""
    eight = fvac.problem("tandem", services=[3] * 7 + [2], capacities=[31] * 8)
    waits, _ = models()["Lindley"]
    for problem, budget in (("mm1k", 1e6), ("mm1k", 1e8), (waits, 1e6), (waits, 1e8), (eight, 3e7)):
        result = fvac.estimate(problem, budget, FIRST_SEED)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{result.problem}: {result}, {result.seconds:.1f} s, {peak:.0f} MB", flush=True)
    print(f"That tandem has {eight.states:.2g} states; with endless queues it is {0.5**32:.4g}.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, large, published, memory)}
    parts[sys.argv[1]](*map(int, sys.argv[2:3]), *sys.argv[3:])
