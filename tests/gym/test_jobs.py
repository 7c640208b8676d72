"""Whole jobs on environments and plain Python simulators, and the checks that go with them."""

import json
import math
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gymnasium
import numba
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import fvac
import fvac.envs
from fvac.problems.catalog import BUILT_INS


class Corridor(gymnasium.Env):
    """Every step costs 1. Action 1 goes on, and action 0 goes back to the start."""

    action_space = spaces.Discrete(2)

    def __init__(self, length=12):
        self.length, self.observation_space = length, spaces.Discrete(length + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = (self.place + 1) * action
        return self.place, -1.0, self.place == self.length, False, {}


class Queue(gymnasium.Env):
    action_space, observation_space = spaces.Discrete(1), spaces.Discrete(13)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.jobs = 0
        return 0, {}

    def step(self, action):
        terminated = False
        self.jobs = min(self.jobs + 1, 12) if random.random() < 0.25 else max(self.jobs - 1, 0)
        return self.jobs, 0.0, terminated, False, {}


FULL = 3**-12 * (2 / 3) / (1 - 3**-13)


def near(result, exact):
    return abs(result.value - exact) < result.high - result.low < 2 * exact


def test_a_constant_reward_still_teaches_the_way_out():
    training = fvac.train(Corridor(), 3000)
    assert training.objective == "episodic"
    assert [training.policy(place) for place in range(12)] == [1] * 12


def test_estimate_on_an_environment_with_a_global_generator():
    before = random.getstate()
    result = fvac.estimate(Queue(), 100_000, event=lambda jobs: jobs == 12, workers=1)
    assert near(result, FULL)
    assert result.steps <= 100_000
    assert 0 < result.check_steps <= 300
    assert random.getstate() == before


@pytest.mark.parametrize("make", [lambda rng: rng, lambda rng: random.Random(1)])
def test_a_state_may_hold_its_generator(make):
    def step(state, action, rng):
        up = state.rng.random() < 0.25
        state.jobs = min(state.jobs + 1, 12) if up else max(state.jobs - 1, 0)
        return fvac.outcome(state)

    queue = fvac.Simulator(
        lambda rng: SimpleNamespace(jobs=0, rng=make(rng)), step, observe=lambda state: state.jobs
    )
    assert fvac.check(queue).diverged
    assert near(fvac.estimate(queue, 50_000, event=lambda jobs: jobs == 12, workers=1), FULL)


def test_an_estimate_is_the_same_on_a_pickled_environment():
    own = random.Random(0)
    env = gymnasium.wrappers.TransformReward(Queue(), lambda _: own.random())
    with ThreadPoolExecutor(1) as executor:
        sent = fvac.estimate(env, 5000, executor=executor)
    assert sent.value == fvac.estimate(env, 5000, workers=1).value
    assert near(sent, 0.5)


def test_the_user_s_environment_goes_on_as_if_untouched():
    env, twin = (gymnasium.make("Taxi-v4", is_rainy=True) for _ in range(2))
    for each in (env, twin):
        each.reset(seed=3)

    def both_step(*_):
        assert env.step(0)[:4] == twin.step(0)[:4]

    watched = fvac.train(env, 3000, callback=both_step)
    for _ in range(20):
        both_step()
    alone = fvac.train(gymnasium.make("Taxi-v4", is_rainy=True), 3000)
    assert list(map(watched.policy, range(500))) == list(map(alone.policy, range(500)))


@pytest.mark.parametrize("budget", [1, 50, 999, 5000])
def test_every_step_is_counted_and_within_the_budget(budget):
    calls = []

    class Counted(Corridor):
        log = calls.append

        def reset(self, **options):
            self.log(0)
            return super().reset(**options)

        def step(self, action):
            self.log(0)
            return super().step(action)

    training = fvac.train(Counted(400), budget)
    assert training.steps <= budget
    assert 0 < training.check_steps <= 300
    assert len(calls) == training.steps + training.check_steps


def test_state_that_escapes_only_deep_down_stops_the_run():
    class Deep(Corridor):
        outside = SimpleNamespace(visits=0)

        def step(self, action):
            place, reward, *rest = super().step(action)
            self.outside.visits += place > 40
            return place, reward - self.outside.visits * 1e-6, *rest

    fvac.check(Deep(2000))
    with pytest.raises(fvac.FvacError, match=r"not faithful: .* the reward was"):
        fvac.train(Deep(2000), 50_000)


def test_state_that_escapes_only_in_rare_states_stops_an_estimate():
    class Deep(Queue):
        outside = SimpleNamespace(visits=0)

        def step(self, action):
            jobs, _, *rest = super().step(action)
            self.outside.visits += jobs > 8
            return jobs, float(self.outside.visits * (jobs > 8)), *rest

    fvac.check(Deep())
    with pytest.raises(fvac.FvacError, match="steps into an episode"):
        fvac.estimate(Deep(), 200_000, event=lambda jobs: jobs == 12, workers=1)


def test_a_plain_simulator_with_state_in_a_closure_is_refused():
    history = []

    def step(state, action, rng):
        history.append(state)
        return fvac.outcome(len(history) % 7)

    with pytest.raises(fvac.FvacError, match="not faithful"):
        fvac.estimate(fvac.Simulator(0, step), 1000)


def test_a_compiled_step_that_ignores_its_generator_gets_a_note():
    @numba.njit
    def step(state, action, rng):
        return fvac.outcome(state, reward=np.random.random())  # noqa: NPY002

    assert "seed does not fix" in fvac.check(fvac.Simulator(0, step)).notes[0]


def test_built_ins_are_not_checked_for_jobs():
    assert fvac.train("maze-4x5", 100).check_steps == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: (0, math.nan, False, False, {}), "NaN"),
        (lambda: (math.nan, 0.0, False, False, {}), "NaN"),
        (lambda: (0, 0.0, False, {}), "expected 5"),
    ],
)
def test_a_step_that_fails_halfway_stops_the_run_and_spares_the_environment(fault, message):
    class Failing(Corridor):
        def step(self, action):
            return fault() if self.place == 60 else super().step(action)

    env = Failing(100)
    env.reset()
    env.step(1)
    with pytest.raises(fvac.FvacError, match=message):
        fvac.train(env, 20_000)
    assert env.step(1)[0] == 2


