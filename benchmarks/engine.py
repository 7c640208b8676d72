"""The cost of a step beside a bare loop over the simulator: python benchmarks/engine.py

Each figure is the best of three runs on one core, at a budget and at 10 and 100 times as much.
"""

import time
from functools import partial

import gymnasium
import numba
import numpy as np
from large_models import timers
from ratios import show

import fvac
from fvac.copying.deep import duplicate


def queue(jobs, action, rng):
    rate = 0.5 + (jobs > 0) * (1 + action)
    after = min(jobs + 1, 25) if rng.random() < 0.5 / rate else jobs - 1
    return fvac.outcome(after, -action - 1e9 * (after == 25), rng.exponential(1 / rate))


def full(state):
    return state[0] == 25


def line(states):
    """A table whose steps go up or down a line of states."""
    places = np.arange(states)
    up, down = np.eye(states)[np.minimum(places + 1, states - 1)], np.eye(states)[places // 2]
    return fvac.TabularMDP([0.6 * up + 0.4 * down, 0.3 * up + 0.7 * down], places == states - 1)


def bare_loop(problem):
    step, actions, rng = problem.step, problem.actions, np.random.default_rng(0)

    def loop(state, rng, count, *extra):
        total = 0.0
        for _ in range(count):
            result = step(state, int(actions * rng.random()) if actions > 1 else 0, rng, *extra)
            state, total = result.state, total + result.duration + result.reward
        return total

    loop = numba.njit(loop) if problem.compiled else loop
    return lambda count: loop(duplicate(problem.first_state(rng)), rng, count, *problem.extra)


def environment_loop(name, steps):
    environment = gymnasium.make(name)
    environment.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=steps).tolist():
        if any(environment.step(action)[2:4]):
            environment.reset()


def nanoseconds(job, steps):
    """For each step."""
    times = []
    for _ in range(3):
        began = time.process_time()
        job(steps)
        times.append(time.process_time() - began)
    return 1e9 * min(times) / steps


def main():
    real = partial(fvac.Simulator, (0, 1.0, 0.0), timers)
    kinds = {
        "compiled": (fvac.Simulator(0, numba.njit(queue), 2), 10**6),
        "compiled tandem": (fvac.problem("tandem"), 10**6),
        "compiled, real state": (real(event=numba.njit(full)), 10**6),
        "the same, Python event": (real(event=full), 10**5),
        "table": (line(40), 10**6),
        "plain Python": (fvac.Simulator(0, queue, 2), 10**4),
        "FrozenLake8x8-v1": (fvac.problem("FrozenLake8x8-v1"), 3000),
    }
    print("\nThe engine: the time of a run over that of as many bare steps")
    show("", "bare step", "smallest budget", "train", "estimate", "evaluate")
    for kind, (problem, least) in kinds.items():
        own = isinstance(problem, fvac.Simulator)
        loop = bare_loop(problem) if own else partial(environment_loop, kind)
        bare, controlled = nanoseconds(loop, 10 * least), problem.actions > 1
        jobs = (
            controlled and partial(fvac.train, problem, seed=1000),
            partial(fvac.estimate, problem, seed=1000, workers=1),
            controlled and partial(fvac.evaluate, problem, "uniform", seed=1000, workers=1),
        )
        cells = [
            ", ".join(f"{nanoseconds(job, least * k) / bare:.1f}x" for k in (1, 10, 100) if job)
            for job in jobs
        ]
        show(kind, f"{bare:,.0f} ns", f"{least:,}", *cells)


if __name__ == "__main__":
    main()
