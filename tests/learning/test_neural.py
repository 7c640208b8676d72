"""Whole runs. Most share one shape of network, so that it is compiled once."""

import subprocess
import sys

import gymnasium
import jax
import numpy as np
import pytest
from jax.example_libraries import stax

import fvac
from fvac.learning.default import default_learner
from fvac.learning.neural.learner import NeuralLearner
from fvac.learning.train import new_task
from fvac.report.figures import png
from fvac.report.plane import plane_figure

POINTS = [(x, y) for x in (-0.9, -0.5, 0.5, 0.9) for y in (-0.5, 0.5)]


def anywhere(rng):
    return tuple(rng.uniform(-1, 1, 2).tolist())


def one_choice(reward, **options):
    def step(point, action, rng):
        return fvac.outcome(point, reward=reward(point[0], action, rng), done=True)

    return fvac.Simulator(anywhere, step, actions=2, objective="episodic", **options)


def sides(scale=1.0, **options):
    """Action 1 earns x, so it is right where x is positive."""
    return one_choice(lambda x, action, rng: scale * x * action, **options)


def actions(training):
    return [training.policy(point) for point in POINTS]


@pytest.fixture(scope="module")
def trained():
    return fvac.train(sides(), 3000)


def test_the_policy_and_the_value_are_the_exact_ones(trained):
    assert actions(trained) == [x > 0 for x, _ in POINTS]
    assert trained.steps <= 3000
    plane = trained.details["plane"]
    centres = np.convolve(plane["x"], [0.5, 0.5], "valid")
    assert np.abs(np.array(plane["values"]).T - np.maximum(centres, 0)).max() < 0.1


def test_the_units_of_rewards_change_nothing(trained):
    scaled = fvac.train(sides(2.0**-40), 3000)
    assert (scaled.policy.preferences(POINTS) == trained.policy.preferences(POINTS)).all()


def test_a_rare_prize_is_worth_its_mean():
    def lottery(x, action, rng):
        return 10.0 * (rng.random() < (0.2 if x > 0 else 0.02)) if action else 1.0

    policy = fvac.train(one_choice(lottery), 30_000).policy
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    assert np.mean(policy.predict(points)[0] == (points[:, 0] > 0)) > 0.95


@pytest.mark.parametrize(("objective", "best"), [("episodic", 1), ("average", 0)])
def test_the_objective_decides_between_a_quick_and_a_large_reward(objective, best):
    def step(point, action, rng):
        return fvac.outcome(point, reward=1.0 + action, duration=1.0 + 3 * action, done=True)

    training = fvac.train(fvac.Simulator(anywhere, step, actions=2), 4000, objective=objective)
    assert actions(training) == [best] * len(POINTS)


def test_only_allowed_actions_are_taken():
    def reward(x, action, rng):
        assert action == 0 or x < 0.7
        return x * action

    training = fvac.train(one_choice(reward, allowed=lambda point: [True, point[0] < 0.7]), 3000)
    assert actions(training) == [0 < x < 0.7 for x, _ in POINTS]


def test_the_mountain_car_gets_to_the_top():
    policy, env = fvac.train("MountainCar-v0", 15_000).policy, gymnasium.make("MountainCar-v0")
    for seed in range(5):
        (observation, _), terminated, truncated = env.reset(seed=seed), False, False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(policy(observation))
        assert terminated


def test_a_policy_carries_over_to_images_that_it_never_saw():
    def image(depth, rng):
        return depth, rng.integers(0, 3, (5, 5))

    def step(state, action, rng):  # 3 ** -12 is the chance of getting through at random
        depth, codes = state
        after = image(depth + 1, rng) if action == codes[2, 2] else state
        return fvac.outcome(after, reward=after[0] == 12, done=after[0] == 12)

    options = {"observe": lambda state: state[1], "objective": "episodic"}
    problem = fvac.Simulator(lambda rng: image(0, rng), step, actions=3, **options)
    policy = fvac.train(problem, 3000, network=True).policy
    unseen = np.random.default_rng(1).integers(0, 3, (200, 5, 5))
    assert np.mean(policy.predict(unseen)[0] == unseen[:, 2, 2]) > 0.95


