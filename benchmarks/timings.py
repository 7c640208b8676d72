"""Seconds for each function and command, as the input grows: python benchmarks/timings.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numba
import numpy as np

import fvac


def step(jobs, action, rng):
    arrives = rng.random() < 0.35 - 0.1 * action
    after = min(jobs + 1, 25) if arrives else max(jobs - 1, 0)
    return fvac.outcome(after, reward=-action - 1e7 * (after == 25))


@numba.njit
def compiled_loop(step, steps, rng):
    state = 0
    for _ in range(steps):
        state = step(state, int(2 * rng.random()), rng).state
    return state


def environment_loop(steps):
    environment = gymnasium.make("FrozenLake8x8-v1")
    environment.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=steps).tolist():
        if any(environment.step(action)[2:4]):
            environment.reset()


def ring(states):
    """A table whose steps go up or down a line of states."""
    places = np.arange(states)
    up, down = np.eye(states)[np.minimum(places + 1, states - 1)], np.eye(states)[places // 2]
    return fvac.TabularMDP([0.6 * up + 0.4 * down, 0.3 * up + 0.7 * down], places == states - 1)


def seconds(job, *arguments, **options):
    began = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - began


def time_sampling():
    compiled, table, rng = numba.njit(step), ring(40), np.random.default_rng(0)
    kinds = {
        "compiled": (
            fvac.Simulator(0, compiled, 2),
            lambda n: compiled_loop(compiled, n, rng),
            1e5,
        ),
        "tabular": (table, None, 1e5),
        "Python": (fvac.Simulator(0, step, 2), lambda n: compiled_loop.py_func(step, n, rng), 1e4),
        "Gymnasium": ("FrozenLake8x8-v1", environment_loop, 3e3),
    }
    print("µs a step on one core, at 1, 10 and 100 times the smallest budget")
    for kind, (problem, bare, least) in kinds.items():
        jobs = {
            "bare loop": bare,
            "train": lambda n, p=problem: fvac.train(p, n, seed=1000),
            "estimate": lambda n, p=problem: fvac.estimate(p, n, seed=1000, workers=1),
            "evaluate": lambda n, p=problem: fvac.evaluate(p, "uniform", n, seed=1000, workers=1),
        }
        for name, job in jobs.items():
            if job is not None:
                job(int(least))
                sizes = [int(least * factor) for factor in (1, 10, 100)]
                costs = "".join(f"{1e6 * seconds(job, size) / size:>9.3g}" for size in sizes)
                print(f"{kind:<11}{name:<11}{least:<7.0e}{costs}")
        print(f"{kind:<11}check, in all: {1e3 * seconds(fvac.check, problem):.3g} ms")


def time_tables(folder):
    print("\nms for mazes of 400, 4,096 and 40,000 cells")
    rows, path = {}, Path(folder, "policy.npz")
    for side in (5, 20, 64, 200):
        maze = fvac.problem("maze-random", rows=side, columns=side, seed=1000)
        times = {"tabulate": seconds(maze.tabulate), "solve": seconds(fvac.solve, maze)}
        policy = fvac.solve(maze).policy
        times["predict all"] = seconds(policy.predict, np.arange(side**2))
        times |= {
            "save": seconds(policy.save, path),
            "load_policy": seconds(fvac.load_policy, path),
        }
        for name, taken in times.items():
            rows.setdefault(name, []).append(f"{1e3 * taken:>9.3g}")
    for name, cells in rows.items():
        print(f"{name:<13}{''.join(cells[1:])}")


def time_commands(folder):
    def run(command, **variables):
        words = [sys.executable, "-m", "fvac", *command.split()]
        options = {"cwd": folder, "env": os.environ | variables, "capture_output": True}
        return seconds(subprocess.run, words, check=True, **options)

    print("\nseconds for a command in a new process")
    for command in ("train maze-6x8", "estimate mm1k"):
        empty = tempfile.mkdtemp(dir=folder)
        print(f"{run(command, NUMBA_CACHE_DIR=empty):>6.2f}  {command}, with nothing cached")
    for command in (
        "--help",
        "problems",
        "train maze-6x8",
        "train maze-6x8 --method paper",
        "train FrozenLake-v1 --steps 2e4 --out run{}",
        "estimate mm1k",
        "solve routing",
        "check Taxi-v4",
        "evaluate maze-6x8 uniform",
        "compare maze-6x8 --steps 2e4",
        "report run0",
        "reproduce --out paper{}",
    ):
        print(f"{min(run(command.format(n)) for n in range(2)):>6.2f}  {command.format('')}")


def main():
    time_sampling()
    with tempfile.TemporaryDirectory() as folder:
        time_tables(folder)
        time_commands(folder)


if __name__ == "__main__":
    main()
