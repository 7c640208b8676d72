"""Steps and seconds for a 10% error, by method: python benchmarks/estimation_peers.py [seeds]

Each method runs at one budget, which is then scaled by its true mean squared error. That is fair
only if most runs come near the answer, so otherwise their median is shown instead.
"""

import sys
import time
from operator import itemgetter

import numpy as np

import fvac

STEPS = 3_000_000
CASES = {
    "mm1k, K 12": (fvac.problem("mm1k", capacity=12), int),
    "mm1k, load 0.7": (fvac.problem("mm1k", load=0.7), int),
    "mm1k": (fvac.problem("mm1k"), int),
    "tandem (2, 3)": (fvac.problem("tandem", services=(2, 3)), itemgetter(-1)),
}


def main(count=30):
    for name, (problem, score) in CASES.items():
        exact, ours = fvac.solve(problem).value, None
        methods = {
            "nested": {},
            "own levels": {"score": score},
            "one-set": {"method": "one-set"},
            "monte-carlo": {"method": "monte-carlo"},
        }
        for label, options in methods.items():
            fvac.estimate(problem, 1e5, workers=1, **options)
            seeds, began = range(1000, 1000 + count), time.process_time()
            runs = [fvac.estimate(problem, STEPS, seed, workers=1, **options) for seed in seeds]
            each = (time.process_time() - began) / count
            shares = np.nan_to_num([run.value for run in runs]) / exact
            if not 0.5 < np.median(shares) < 2:
                print(f"{name:<16}{label:<13}median {np.median(shares):.2g} times the answer")
                continue
            factor = np.mean((shares - 1) ** 2) / 0.01
            steps, taken = STEPS * factor, each * factor
            ours = ours or (steps, taken)
            print(
                f"{name:<16}{label:<13}{steps:.2g} steps ({steps / ours[0]:.1f}x)  "
                f"{1e3 * taken:.3g} ms ({taken / ours[1]:.1f}x)",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
