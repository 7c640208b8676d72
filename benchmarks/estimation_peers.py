"""Steps and seconds for a 10% error, by method: python benchmarks/estimation_peers.py [seeds]

Each method runs at one budget, which is then scaled by its true mean squared error. That is fair
only if most runs come near the answer, so a method fails if its median is off by a factor of 2.
The levels by hand are the target queue's lengths, given to fvac as a score.
"""

import sys
import time
from operator import itemgetter

import numpy as np
import ratios

import fvac

STEPS = 3_000_000
CASES = {
    "mm1k, K 12": (fvac.problem("mm1k", capacity=12), int),
    "mm1k, load 0.7": (fvac.problem("mm1k", load=0.7), int),
    "mm1k": (fvac.problem("mm1k"), int),
    "tandem (4, 2)": (fvac.problem("tandem"), itemgetter(-1)),
    "tandem (2, 3)": (fvac.problem("tandem", services=(2, 3)), itemgetter(-1)),
}


def cost(problem, seeds, **options):
    fvac.estimate(problem, 1e5, workers=1, **options)
    began = time.process_time()
    values = [fvac.estimate(problem, STEPS, seed, workers=1, **options).value for seed in seeds]
    each = (time.process_time() - began) / len(seeds)
    shares = np.nan_to_num(values) / fvac.solve(problem).value
    factor = np.mean((shares - 1) ** 2) / 0.01
    near = 0.5 < np.median(shares) < 2
    return ratios.Cost(round(STEPS * factor, -3), each * factor) if near else ratios.FAILED


def main(count=30):
    seeds, names = range(1000, 1000 + count), ("levels by hand", "one set", "Monte Carlo")
    ratios.heading(f"Estimation: the cost of a 10% error, from {count} runs", names)
    for name, (problem, score) in CASES.items():
        peers = {"score": score}, {"method": "one-set"}, {"method": "monte-carlo"}
        ratios.row(name, cost(problem, seeds), [cost(problem, seeds, **peer) for peer in peers])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
