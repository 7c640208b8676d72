"""Models with real-valued states, or too many: their automatic cells, and their estimates."""

import math
from collections import namedtuple
from operator import itemgetter

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import gamma, norm

import fvac
from fvac.engine.engine import Engine
from fvac.estimation.ensemble.functionals import plain_paths
from fvac.observations import numbers
from fvac.partitions.cells import Cells
from fvac.partitions.projection import Projection

Timers = namedtuple("Timers", "jobs arrival service")


@numba.njit
def timers(state, action, rng):
    jobs, arrival, service = state
    if jobs == 0 or arrival < service:
        service = rng.exponential(1.0) if jobs == 0 else service - arrival
        return fvac.outcome(Timers(jobs + 1, rng.exponential(2.0), service), duration=arrival)
    return fvac.outcome(Timers(jobs - 1, arrival - service, rng.exponential(1.0)), duration=service)


@numba.njit
def normals(state, action, rng):
    for at in range(len(state)):
        state[at] = 0.95 * state[at] + math.sqrt(1 - 0.95**2) * rng.standard_normal()
    return fvac.outcome(state)


def assert_near(result, exact):
    assert result.reliable, result.reason
    assert abs(math.log(result.value / exact)) < 4 * result.rel_error < 0.6


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 3), st.integers(1, 5))
def test_a_projection_bins_its_furthest_view(seed, count, axes, size):
    rng = np.random.default_rng(seed)
    views = rng.normal(size=(count, 1 + axes, size + 1)) * rng.integers(2, size=(1, 1, size + 1))
    point = rng.normal(size=size) * 5
    forms = views @ np.append(point, 1)
    furthest = abs(forms[:, 0]).argmax()
    assert Projection(views)(point) == (furthest, *np.floor(forms[furthest, 1:]))


@pytest.mark.parametrize("compile_event", [False, True])
@pytest.mark.parametrize("start", [Timers(0, 1.0, 0.0), np.zeros(3)], ids=["tuple", "array"])
def test_compiled_cells_are_those_of_python(start, compile_event):
    def event(state):
        return state[1] > 0.7

    cell, slots = Projection(np.random.default_rng(0).normal(size=(3, 3, 4))), list(range(5))
    problem = fvac.Simulator(start, timers if isinstance(start, tuple) else normals)
    judge = numba.njit(event) if compile_event else event
    engine = Engine(problem, 0, cells=Cells(cell), event=judge)
    engine.reserve(5)
    engine.reset(slots)
    assert engine.machine.compiled.projector
    for _ in range(200):
        records, observations = engine.advance(slots, 0), engine.observations(slots)
        assert [engine.cells.keys[at] for at in records["cell"]] == list(map(cell, observations))
        assert records["event"].tolist() == list(map(event, observations))


def test_the_last_queue_s_forecast_counts_the_jobs_on_their_way():
    engine = Engine(fvac.problem("tandem", services=(3, 3, 2), capacities=(50, 50, 50)), 0)
    engine.reserve(8)
    engine.reset(range(8))
    paths = plain_paths(engine, engine.save(range(8)), 8000, numbers)
    first, _, last, _ = paths.axes()
    assert paths.lstd_value(last) == pytest.approx([1, 1, 1], abs=0.3)
    assert paths.lstd_value(first).tolist() == [1, 0, 0]
    assert paths.feeds(first, last)
    assert not paths.feeds(last, first)


def test_a_queue_that_holds_its_timers():
    queue = fvac.Simulator(Timers(0, 1.0, 0.0), timers, event=lambda state: state.jobs >= 20)
    assert_near(fvac.estimate(queue, 1.5e6), 0.5**20)


def test_a_line_of_five_queues():
    line = fvac.problem("tandem", services=(2, 2.5, 2, 2.5, 3), capacities=(99, 99, 99, 99, 15))
    assert_near(fvac.estimate(line, 4e6), 2 / 3**16)


def test_an_event_across_the_coordinates():
    event = numba.njit(lambda state: state[0] - state[1] > 5 * math.sqrt(2))
    assert_near(fvac.estimate(fvac.Simulator(np.zeros(4), normals), 4e6, event=event), norm.sf(5))


def test_each_way_to_the_event_is_kept():
    event = numba.njit(lambda state: state[0] > 5 or state[2] < -5 or state[3] > 5)
    result = fvac.estimate(fvac.Simulator(np.zeros(4), normals), 3e6, event=event)
    assert_near(result, 3 * norm.sf(5))
    assert result.rel_error < 0.07  # so that a missing third would show


def test_plain_python_and_two_workers_give_the_same_result():
    model = fvac.Simulator(np.zeros(3), normals, event=lambda state: state[0] > 3.5)
    alone = fvac.estimate(model, 60_000, workers=1, check=False)
    assert fvac.estimate(model, 60_000, workers=2, check=False) == alone
    plain = fvac.estimate(model.interpreted(), 60_000, workers=1, check=False)
    assert plain.value == pytest.approx(alone.value, rel=1e-6)


