"""Seconds for the other functions and for each command: python benchmarks/timings.py"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
from ratios import show

import fvac

MODELS = f"""
import sys

import numba

import fvac

sys.path.append({str(Path(__file__).resolve().parent)!r})
from engine import queue

compiled, plain = fvac.Simulator(0, numba.njit(queue), 2), fvac.Simulator(0, queue, 2)
"""
KINDS = {"models.py:compiled": 1e6, "100.csv": 1e6, "models.py:plain": 1e4, "FrozenLake8x8-v1": 3e3}
SCALES = 1, 10, 100


def seconds(job, *arguments, **options):
    began = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - began


def write_table(states):
    """A queue with two speeds, in 4 rows for each state."""
    rows = [
        f"{jobs},{fast},{after},{chance:.2f},{-fast - 1e6 * (after == 30)}"
        for jobs in range(states)
        for fast, up in enumerate((0.35, 0.2))
        for after, chance in ((min(jobs + 1, states - 1), up), (max(jobs - 1, 0), 1 - up))
    ]
    Path(f"{states}.csv").write_text("\n".join(["state,action,next,probability,reward", *rows]))


def time_functions():
    rows = {}
    for side in (10, 20, 64, 200):  # the first warms up
        maze = fvac.problem("maze-random", rows=side, columns=side, seed=1000)
        write_table(side**2)
        policy = fvac.solve(maze).policy
        times = {
            "problem, from a CSV file": seconds(fvac.problem, f"{side**2}.csv"),
            "solve, a maze": seconds(fvac.solve, maze),
            "predict, on every state": seconds(policy.predict, np.arange(side**2)),
            "save": seconds(policy.save, "policy.npz"),
            "load_policy": seconds(fvac.load_policy, "policy.npz"),
        }
        for name, taken in times.items():
            rows.setdefault(name, []).append(f"{1e3 * taken:,.1f}")
    print()
    show("Milliseconds, by states", "400", "4,096", "40,000")
    for name, cells in rows.items():
        show(name, *cells[1:])


def run(command, **variables):
    words = [sys.executable, "-m", "fvac", *command.split()]
    options = {"env": os.environ | variables, "capture_output": True, "check": True}
    return f"{seconds(subprocess.run, words, **options):.1f}"


def time_commands():
    print()
    show("Seconds, in a new process", "nothing cached", "cached")
    for command in ("train maze-6x8", "estimate mm1k", "solve routing"):
        cache = tempfile.mkdtemp(dir=".")
        show(command, *(run(command, NUMBA_CACHE_DIR=cache) for _ in range(2)))
    others = "--help", "problems", "train maze-6x8 --method paper", "reproduce --out paper{}"
    for command in (*others, *(f"check {kind}" for kind in KINDS)):
        show(command.format(""), "", [run(command.format(turn)) for turn in range(2)][1])
    print()
    show("Seconds, by size", "1x", "10x", "100x")
    for kind, least in KINDS.items():
        for command in (f"train {kind}", f"estimate {kind}", f"evaluate {kind} uniform"):
            times = (run(f"{command} --steps {least * scale}") for scale in SCALES)
            show(f"{command.removesuffix(' uniform')}, {least:.0e}", *times)
    show("solve a CSV file, 400 states", *(run(f"solve {n}.csv") for n in (400, 4096, 40_000)))
    comparing = "compare maze-6x8 --method fvac --steps 1e4 --seeds {0} --out seeds{0}"
    show("compare, 2 seeds", *(run(comparing.format(2 * scale)) for scale in SCALES))
    show("report on that", *(run(f"report seeds{2 * scale}") for scale in SCALES))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("models.py").write_text(MODELS)
        time_functions()
        time_commands()
