"""The simulator steps that the default learner and its peers need, with each policy scored exactly.

    python benchmarks/learning.py [size] [built-in] [fresh] [ablation] [endless] [--seeds 30]

A run is *solved* from the first check at which its policy is within 10% of the optimum, if it is so
at every check up to 3 times as many steps. Checks come after each iteration. A peer's figure is
that of its best setting on that problem. "Over" means that most runs were given up: MBIE-EB's at
3 times Go-Explore's steps, the others at their problem's limit.
"""

import argparse
import math
import resource
import time
from functools import partial

import numpy as np
from learning_ablations import ABLATIONS
from peers import MBIEEB, GoExplore

import fvac
from fvac.exact import evaluate
from fvac.learning.default.learner import TabularLearner
from fvac.learning.train import new_task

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
        self.label = " ".join([name, *(f"{value:g}" for value in parameters.values())])
        self._last = None, False

    def solves(self, policy):
        actions = policy.choose(self.table.observations)
        if not np.array_equal(actions, self._last[0]):
            value = evaluate(self.table.model, np.eye(self.table.actions)[actions]).value
            self._last = actions, value >= self.optimum - 0.1 * abs(self.optimum)
        return self._last[1]

    def steps_to_solve(self, method, seed, limit):
        task, since = new_task(self.problem, 4 * limit, seed), math.inf
        learner = method(task)
        while task.engine.steps < (3 * since if since < math.inf else limit):
            if learner.iterate() is None:
                return math.inf
            since = min(since, task.engine.steps) if self.solves(learner.policy()) else math.inf
        return since

    def median(self, method, seeds, limit=math.inf):
        """Infinite, without more runs, once over half of the runs are unsolved."""
        steps = []
        for seed in seeds:
            steps.append(self.steps_to_solve(method, seed, min(limit, self.limit)))
            if 2 * steps.count(math.inf) > len(seeds):
                return math.inf
        return float(np.median(steps))

    def best_median(self, peer, seeds, limit):
        """Each setting needs to be followed only as far as the best before it."""
        best = math.inf
        for setting in peer.SETTINGS:
            best = min(best, self.median(partial(peer, **setting), seeds, min(limit, best)))
        return best

    def solved_within(self, steps, seeds):
        return sum(self.solves(fvac.train(self.problem, steps, seed).policy) for seed in seeds)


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


def against_peers(cases, seeds):
    header = "fvac", "MBIE-EB", "Go-Explore", "reference", "ratio", "solved at 4x"
    show("", header)
    ratios = []
    for case in cases:
        ours, reference = case.median(TabularLearner, seeds), REFERENCE.get(case.label, math.nan)
        go_explore = case.best_median(GoExplore, seeds, case.limit)
        peers = case.best_median(MBIEEB, seeds, 3 * go_explore), go_explore
        best = min(*peers, case.limit)
        ratios.append((best / ours, reference / ours))
        solved = case.solved_within(int(4 * np.nanmin([best, reference])), seeds)
        show(case.label, (ours, *peers, reference, f"{best / ours:.1f}", f"{solved}/{len(seeds)}"))
    own, earlier = np.exp(np.log(ratios).mean(axis=0))
    show("Geometric mean of the ratios", ("", "", "", f"{earlier:.1f}", f"{own:.1f}"))
    print()


def ablation(seeds):
    show("", ("fvac", *ABLATIONS))
    for case in built_in_cases():
        methods = TabularLearner, *ABLATIONS.values()
        show(case.label, [case.median(method, seeds) for method in methods])
    print()


def endless(seeds):
    show("", ("bounded", "room for 1e6"))
    for name, truncation in (("speed-queue", 160), ("routing", 40)):
        limit, scored = 8 * REFERENCE[name], {"room": truncation}
        cases = Case(name, limit), Case(name, limit, scored, room=10**6)
        show(name, [case.median(TabularLearner, seeds) for case in cases])
    print()


def size(seeds):
    """The peak memory is the whole process's, so this part comes first."""
    show("", ("steps", "solved", "most seconds", "peak MB"))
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
        show(f"maze {side}x{side}", (steps, f"{solved}/{len(chosen)}", f"{max(seconds):.1f}", peak))
    print()


def show(label, cells):
    words = {"inf": "over", "nan": "-"}
    texts = (cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in cells)
    print(f"{label:40}" + "".join(f"{words.get(text, text):>14}" for text in texts), flush=True)


PARTS = {
    "size": size,
    "built-in": lambda seeds: against_peers(built_in_cases(), seeds),
    "fresh": lambda seeds: against_peers(fresh_cases(), seeds),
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
