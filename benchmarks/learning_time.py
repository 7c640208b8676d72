"""Steps and seconds until solved, for every method: python benchmarks/learning_time.py [seeds]

"Solved" is as in learning.py. The seconds are CPU time for a run of the median steps, without
scoring. A peer has its best setting. A method is given up at 1e6 steps on the two small mazes, and
otherwise at 4 times the reference.
"""

import math
import sys
import time
from functools import partial

from learning import REFERENCE, Case
from peers import MBIEEB, GoExplore

from fvac.learning.default.learner import TabularLearner
from fvac.learning.paper.methods import FlemingViotActorCritic, TemporalDifferenceActorCritic
from fvac.learning.train import new_task

METHODS = {
    "fvac": [TabularLearner],
    "Go-Explore": [partial(GoExplore, **setting) for setting in GoExplore.SETTINGS],
    "MBIE-EB": [partial(MBIEEB, **setting) for setting in MBIEEB.SETTINGS],
    "Algorithm 1": [FlemingViotActorCritic],
    "TDAC": [TemporalDifferenceActorCritic],
}


def seconds(case, method, steps, seeds):
    began = time.process_time()
    for seed in seeds:
        learner = method(new_task(case.problem, int(steps), seed))
        while learner.iterate() is not None:
            pass
        learner.policy()
    return (time.process_time() - began) / len(seeds)


def main(count=9):
    seeds = range(1000, 1000 + count)
    for name, reference in REFERENCE.items():
        case, ours = Case(name, 1_000_000 if reference < 1000 else 4 * reference), None
        for label, variants in METHODS.items():
            steps, best = min((case.median(each, seeds), n) for n, each in enumerate(variants))
            if steps == math.inf:
                print(f"{name:<13}{label:<13}unsolved at {case.limit:,}", flush=True)
                continue
            taken = seconds(case, variants[best], steps, seeds)
            ours = ours or (steps, taken)
            print(
                f"{name:<13}{label:<13}{steps:>9,.0f} steps ({steps / ours[0]:.1f}x)"
                f"{1e3 * taken:>9.1f} ms ({taken / ours[1]:.1f}x)",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
