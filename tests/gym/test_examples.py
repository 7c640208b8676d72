"""The Ciw and SimPy examples, at sizes that a test can afford."""

import runpy
from pathlib import Path

import pytest

import fvac

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_ciw_model_matches_erlang_s_formula():
    pytest.importorskip("ciw")
    example = runpy.run_path(EXAMPLES / "ciw_blocking.py")
    assert example["erlang_loss"]() < 1e-8
    result = fvac.estimate(example["exchange"], 12_000, event=lambda busy: busy >= 4, workers=1)
    assert abs(result.value - 0.01899) < result.high - result.low < 0.03  # Poisson(1)'s tail


def test_the_ported_model_matches_simpy_and_the_formula():
    pytest.importorskip("simpy")
    example = runpy.run_path(EXAMPLES / "simpy_port.py")
    assert example["lost_in_simpy"](3, 10_000) == pytest.approx(1 / 15, abs=0.015)
    result = fvac.estimate(example["ported"](10), 150_000, quantity="ratio", workers=1)
    exact = example["lost_exactly"](10)
    assert abs(result.value - exact) < result.high - result.low < exact


def test_a_simpy_model_is_refused_with_a_pointer():
    simpy = pytest.importorskip("simpy")

    def start(rng):
        env = simpy.Environment()
        env.process(env.timeout(1) for _ in range(10))
        return env

    wrapped = fvac.Simulator(start, lambda env, *_: fvac.outcome(env), observe=lambda env: env.now)
    for model in (start(None), wrapped):
        with pytest.raises(fvac.FvacError, match=r"examples/simpy_port\.py"):
            fvac.estimate(model, 1000)
