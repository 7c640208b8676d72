"""The simulator steps that the default learner and its peers need, with each policy scored exactly.

python benchmarks/learning.py [size] [built-in] [fresh] [other] [ablation] [endless] [--seeds 30]

A run is *solved* from the first check at which its policy is within 10% of the optimum, if it is so
at every check up to 3 times as many steps. Checks come after each iteration. A peer's figure is
that of its best setting on that problem. The time is the processor's, up to that check and without
the scoring. A dash means that most runs were given up: MBIE-EB's at 3 times Go-Explore's steps, the
paper's methods at 1e6 steps or more, and the others at their problem's limit.
"""

import argparse
import math
import resource
import time
from functools import partial

import numpy as np
from learning_ablations import ABLATIONS
from other_problems import problems
from peers import MBIEEB, GoExplore
from ratios import FAILED, Cost, heading, row, show

import fvac
from fvac.learning.tabular.learner import TabularLearner
from fvac.learning.train import new_task
from fvac.markov import evaluate

# The best of MBIE-EB, PSRL and Go-Explore with planning, in earlier and separate implementations.
REFERENCE = {
    "maze-4x5": 540,
    "maze-6x8": 260,
    "maze-20x20": 8500,
    "deep-sea": 1700,
    "speed-queue": 57_000,
    "routing": 470_000,
}


class Case:
    """A problem, the table that scores it, and the steps after which a run is given up."""

    def __init__(self, name, limit, scored=None, **parameters):
        self.problem, self.limit = fvac.problem(name, **parameters), limit
        scorer = fvac.problem(name, **{**parameters, **scored}) if scored else self.problem
        self.table, self.optimum = scorer.tabulate(), fvac.solve(scorer).value
        self.label = " ".join([self.problem.name, *(f"{value:g}" for value in parameters.values())])
        self._last = None, False

    def solves(self, policy):
        actions = policy.choose(self.table.observations)
        if not np.array_equal(actions, self._last[0]):
            value = evaluate(self.table.model, np.eye(self.table.actions)[actions]).value
            self._last = actions, value >= self.optimum - 0.1 * abs(self.optimum)
        return self._last[1]

    def cost(self, method, limit, seed):
        began = time.process_time()
        task, solved, seconds = new_task(self.problem, 4 * limit, seed), FAILED, 0.0
        learner = method(task)
        while task.engine.steps < (limit if solved == FAILED else 3 * solved.steps):
            if learner.iterate() is None:
                return FAILED
            seconds += time.process_time() - began
            good = self.solves(learner.policy())
            solved = min(solved, Cost(task.engine.steps, seconds)) if good else FAILED
            began = time.process_time()
        return solved

    def median(self, method, seeds, limit=None):
        self.cost(method, 100, 0)  # so that nothing is left to compile
        return median_cost(partial(self.cost, method, int(limit or self.limit)), seeds)

    def best_median(self, peer, seeds, limit):
        """Each setting needs to be followed only as far as the best before it."""
        best = FAILED
        for setting in peer.SETTINGS:
            most = min(self.limit, limit, best.steps)
            best = min(best, self.median(partial(peer, **setting), seeds, most))
        return best

    def solved_within(self, steps, seeds):
        return sum(self.solves(fvac.train(self.problem, steps, seed).policy) for seed in seeds)


def median_cost(cost, seeds):
    """Failed, without more runs, once over half of the runs have."""
    costs = []
    for seed in seeds:
        costs.append(cost(seed))
        if 2 * costs.count(FAILED) > len(seeds):
            return FAILED
    return Cost(*np.median(costs, axis=0))


def built_in_cases():
    return [Case(name, 8 * steps) for name, steps in REFERENCE.items()]