def test_a_distribution_is_in_the_observation_s_units():
    model = fvac.Simulator(np.zeros(1), normals, event=lambda state: state[0] > 3)
    shares = fvac.estimate(model, 1e6, quantity="distribution").distribution
    beyond = sum(share for (corner,), share in shares.items() if corner >= 2)
    assert beyond == pytest.approx(norm.sf(2), rel=0.25)


ODD_OBSERVATIONS = {
    "a clock alone": lambda jobs, now, rng: now,
    "text alone": lambda jobs, now, rng: f"{jobs} at {now}",
    "a dict": lambda jobs, now, rng: {"jobs": jobs, "kind": "a", "noise": rng.random(3)},
    "infinities": lambda jobs, now, rng: (jobs + 0.5, math.inf, rng.random(), -rng.random()),
    "twins": lambda jobs, now, rng: (jobs + 0.5, jobs + 0.5, 0.25, rng.random()),
    "a list of jobs": lambda jobs, now, rng: rng.random(jobs).tolist(),
    "a list that grows late": lambda jobs, now, rng: (jobs + 0.5, *rng.random(3 + jobs // 9)),
}


@pytest.mark.parametrize("name", ODD_OBSERVATIONS)
def test_any_observation_leaves_the_estimate_right(name):
    def step(state, action, rng):
        jobs, now = state[0], state[1] + 0.3
        after = min(jobs + 1, 12) if rng.random() < 1 / 3 else max(jobs - 1, 0)
        return fvac.outcome((after, now, ODD_OBSERVATIONS[name](after, now, rng)), after >= 3)

    start = 0, 0.0, ODD_OBSERVATIONS[name](0, 0.0, np.random.default_rng(0))
    result = fvac.estimate(fvac.Simulator(start, step, observe=itemgetter(2)), 40_000, workers=1)
    assert_near(result, (0.5**3 - 0.5**13) / (1 - 0.5**13))


def test_views_that_lead_nowhere_give_way_to_exact_cells(monkeypatch):
    codes = np.random.default_rng(0).permutation(31) % 2 * 100 + np.arange(31)
    depths = np.argsort(codes)

    @numba.njit
    def step(state, action, rng):  # a run of heads, whose length the coordinates do not show
        depth = depths[np.searchsorted(codes[depths], state[0])]
        after = min(depth + 1, 30) if rng.random() < 0.5 else 0
        return fvac.outcome((codes[after], rng.integers(0, 6), rng.integers(0, 6)))

    monkeypatch.setattr("fvac.estimation.ensemble.coarsening._MANY", 200)
    model = fvac.Simulator((codes[0], 0, 0), step, event=lambda state: state[0] == codes[30])
    result = fvac.estimate(model, 3e6, workers=1)
    assert_near(result, 0.5**30)
    assert min(row["cells"] for row in result.history[4:]) < 200 < result.history[-1]["cells"]


def test_a_run_on_views_resumes_to_the_same_result(tmp_path, interrupt_estimate):
    model = fvac.Simulator(np.zeros(3), normals, event=lambda state: state[0] - state[1] > 6)
    interrupt_estimate(model, 5e5, after=1e5, workers=1)
    resumed = fvac.estimate(model, 5e5, out=tmp_path, resume=True, workers=1)
    assert resumed == fvac.estimate(model, 5e5, workers=1)


def test_a_count_of_steps_is_left_out_of_the_cells():
    @numba.njit
    def step(state, action, rng):
        jobs = min(state[0] + 1, 20) if rng.random() < 1 / 3 else max(state[0] - 1, 0)
        return fvac.outcome((jobs, state[1] + 1))

    result = fvac.estimate(fvac.Simulator((0, 0), step), 5e5, event=lambda state: state[0] == 20)
    assert_near(result, 0.5**21)
    assert result.history[-1]["cells"] == 21


def test_a_total_that_starts_again_with_each_episode_is_no_clock():
    @numba.njit
    def step(state, action, rng):
        return fvac.outcome((state[0] + 1, state[1] + rng.exponential(1.0)), done=state[0] == 149)

    model = fvac.Simulator((0, 0.0), step, event=numba.njit(lambda state: state[1] > 210))
    assert_near(fvac.estimate(model, 8e6, quantity="hitting"), gamma.sf(210, 150))


@settings(max_examples=12)
@given(st.integers(1000, 9000))
def test_the_paths_that_cells_are_fitted_to_count_as_steps(budget):
    calls = []

    def step(state, action, rng):
        calls.append(None)
        return fvac.outcome((state[0] + 0.5, *rng.random(3).tolist()))

    model = fvac.Simulator(lambda rng: step((0.0,), 0, rng).state, step)
    result = fvac.estimate(model, budget, workers=1, check=False)
    assert len(calls) == result.steps <= budget