def test_a_resumed_run_ends_as_an_uninterrupted_one(tmp_path):
    def interrupt(row, learner):
        if row["iteration"] == 10:
            raise KeyboardInterrupt

    whole = fvac.train(sides(), 6500)
    with pytest.raises(KeyboardInterrupt):
        fvac.train(sides(), 6500, out=tmp_path / "run", callback=interrupt)
    resumed = fvac.train(sides(), 6500, out=tmp_path / "run", resume=True)
    assert (resumed.policy.preferences(POINTS) == whole.policy.preferences(POINTS)).all()


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_a_saved_policy_acts_the_same_in_a_new_process(trained, tmp_path):
    trained.policy.save(path := tmp_path / "policy.npz")
    code = f"import fvac; print(fvac.load_policy({str(path)!r}).preferences({POINTS}).tolist())"
    assert run_python(code).stdout.strip() == str(trained.policy.preferences(POINTS).tolist())


def test_a_tabular_run_does_not_import_jax():
    code = "import fvac, sys; fvac.train('FrozenLake-v1', 50); print('jax' in sys.modules)"
    assert run_python(code).stdout.strip() == "False"


def narrow(outputs):
    return stax.serial(stax.Dense(8), stax.Tanh, stax.Dense(outputs))


def test_a_user_s_network_is_trained_and_needed_again_to_load(tmp_path):
    training = fvac.train(sides(), 3000, network=narrow)
    assert jax.tree.leaves(training.policy.weights)[0].shape == (2, 8)
    training.policy.save(path := tmp_path / "policy.npz")
    loaded = fvac.load_policy(path, network=narrow)
    assert [loaded(point) for point in POINTS] == [x > 0 for x, _ in POINTS]
    with pytest.raises(fvac.FvacError, match="same network"):
        fvac.load_policy(path)
    with pytest.raises(fvac.FvacError, match="do not fit"):
        fvac.load_policy(path, network=stax.Dense)


class Board(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, side):
        self.observation_space = gymnasium.spaces.Box(0, 3, (side, side), np.uint8)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.low, {}

    def step(self, action):
        return self.observation_space.low, 0.0, True, False, {}


@pytest.mark.parametrize(
    ("problem", "network", "neural"),
    [
        ("CartPole-v1", None, True),
        ("CartPole-v1", False, False),
        ("Blackjack-v1", None, False),
        ("Blackjack-v1", True, True),
        (Board(3), None, False),
        (Board(7), None, True),
    ],
)
def test_the_observations_choose_between_a_table_and_a_network(problem, network, neural):
    learner = default_learner(new_task(problem, 100, 0), network)
    assert isinstance(learner, NeuralLearner) == neural


@pytest.mark.parametrize("steps", [1, 2, 17, 600, 1100])
def test_without_a_reward_any_budget_is_kept_and_the_result_says_so(steps):
    training = fvac.train(sides(0.0), steps, check=False)
    assert training.steps == steps
    assert "No reward" in training.notes[-1]
    assert set(actions(training)) <= {0, 1}


def test_rewards_too_far_apart_for_a_network_are_reported(trained):
    training = fvac.train(one_choice(lambda x, action, rng: -1e12 if x > 0.9 else x), 600)
    assert "million" in training.notes[-1]
    assert not any("million" in note for note in trained.notes)


def moving_to(after):
    return fvac.Simulator((0.0, 0.0), lambda x, action, rng: fvac.outcome(after), actions=2)


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        (sides(), {"network": "big"}, "network must be"),
        (sides(), {"network": lambda outputs: stax.Dense(7)}, "that many outputs"),
        (sides(), {"network": lambda outputs: None}, "pair"),
        (sides(), {"width": 3}, "Unknown setting"),
        (sides(), {"restarts": "no"}, "True or False"),
        (moving_to((0.0, np.inf)), {}, "infinity"),
        (moving_to((0.0, 1.0, 2.0)), {}, "as many numbers"),
        (Board(100), {}, "1 to 4,096"),
    ],
)
def test_bad_input_is_named(problem, settings, message):
    with pytest.raises(fvac.FvacError, match=message):
        fvac.train(problem, 100, check=False, **settings)


@pytest.mark.parametrize(("point", "message"), [((1.0,), "2 numbers"), ((np.nan, 0.0), "NaN")])
def test_a_policy_refuses_an_observation_that_it_cannot_read(trained, point, message):
    with pytest.raises(fvac.FvacError, match=message):
        trained.policy(point)


def test_the_plane_shows_each_action_where_it_is_taken(trained):
    figure = plane_figure(trained.details["plane"], names=("$x", "y"))
    shown = figure.axes[0].collections[0].get_array()
    assert (shown[:, :25].max(), shown[:, -25:].min()) == (0, 1)
    assert png(figure).startswith(b"\x89PNG")
