"""Observation and action spaces, masks, and policies in an environment's own terms."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from hypothesis import given
from hypothesis import strategies as st

import fvac
from fvac.copying.gym.spaces import describe
from fvac.engine.engine import Engine
from fvac.observations import hashable

OBSERVATIONS = [
    spaces.Discrete(3, start=-7),
    spaces.MultiDiscrete([2, 2], start=[5, -1]),
    spaces.MultiBinary(2),
    spaces.Box(-1, 0, (2, 1), np.int8),
    spaces.Tuple([spaces.Discrete(2, start=1), spaces.Discrete(2)]),
    spaces.Dict(b=spaces.Tuple([spaces.MultiBinary(1)]), a=spaces.Discrete(2)),
]
ACTIONS = [spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 2], start=[1, -3])]


class Guess(gymnasium.Env):
    """Each observation has one right action. The start is random."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def right(self, observation):
        spaces = describe(self.action_space, self.observation_space)
        flat = gymnasium.spaces.flatten(self.observation_space, observation)
        return spaces.actions[int(flat @ np.arange(1, len(flat) + 1)) % spaces.count]

    def reset(self, *, seed=None, options=None):
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.shown, float(np.array_equal(action, self.right(self.shown))), True, False, {}


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
@pytest.mark.parametrize("observations", OBSERVATIONS, ids=str)
def test_a_saved_policy_speaks_the_environment_s_terms(observations, actions, tmp_path):
    env = Guess(observations, actions)

    def watch(row, learner):
        assert actions.contains(learner.policy()(observations.sample()))

    fvac.train(env, 1500, callback=watch).policy.save(tmp_path / "policy")
    policy = fvac.load_policy(tmp_path / "policy")
    many = SyncVectorEnv([lambda: Guess(observations, actions)] * 12)
    observations.seed(0)
    chosen, _ = policy.predict(many.reset()[0])
    assert many.action_space.contains(chosen)
    assert many.step(chosen)[1].all()
    for own in many.envs:
        assert actions.contains(policy(own.shown))
        assert np.array_equal(policy(own.shown), env.right(own.shown))
        assert np.array_equal(policy.predict(own.shown)[0], policy(own.shown))
    assert actions.contains(policy("never seen"))


@pytest.mark.parametrize("observations", OBSERVATIONS, ids=str)
def test_the_number_of_observations(observations):
    observations.seed(0)
    seen = {hashable(observations.sample()) for _ in range(200)}
    assert fvac.problem(Guess(observations, ACTIONS[0])).states == len(seen)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-5, 5)), min_size=1, max_size=3))
def test_actions_are_numbered_one_to_one(parts):
    sizes, start = zip(*parts, strict=True)
    space = spaces.MultiDiscrete(sizes, start=start)
    described = describe(space, spaces.Discrete(1))
    actions = [described.action(number) for number in range(np.prod(sizes))]
    assert all(map(space.contains, actions))
    assert list(map(described.number, actions)) == list(range(len(actions)))
    assert described.number(np.add(start, sizes)) is None


@pytest.mark.parametrize(
    "mask", [([0, 1], np.array([1, 0, 1], np.int8)), np.array([0, 1, 1, 0, 1]), [0, 0, 0, 1, 0, 1]]
)
def test_masks_of_multidiscrete_actions(mask):
    described = describe(spaces.MultiDiscrete([2, 3]), spaces.Discrete(1))
    assert described.actions[described.mask(mask)].tolist() == [[1, 0], [1, 2]]


def test_action_masks_reach_the_engine_and_the_policy():
    taxi = gymnasium.make("Taxi-v4").unwrapped
    engine = Engine(fvac.problem("Taxi-v4"), 0)
    engine.reserve(50)
    for operation in (engine.reset, lambda slots: engine.advance(slots, 0)):
        operation(range(50))
        masks = np.array([taxi.action_mask(state) for state in engine.observations(range(50))])
        assert np.allclose(
            engine.action_probabilities[:50], masks / masks.sum(axis=1, keepdims=True)
        )
    policy = fvac.train("Taxi-v4", 300).policy
    assert all(taxi.action_mask(s)[policy(s, taxi.action_mask(s))] for s in range(500))


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
def test_estimate_takes_actions_or_probabilities(actions):
    env = Guess(OBSERVATIONS[0], actions)
    count = fvac.problem(env).actions
    assert fvac.estimate(env, 5000, policy=env.right).value == pytest.approx(1)
    spread = fvac.estimate(env, 20_000, policy=lambda _: np.full(count, 1 / count))
    assert spread.value == pytest.approx(1 / count, abs=spread.high - spread.low)
    with pytest.raises(fvac.FvacError, match="neither an action from"):
        fvac.estimate(env, 5000, policy=lambda _: 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "Pendulum-v1", "Discrete or MultiDiscrete actions"),
        (lambda: Guess(OBSERVATIONS[0], spaces.MultiDiscrete([10] * 30)), "the limit is"),
        (lambda: "FrozenLak-v1", "FrozenLake"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), "one gymnasium.Env"),
        (lambda: fvac.problem("Taxi-v4", rain=1), "rain"),
        (lambda: fvac.Environment(gymnasium.make("Taxi-v4"), get_state=vars), "two functions"),
        (lambda: fvac.Environment(gymnasium.make("Taxi-v4"), constants=["Q"]), "no such field"),
    ],
)
def test_refusals_name_the_cause(make, message):
    with pytest.raises(fvac.FvacError, match=message):
        fvac.train(make(), 100)