def test_nan_in_a_real_observation_stops_the_run():
    env = gymnasium.make("MountainCar-v0")
    env.unwrapped.force = math.nan
    with pytest.raises(fvac.FvacError, match="NaN"):
        fvac.check(env)


def test_a_run_on_an_environment_resumes_to_the_same_result(tmp_path):
    def stop(row, learner):
        if row["steps"] > 1500:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        fvac.train("FrozenLake-v1", 5000, out=tmp_path / "run", callback=stop)
    resumed = fvac.train("FrozenLake-v1", 5000, out=tmp_path / "run", resume=True)
    assert resumed.history == fvac.train("FrozenLake-v1", 5000).history


@pytest.mark.parametrize(
    ("name", "optimum"),
    [("FrozenLake-v1", 0.744), ("FrozenLake8x8-v1", 0.913), ("CliffWalkingSlippery-v1", -64.7)],
)
def test_exact_optima_include_the_time_limit(name, optimum):
    assert fvac.solve(name).value == pytest.approx(optimum, rel=1e-3)


def test_a_wrapped_table_is_not_taken_for_the_truth():
    with pytest.raises(fvac.FvacError, match="no transition table"):
        fvac.solve(gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), abs))


def test_estimate_agrees_with_the_table_under_a_time_limit():
    problem = fvac.problem("FrozenLake-v1", max_episode_steps=8)
    exact = fvac.solve(problem, "uniform", objective="average").value
    assert near(fvac.estimate(problem, 60_000, workers=1), exact)


@pytest.mark.parametrize("name", BUILT_INS)
def test_built_ins_pass_gymnasium_s_checker(name):
    env = gymnasium.make(f"fvac/{name}-v0")
    check_env(env.unwrapped)
    env.reset(seed=0)
    env.action_space.seed(0)
    assert all(env.step(env.action_space.sample())[0] in env.observation_space for _ in range(300))


def test_a_registered_built_in_keeps_its_parameters_and_its_time():
    env = gymnasium.make("fvac/mm1k-v0", capacity=5, load=0.5)
    result = fvac.estimate(env, 30_000, event=lambda jobs: jobs == 5)
    assert near(result, 1 / 63)


def test_other_jobs_do_not_import_gymnasium():
    code = "import sys, fvac; fvac.train; fvac.check; sys.exit('gymnasium' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_command(call_fvac):
    report = json.loads(call_fvac("check", "FrozenLake-v1", "--json")[1])
    assert (report["faithful"], report["diverged"], report["method"]) == (True, True, "snapshot")
