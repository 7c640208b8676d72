"""What a second core gains, and what checkpoints cost: python benchmarks/runs.py"""

import tempfile
import time

import fvac


def slow_step(jobs, action, rng):
    sum(range(10_000))  # about 0.1 ms of other work
    arrives = rng.random() < 0.3 - 0.1 * action
    after = min(jobs + 1, 20) if arrives else max(jobs - 1, 0)
    return fvac.outcome(after, reward=-action - 1e8 * (after == 20))


SLOW = fvac.Simulator(0, slow_step, 2)
SPREAD = {  # a cell asks for particles, which use all the cores
    "estimate, compiled": lambda **how: fvac.estimate("tandem", 2e8, cell=tuple, **how),
    "estimate, slow Python": lambda **how: fvac.estimate(SLOW, 3e5, cell=int, **how),
    "compare, compiled": lambda **how: fvac.compare("routing", ["fvac"], 60, 1e6, **how),
    "compare, slow Python": lambda **how: fvac.compare(SLOW, ["fvac"], 24, 1000, **how),
}
KEPT = {
    "train, compiled": lambda **how: fvac.train("maze-20x20", 3e7, **how),
    "train, Gymnasium": lambda **how: fvac.train("Taxi-v4", 3e5, **how),
    "estimate, compiled": lambda **how: fvac.estimate("tandem", 3e7, **how),
}


def seconds(job, **how):
    began = time.perf_counter()
    job(**how)
    return time.perf_counter() - began


def main():
    fvac.estimate("tandem", 1e5), fvac.estimate("tandem", 1e5, cell=tuple)
    fvac.train("routing", 1000), fvac.train("maze-20x20", 1000)
    for name, job in SPREAD.items():
        one, two = seconds(job, workers=1), seconds(job, workers=2)
        print(f"{name}: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f}x")
    for name, job in KEPT.items():
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            inside = job(out=folder).seconds  # the iterations alone
            whole = time.perf_counter() - began
        print(f"{name}: of {whole:.1f} s, {1 - inside / whole:.1%} is files, set-up and checks")


if __name__ == "__main__":
    main()
