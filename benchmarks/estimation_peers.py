"""Steps and seconds for a 10% error, by method: python benchmarks/estimation_peers.py [seeds]

All get step functions that hide their probabilities. fvac's cost is that of runs that stop by
themselves. Each peer runs at one budget, which is then scaled by its true mean squared error. That
is fair only if most runs come near the answer, so it fails if its median is off by a factor of 2.
The levels by hand are the target queue's lengths, given to fvac's particles as a score.
"""

import sys
import time
from operator import itemgetter

import numpy as np
import ratios
from hidden_models import MODELS

import fvac

STEPS = 3_000_000
QUEUE = MODELS["queue, one draw"]()


def at_least(jobs):
    exact = (0.5**jobs - 0.5**41) / (1 - 0.5**41)
    return QUEUE._replace(question={"event": lambda seen: seen >= jobs}, exact=exact)


CASES = {
    "queue, 13 jobs": (at_least(13), int),
    "queue, 22 jobs": (at_least(22), int),
    "queue, full": (QUEUE, int),
    "tandem (4, 2)": (MODELS["tandem (4, 2)"](), itemgetter(-1)),
    "tandem (2, 3)": (MODELS["tandem (2, 3)"](), itemgetter(-1)),
}


def timed(case, seeds, **options):
    """The results, and the seconds of each."""
    options |= {"workers": 1, **case.question}
    fvac.estimate(case.problem, **options | {"steps": 1e5})
    began = time.process_time()
    results = [fvac.estimate(case.problem, seed=seed, **options) for seed in seeds]
    return results, (time.process_time() - began) / len(seeds)


def own_cost(case, seeds):
    results, seconds = timed(case, seeds, rel_error=0.1)
    return ratios.Cost(round(np.median([result.steps for result in results]), -3), seconds)


def peer_cost(case, seeds, **options):
    results, seconds = timed(case, seeds, steps=STEPS, **options)
    shares = np.nan_to_num([result.value for result in results]) / case.exact
    factor = np.mean((shares - 1) ** 2) / 0.01
    near = 0.5 < np.median(shares) < 2
    return ratios.Cost(round(STEPS * factor, -3), seconds * factor) if near else ratios.FAILED


def main(count=30):
    seeds, names = range(1000, 1000 + count), ("levels by hand", "one set", "Monte Carlo")
    ratios.heading(f"Estimation: the cost of a 10% error, from {count} runs", names)
    for name, (case, score) in CASES.items():
        peers = {"score": score}, {"method": "one-set"}, {"method": "monte-carlo"}
        ratios.row(name, own_cost(case, seeds), [peer_cost(case, seeds, **peer) for peer in peers])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
