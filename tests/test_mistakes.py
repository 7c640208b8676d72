"""Slips that users make: each gets what was meant, or a message that names it."""

import functools

import gymnasium
import numpy as np
import pytest

import fvac
from fvac.experiments.spec import read_spec


def step(jobs, action, rng):
    return fvac.outcome(min(jobs + 1, 5) if rng.random() < 0.3 else max(jobs - 1, 0))


def grow(items, action):
    items.append(0)
    return []


class NoInfo(gymnasium.Env):
    action_space = observation_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 0.0, False, False, None


QUEUE = fvac.Simulator(0, step)


def estimate(problem=QUEUE, **options):
    return fvac.estimate(problem, 3000, workers=1, **options)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: fvac.Simulator(0, lambda jobs, rng: 0), r"step must be .*not one of \(jobs, rng"),
        (lambda: fvac.Simulator(0, step, parameters=[1]), "rng, parameters"),
        (lambda: fvac.Simulator(lambda: 0, step), r"start must be a function of \(rng\)"),
        (lambda: fvac.Simulator(0, lambda *_: 0, parameters={"a": 1}), "list of numbers"),
        (lambda: fvac.RateModel(0, lambda jobs: []), "transitions must be a function"),
        (lambda: fvac.solve(fvac.RateModel(0, lambda *_: [(0.5, 1)])), "must yield or list"),
        (lambda: estimate(fvac.RateModel(0, lambda *_: None)), "must yield or list"),
        (lambda: fvac.solve(fvac.RateModel([], grow)), "changed the state"),
        (lambda: estimate(event=lambda jobs: "no"), "True or False, but gave 'no'"),
        (lambda: estimate(event=lambda jobs: [False]), "True or False"),
        (lambda: estimate("mm1k", event=lambda jobs: jobs / 10), "True or False"),
        (lambda: fvac.solve("mm1k", event=lambda jobs: jobs / 10), "True or False"),
        (lambda: estimate(event=lambda jobs, time: True), "event must be a function"),
        (lambda: estimate(progress=True), "progress must be a function"),
        (lambda: estimate(policy="policy.npz"), "load_policy"),
        (lambda: fvac.solve("maze-6x8", fvac.solve("routing")), "has 3 actions, but .* 4"),
        (lambda: fvac.problem("model.py"), "model.py:queue"),
        (lambda: fvac.train(NoInfo(), 100), "NoneType"),
        (lambda: fvac.compare("maze-4x5", [{"particles": 3}]), "names no method"),
        (lambda: fvac.compare("maze-4x5", [{"method": "fvac", "seeds": 3}]), "whole comparison"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises(fvac.FvacError, match=message):
        slip()


def test_a_duration_must_be_one_number():
    model = fvac.Simulator(0, lambda *_: fvac.outcome(0, duration=np.ones(2)))
    with pytest.raises(fvac.FvacError, match="single numbers"):
        estimate(model, check=False)


def test_a_forgotten_event_is_pointed_out_soon():
    result = fvac.estimate(fvac.TabularMDP([np.eye(2)[::-1]], [0, 0]))
    assert "name an event" in result.reason
    assert result.steps < 3e6


def test_a_discount_makes_the_objective_discounted():
    alone = fvac.solve("maze-4x5", discount=0.9)
    assert alone.value == fvac.solve("maze-4x5", objective="discounted", discount=0.9).value
    assert fvac.train("maze-4x5", 100, discount=0.9).objective == alone.objective == "discounted"


def test_a_result_stands_for_its_policy():
    solution = fvac.solve("routing")
    assert fvac.solve("routing", solution).value == solution.value


def test_solve_sees_a_variable_that_has_changed():
    rates = [1.0]
    model = fvac.RateModel(0, lambda on, _: [fvac.transition(1 if on else rates[0], 1 - on)])
    assert fvac.solve(model, event=bool).value == pytest.approx(1 / 2)
    rates[0] = 3.0
    assert fvac.solve(model, event=bool).value == pytest.approx(3 / 4)


def test_false_is_false_on_the_command_line(call_fvac):
    text = call_fvac("solve", "FrozenLake-v1", "--set", "is_slippery=false", "--json")[1]
    assert '"value": 1.0' in text


def test_a_method_that_always_fails_fails_the_command(call_fvac):
    methods = "--method", "fvac", "--method", "fvrl"
    code, text = call_fvac(
        "compare", "maze-4x5", *methods, "--seeds=1", "--steps=99", "--workers=1"
    )
    assert "Every run of fvrl failed" in code
    assert "1 (1 failed)" in text


def test_a_toml_file_as_windows_saves_it(tmp_path):
    lines = 'Title = "Étude"', "", 'PROBLEM = "Maze-4x5"', 'objective = "Average"', "[Methods]"
    text = "\r\n".join([*lines, 'Method = "FVAC"', 'label = "Mine"'])
    (tmp_path / "study.toml").write_text(text, encoding="utf-8-sig", newline="")
    comparison = fvac.compare(**read_spec(tmp_path / "study.toml"), seeds=1, steps=99, workers=1)
    assert list(comparison.methods) == ["Mine"]


def test_the_order_of_rows_does_not_renumber_actions(tmp_path):
    rows = ["a,wait,a,1,0", "a,go,b,1,0", "b,wait,b,1,1", "b,go,a,1,0"]
    for name, order in (("one.csv", rows), ("two.csv", [rows[1], rows[0], *rows[2:]])):
        (tmp_path / name).write_text("\n".join(["state,action,next,p,reward", *order]))
    assert fvac.solve(tmp_path / "two.csv", fvac.solve(tmp_path / "one.csv").policy).value == 1


def test_a_decorator_may_supply_an_argument():
    def raw(jobs, action, rng, load):
        return fvac.outcome(int(rng.random() < load), reward=jobs)

    wrapped = functools.wraps(raw)(lambda *given: raw(*given, 0.25))
    assert estimate(fvac.Simulator(0, wrapped)).value == pytest.approx(0.25, abs=0.05)


def test_a_policy_may_fill_the_same_array_each_time():
    row = np.zeros(2)

    def policy(jobs):
        row[:] = jobs < 8, jobs >= 8
        return row

    assert fvac.solve("speed-queue", policy).value == pytest.approx(fvac.solve("speed-queue").value)
