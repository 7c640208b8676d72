"""Exact solving against QuantEcon and pymdptoolbox: python benchmarks/exact.py

Each gets the same table, ready made in its own form. The peers' policies are scored exactly,
and one that is 1e-6 short of the optimum, relatively, has failed.
QuantEcon has no average objective, so all three are timed on the discounted one, and
pymdptoolbox's relative value iteration is also tried on the average one.
"""

import time
import warnings

import mdptoolbox.mdp
import numpy as np
import quantecon
import ratios
from scipy.sparse import csr_matrix

import fvac
from fvac.markov import evaluate, optimize
from fvac.markov.objective import AVERAGE, Objective

DISCOUNT = 0.999
DENSE_LIMIT = 1000  # the most states that pymdptoolbox is given
PROBLEMS = {
    "maze-20x20": {},
    "routing": {},
    "maze-random 60x60": {"rows": 60, "columns": 60},
    "maze-random 200x200": {"rows": 200, "columns": 200},
}


def timed(solver):
    """The actions, and the least seconds of several calls."""
    times = []
    for _ in range(3):
        began = time.perf_counter()
        actions = solver()
        times.append(time.perf_counter() - began)
        if sum(times) > 5:
            break
    return np.array(actions), min(times)


def solvers(model, objective):
    states, actions = model.rewards.shape
    yield "fvac", lambda: optimize(model, objective).actions
    if objective.is_discounted:
        pairs = np.divmod(np.arange(states * actions), actions)
        table = model.rewards.ravel(), csr_matrix(model.transitions), DISCOUNT, *pairs
        program = quantecon.markov.DiscreteDP(*table)
        yield "QuantEcon PI", lambda: program.solve("policy_iteration").sigma
        yield "QuantEcon MPI", lambda: program.solve("modified_policy_iteration").sigma
    if states <= DENSE_LIMIT:
        dense = np.array([model.transitions[a::actions].toarray() for a in range(actions)])

        def toolbox():
            if objective.is_discounted:
                method = mdptoolbox.mdp.PolicyIteration(dense, model.rewards, DISCOUNT, max_iter=30)
            else:
                method = mdptoolbox.mdp.RelativeValueIteration(dense, model.rewards, 1e-12)
            method.run()
            return method.policy

        yield "pymdptoolbox", toolbox


def main():
    warnings.simplefilter("ignore")
    peers = "QuantEcon PI", "QuantEcon MPI", "pymdptoolbox"
    ratios.heading("Exact solving: the time to find the optimal policy", peers, "time")
    for name, parameters in PROBLEMS.items():
        model = fvac.problem(name.split()[0], **parameters).tabulate().model
        for objective in (Objective("discounted", DISCOUNT), AVERAGE):
            best = optimize(model, objective).value
            costs = {}
            for solver, solve in solvers(model, objective):
                actions, seconds = timed(solve)
                policy = np.eye(model.rewards.shape[1])[actions]
                short = best - evaluate(model, policy, objective).value
                optimal = short <= 1e-6 * abs(best)
                costs[solver] = ratios.Cost(None, seconds) if optimal else ratios.FAILED
            ratios.row(f"{name}, {objective.name}", costs["fvac"], map(costs.get, peers))


if __name__ == "__main__":
    main()