def fresh_cases():
    """None of these had a part in choosing the defaults."""
    mazes = (8, 0.7), (12, 0.4), (12, 0.8), (16, 0.6), (20, 0.5), (24, 0.7)
    queue, router = partial(Case, "speed-queue", 2_000_000), partial(Case, "routing", 2_000_000)
    return [
        *(
            Case(
                "maze-random", 300 * side**2, rows=side, columns=side, wind=wind, seed=1000 + index
            )
            for index, (side, wind) in enumerate(mazes)
        ),
        queue(capacity=15, arrival=0.25, slow=0.4, fast=0.6, overflow_cost=1e4),
        queue(capacity=25, arrival=0.15, slow=0.35, fast=0.75, overflow_cost=1e12),
        queue(capacity=40, arrival=0.3, slow=0.5, fast=0.68, overflow_cost=1e11),
        router(capacity=6, arrival=0.3, first=0.35, second=0.25, overflow_cost=1e5),
        router(capacity=10, arrival=0.35, first=0.25, second=0.4, overflow_cost=1e7),
        router(capacity=15, arrival=0.4, first=0.3, second=0.3, overflow_cost=1e8),
    ]


def against_peers(cases, seeds, papers=()):
    names = "Go-Explore", "MBIE-EB", *("Algorithm 1", "TDAC")[: len(papers)]
    heading(f"Learning: the median cost of a solved policy, over {len(seeds)} seeds", names)
    gains, solved = [], []
    for case in cases:
        ours, reference = case.median(TabularLearner, seeds), REFERENCE.get(case.label, math.nan)
        peers = [case.best_median(GoExplore, seeds, case.limit)]
        peers.append(case.best_median(MBIEEB, seeds, 3 * peers[0].steps))
        peers += [case.median(method, seeds, max(case.limit, 1e6)) for method in papers]
        row(case.label, ours, peers)
        best = min(min(peers).steps, case.limit)
        gains.append((best / ours.steps, reference / ours.steps))
        solved.append(case.solved_within(int(4 * np.nanmin([best, reference])), seeds))
    own, earlier = np.exp(np.log(gains).mean(axis=0))
    print(f"The best peer's steps over fvac's, as a geometric mean: {own:.1f}")
    if not math.isnan(earlier):
        print(f"The reference's steps over fvac's: {earlier:.1f}")
    print(f"Seeds that fvac solves in 4 times the best peer's steps: {solved}")


def ablation(seeds):
    heading("With one part removed", ABLATIONS)
    for case in built_in_cases():
        costs = [case.median(method, seeds) for method in ABLATIONS.values()]
        row(case.label, case.median(TabularLearner, seeds), costs)


def endless(seeds):
    heading("With queues that may grow", ["room for 1e6"])
    for name, truncation in (("speed-queue", 160), ("routing", 40)):
        limit, scored = 8 * REFERENCE[name], {"room": truncation}
        larger = Case(name, limit, scored, room=10**6).median(TabularLearner, seeds)
        row(name, Case(name, limit).median(TabularLearner, seeds), [larger])


def size(seeds):
    """The peak memory is the whole process's, so this part comes first."""
    show("", "steps", "solved", "most seconds", "peak MB")
    for side, steps, chosen in ((60, 120_000, seeds), (200, 1_500_000, seeds[:3])):
        solved, seconds = 0, []
        for seed in chosen:
            case = Case("maze-random", steps, rows=side, columns=side, wind=0.6, seed=seed)
            fvac.train(case.problem, 100)
            began = time.process_time()
            policy = fvac.train(case.problem, steps, seed).policy
            seconds.append(time.process_time() - began)
            solved += case.solves(policy)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        share = f"{solved}/{len(chosen)}"
        show(f"maze {side}x{side}", f"{steps:,}", share, f"{max(seconds):.1f}", f"{peak:.0f}")


def built_in(seeds):
    from fvac.paper import actor_critic as methods  # it loads JAX, which would count in `size`

    papers = methods.FlemingViotActorCritic, methods.TemporalDifferenceActorCritic
    against_peers(built_in_cases(), seeds, papers)


PARTS = {
    "size": size,
    "built-in": built_in,
    "fresh": lambda seeds: against_peers(fresh_cases(), seeds),
    "other": lambda seeds: against_peers([Case(each, 2_000_000) for each in problems()], seeds),
    "ablation": ablation,
    "endless": endless,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](range(options.first_seed, options.first_seed + options.seeds))


if __name__ == "__main__":
    main()
