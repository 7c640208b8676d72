"""Budgets, stopping, workers, resuming, bad input and the command."""

import _thread
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fvac
from fvac.report.distribution import plot_distribution


def itself(observation):
    return observation


METHODS = pytest.mark.parametrize("cell", [None, itself], ids=["listed", "particles"])


@settings(max_examples=25)
@given(st.integers(1, 6000), st.sampled_from(["nested", "one-set", "monte-carlo"]))
def test_every_step_is_counted_and_within_the_budget(budget, method):
    calls = []

    def start(rng):
        calls.append(None)
        return 0

    def step(jobs, action, rng):
        calls.append(None)
        return fvac.outcome(jobs + 1 if rng.random() < 0.3 else max(jobs - 1, 0), done=jobs == 9)

    queue = fvac.Simulator(start, step, event=lambda jobs: jobs > 7)
    result = fvac.estimate(queue, budget, method=method, workers=1, check=False)
    assert len(calls) == result.steps <= budget


def test_it_stops_at_the_error_asked_for():
    rough, fine = (fvac.estimate("mm1k", rel_error=error) for error in (0.2, 0.05))
    assert 0.04 < fine.rel_error <= 0.05 < rough.rel_error <= 0.2
    assert rough.steps < fine.steps < 6e6
    assert fvac.estimate("mm1k") == fine


def test_it_stops_in_time():
    fvac.estimate("mm1k", 1e4)
    began, seen = time.perf_counter(), []
    result = fvac.estimate("mm1k", seconds=0.5, progress=lambda steps, _: seen.append(steps))
    assert 0.3 < time.perf_counter() - began < 2
    assert seen == [row["steps"] for row in result.history]


@METHODS
def test_ctrl_c_stops_the_threads(cell):
    def interrupt(steps, _):
        if steps > 3e7 and not timers:
            timers.append((threading.Timer(0.05, _thread.interrupt_main), time.perf_counter()))
            timers[0][0].start()

    timers, threads = [], threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        fvac.estimate("mm1k", 1e11, cell=cell, workers=2, progress=interrupt)
    assert time.perf_counter() - timers[0][1] < 1
    timers[0][0].join()
    assert threading.active_count() <= threads


@METHODS
def test_the_result_does_not_depend_on_the_workers(cell):
    estimate = partial(fvac.estimate, "tandem", 1e6, cell=cell)
    alone = estimate(3, workers=1)
    assert estimate(3, workers=3) == alone
    with ThreadPoolExecutor(2) as executor:  # each repetition is pickled, and gets a new engine
        assert estimate(3, executor=executor) == alone
    assert estimate(4).value != alone.value


def test_cells_found_late_do_not_depend_on_the_workers(monkeypatch):
    monkeypatch.setattr("fvac.estimation.ensemble.estimator._SETTLED", 10)
    estimate = partial(fvac.estimate, "tandem", 2e6, cell=itself)  # most repetitions learn nothing
    assert estimate(workers=1) == estimate(workers=3)


@METHODS
def test_plain_python_gives_the_same_result(cell):
    queue = fvac.problem("mm1k", capacity=12)
    compiled, plain = (
        fvac.estimate(model, 30_000, cell=cell, workers=1, check=False)
        for model in (queue, queue.interpreted())
    )
    assert plain.value == pytest.approx(compiled.value, rel=1e-9)


@METHODS
def test_a_stopped_run_resumes_to_the_same_result(tmp_path, interrupt_estimate, cell):
    interrupt_estimate("tandem", 6e5, after=2e5, cell=cell)
    seen, estimate = [], partial(fvac.estimate, "tandem", cell=cell)
    resumed = estimate(6e5, out=tmp_path, resume=True, progress=lambda steps, _: seen.append(steps))
    assert seen[0] > 2e5
    assert resumed == estimate(6e5)
    assert estimate(3e6, out=tmp_path, resume=True).rel_error < resumed.rel_error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": 0.5}, "steps"),
        ({"rel_error": 0}, "rel_error"),
        ({"seconds": -1}, "seconds"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"event": 40}, "event must be a function"),
        ({"quantity": "mean"}, "Unknown quantity"),
        ({"method": "restart"}, "Unknown method"),
        ({"method": "one-set", "quantity": "ratio"}, "one-set"),
        ({"cell": abs, "score": abs}, "only one"),
        ({"score": str}, "not a finite number"),
        ({"sets": [1, 2]}, "sets must list"),
        ({"problem": "routing", "quantity": "time_to_event"}, "needs an event"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(fvac.FvacError, match=message):
        fvac.estimate(**{"problem": "mm1k", "steps": 1e4, **arguments})


def test_the_command(call_fvac, tmp_path):
    (tmp_path / "mine.py").write_text("def long(jobs):\n    return jobs >= 20\n")
    code, text = call_fvac(
        "estimate", "mm1k", "--event", "mine.py:long", "--steps", "1e6", "--json"
    )
    assert code == 0
    assert json.loads(text)["value"] == pytest.approx(0.5**20, rel=0.25)
    assert json.loads(text)["diagnostics"]["bias"] == 0
    assert "Not ruled out:\n- A slice" in call_fvac("estimate", "mm1k")[1]
    assert "not reached" in call_fvac("estimate", "mm1k", "--steps", "100")[1]
    code, text = call_fvac("estimate", "mm1k", "--set", "capacity=9", "--plot", "shares.png")
    assert "share of time" in text
    assert (tmp_path / "shares.png").read_bytes().startswith(b"\x89PNG")
    assert ".png" in call_fvac("estimate", "mm1k", "--plot", "shares.doc")[0]


@pytest.mark.parametrize("cell", [sum, lambda queues: (*queues, 0), str])
def test_a_distribution_is_drawn_on_a_log_scale(cell):
    result = fvac.estimate("tandem", 20_000, quantity="distribution", cell=cell)
    assert plot_distribution(result).axes[0].get_yscale() == "log"
