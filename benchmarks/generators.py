"""What the compiler pass in `fvac.jit.generators` gains: python benchmarks/generators.py

It times plain simulation on a compiled `RateModel` that yields its transitions in a loop.
"""

import time
from unittest import mock

import numba

import fvac
from fvac.jit.tuples import added


def line(jobs, action):
    """Two queues in series."""
    yield fvac.transition(1.0, added(jobs, 0, 1))
    for queue, service in enumerate((4.0, 2.0)):
        after = added(jobs, queue, -1)
        yield fvac.transition(service * (jobs[queue] > 0), after if queue else added(after, 1, 1))


def seconds():
    model = fvac.RateModel((0, 0), numba.njit(line), event=lambda jobs: jobs[1] >= 25)
    times = []
    for _ in range(4):
        began = time.process_time()
        fvac.estimate(model, 1e7, method="monte-carlo", workers=1)
        times.append(time.process_time() - began)
    return min(times)


if __name__ == "__main__":
    with mock.patch("fvac.models.rates.inlined", lambda function: function):
        plain = seconds()
    print(f"1e7 steps: {seconds():.2f} s with the pass, {plain:.2f} s without")
