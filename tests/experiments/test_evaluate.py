import json

import pytest

import fvac


@pytest.mark.parametrize(
    ("problem", "policy", "objective", "steps"),
    [
        ("maze-6x8", "uniform", "average", 5e5),
        ("routing", None, "average", 2e6),
        ("maze-4x5", None, "discounted", 2e5),
        ("maze-6x8", "uniform", "discounted", 1e6),
        ("FrozenLake-v1", None, "episodic", 4e4),
    ],
)
def test_fresh_samples_agree_with_the_exact_value(problem, policy, objective, steps):
    aim = {"objective": objective, "discount": 0.97}
    policy = policy or fvac.solve(problem, **aim).policy
    exact = fvac.solve(problem, policy, **aim).value
    result = fvac.evaluate(problem, policy, steps, **aim)
    assert result.reliable
    assert result.rel_error < 0.2
    assert result.value == pytest.approx(exact, rel=4 * result.rel_error, abs=0)


def test_the_command_takes_a_runs_folder(call_fvac):
    call_fvac("train", "maze-6x8", "--steps", 2000, "--out", "run")
    result = json.loads(call_fvac("evaluate", "maze-6x8", "run", "--steps", "1e5", "--json")[1])
    assert result["value"] == pytest.approx(1 / 23, rel=4 * result["rel_error"])
