import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fvac
from fvac.experiments.comparison import interquartile_mean, steps_to_solve
from fvac.experiments.spec import read_spec
from fvac.experiments.trial import Record


def outcomes(comparison):
    return [(r.label, r.seed, r.value, r.steps, r.curve, r.error) for r in comparison.records]


@pytest.fixture(scope="module")
def local():
    return fvac.compare("maze-6x8", ["fvac"], 6, 1500, workers=1)


def test_the_table_agrees_with_single_runs(local):
    (row,) = local.table
    policy = fvac.train("maze-6x8", 1500, seed=3).policy
    assert local.records[3].value == fvac.solve("maze-6x8", policy).value
    assert (row["runs"], row["solved"]) == (6, 1)
    assert row["iqm_low"] <= row["iqm"] <= row["iqm_high"] <= local.optimum * (1 + 1e-9)
    assert local.to_pandas().loc["fvac", "steps"] <= 1500
    assert "interquartile mean" in local._repr_html_()


def test_the_interquartile_mean_ignores_the_outer_quarters():
    mean, low, high = interquartile_mean(np.array([-1e9, 0, 1, 2, 3, 4, 5, 1e9]))
    assert low < mean == 2.5 < high


def test_a_run_is_solved_only_once_it_stays_solved():
    curve = [{"steps": 10 * n, "value": value} for n, value in enumerate([0, 1, 0, 1, 1])]
    assert steps_to_solve(Record("", 0, value=1, steps=50, curve=curve), 0.9) == 30
    assert steps_to_solve(Record("", 0, value=0, steps=50, curve=curve), 0.9) == math.inf


def test_the_first_method_sets_the_budget():
    methods = [{"method": "paper", "iterations": 3}, "fvac", "tdac"]
    comparison = fvac.compare("maze-4x5", methods, 2, workers=1)
    paper, *others = ([r.steps for r in runs] for runs in comparison.methods.values())
    for steps in others:
        assert all(0.7 * most <= used <= most for used, most in zip(steps, paper, strict=True))


def test_results_do_not_depend_on_where_they_ran(local):
    assert outcomes(fvac.compare("maze-6x8", ["fvac"], 6, 1500, workers=2)) == outcomes(local)
    with ThreadPoolExecutor(2) as threads:
        threaded = fvac.compare("maze-6x8", ["fvac"], 6, 1500, executor=threads)
    assert outcomes(threaded) == outcomes(local)


@pytest.mark.parametrize(
    ("failure", "workers"), [(lambda _: 1 / 0, 1), (lambda _: os._exit(1), 2)], ids=["raise", "die"]
)
def test_a_failing_run_does_not_lose_the_others(local, failure, workers):
    methods = [{"method": "fvac", "label": "broken", "cell": failure}, "fvac"]
    comparison = fvac.compare("maze-6x8", methods, 1, 1500, workers=workers)
    assert [row["failed"] for row in comparison.table] == [1, 0]
    assert outcomes(comparison)[1] == outcomes(local)[0]
    assert "broken, seed 0, failed" in comparison.summary()["notes"][0]


def test_an_interrupted_comparison_runs_only_what_is_left(local, tmp_path):
    def run(progress):
        options = {"out": tmp_path, "resume": True, "workers": 1, "progress": progress}
        return fvac.compare("maze-6x8", ["fvac"], 6, 1500, **options)

    with pytest.raises(KeyboardInterrupt):
        run(lambda done, _: done == 4 and signal.raise_signal(signal.SIGINT))
    counts = []
    assert outcomes(run(lambda done, _: counts.append(done))) == outcomes(local)
    assert counts == [5, 6]


def test_a_finished_comparison_takes_a_larger_budget(tmp_path):
    for steps in (4000, 9000):
        options = {"seeds": 1, "workers": 1, "out": tmp_path, "resume": True}
        comparison = fvac.compare("maze-4x5", steps=steps, **options)
        assert [(r.error, r.steps > 0.99 * steps) for r in comparison.records] == [(None, True)] * 3


def test_a_problem_without_a_table_is_scored_from_samples():
    problem = fvac.Simulator(0, lambda s, a, rng: fvac.outcome(a, reward=a * rng.random()), 2)
    (row,) = fvac.compare(problem, ["fvac"], 1, 100, target=0.45, workers=1).table
    assert row["solved"] == 1
    assert row["iqm"] == pytest.approx(0.5, abs=0.02)


SPEC = 'problem = "maze-4x5"\nseeds = 2\n[parameters]\nwind = 0.1\n[[methods]]\nmethod = "fvac"\n'


@pytest.mark.parametrize(
    "text", [SPEC, "\ufeff" + SPEC.replace("\n", "\r\n\r\n"), SPEC.replace("seeds", "Seeds")]
)
def test_a_toml_file_reads_alike_however_it_is_saved(tmp_path, text):
    (tmp_path / "spec.toml").write_bytes(text.encode())
    spec = read_spec(tmp_path / "spec.toml")
    assert (spec["problem"].wind, spec["seeds"], spec["methods"]) == (0.1, 2, [{"method": "fvac"}])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("seeds = \n", "line 1"), ("seed = 2\n" + SPEC, "unknown key 'seed'"), ("", "problem =")],
)
def test_a_bad_toml_file_is_named(tmp_path, text, cause):
    (tmp_path / "spec.toml").write_text(text)
    with pytest.raises(fvac.FvacError, match=cause):
        read_spec(tmp_path / "spec.toml")
