import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fvac
from fvac.learning.neural import updates
from fvac.learning.neural.recording import RecordingPopulation
from fvac.learning.neural.replay import NONE, ReplayBuffer
from fvac.learning.neural.restarts import Restarts
from fvac.learning.neural.returns import Returns
from fvac.learning.neural.swarm import Swarm
from fvac.learning.neural.trials import Trials
from fvac.learning.train import new_task
from fvac.observations import vector
from fvac.partitions.grid import Grid
from fvac.policies.encoding import Encoding

quick = settings(max_examples=25, deadline=None, derandomize=True)


def test_a_vector_holds_the_numbers_by_name_and_no_text():
    observation = {"b": np.array([[1, 2]], np.uint8), "a": (0.5, "word", [True, 7]), "c": "text"}
    assert vector(observation).tolist() == [0.5, 1, 7, 1, 2]


@quick
@given(st.integers(1, 40), st.integers(-30, 30), st.integers(0, 100))
def test_a_grid_has_a_moderate_number_of_cells_in_any_units(dimensions, power, seed):
    sample = np.random.default_rng(seed).uniform(-1, 1, (3000, dimensions))
    sample = np.hstack([sample, np.ones((3000, 1)), sample[:, :1] * (dimensions > 6)])
    keys = Grid.fit(sample, 200).keys(sample)
    assert 100 <= len(set(keys)) <= 800
    assert Grid.fit(sample * 2.0**power, 200).keys(sample * 2.0**power) == keys


def test_a_grid_goes_on_beyond_its_sample():
    grid = Grid.fit(np.array([[0.0], [1.0]]), 10)
    first, same, *far = grid.keys(np.array([[0.01], [0.09], [-50.0], [50.0], [1e30]]))
    assert first == same
    assert len({first, *far}) == 4


def test_codes_in_an_image_get_an_input_each_and_numbers_are_standardised():
    images = [[[0, 5], [1, 5]], [[2, 9], [0, 5]]]
    sample = [(10.0 * n, np.array([image], np.uint8)) for n, image in enumerate(images)]
    vectors = np.array([vector(observation) for observation in sample])
    inputs = Encoding.fit(sample[0], vectors).inputs(vectors)
    assert inputs.tolist() == [
        [-1, 1, 0, 0, 0, 1, 0, 1, 0, 1, 0],
        [+1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0],
    ]


def grown_tree(seed, count, capacity):
    """Mostly long paths, with some restarts and resets."""
    rng, replay = np.random.default_rng(seed), ReplayBuffer(1, 2)
    replay.capacity = capacity
    for number in range(count):
        parent = rng.choice([number - 1, rng.integers(-1, number), NONE], p=[0.8, 0.1, 0.1])
        replay.add(parent=np.array([parent]), reward=np.array([number]))
    return replay


@quick
@given(st.integers(0, 100), st.integers(1, 90), st.sampled_from([37, 100]))
def test_paths_draw_every_kept_transition_equally_often(seed, count, capacity):
    replay = grown_tree(seed, count, capacity)
    numbers = replay.paths(20_000, 6, np.random.default_rng(seed))
    assert (replay[numbers]["reward"] == numbers).all()
    counts = np.bincount(numbers[-1], minlength=count)[replay.oldest :]
    expected = 20_000 / min(count, capacity)
    assert np.abs(counts - expected).max() <= 5 * expected**0.5


@quick
@given(st.integers(0, 100), st.sampled_from([37, 100]))
def test_an_ancestry_follows_the_parents_as_far_as_they_are_kept(seed, capacity):
    replay = grown_tree(seed, 90, capacity)
    path = np.array(replay.ancestry(89))
    parents = replay[path]["parent"]
    assert path[0] == 89
    assert (parents[:-1] == path[1:]).all()
    assert parents[-1] < replay.oldest


def test_lambda_returns_on_a_worked_example():
    rewards, discounts, values = np.array([[1, 2, 3], [0.5, 0.5, 0], [10, 20, 30]], np.float32)
    returns = updates.lambda_returns(rewards, discounts, values, np.array([True, False, False]))
    first = 1 + 0.5 * ((1 - updates.TRACE) * 10 + updates.TRACE * 12)
    assert returns.tolist() == pytest.approx([first, 12, 3])


@quick
@given(st.integers(0, 100), st.sampled_from(["episodic", "discounted", "average"]))
def test_the_network_s_units_keep_every_episode_s_return(seed, objective):
    rng, replay = np.random.default_rng(seed), ReplayBuffer(1, 2)
    rewards, durations = rng.normal(-3, 1, 30) * 1e6, rng.exponential(2, 30)
    ends = np.arange(30) == 29
    replay.add(parent=np.full(30, NONE), reward=rewards, duration=durations, terminated=ends)
    returns = Returns.fit(
        new_task(corridor(), None, 0, objective=objective, discount=0.9), replay.rows
    )
    weights = returns.discount ** (np.cumsum(durations) - durations)
    value = returns.baseline + returns.scale * weights @ returns.rewards(replay.rows)
    assert value == pytest.approx(weights @ rewards)
    assert objective != "discounted" or returns.discount == 0.9


def corridor(length=25):
    """One action in three leads on, and which depends on the place. The others lead back."""

    def step(place, action, rng):
        place = place + 1 if action == place % 3 else 0
        return fvac.outcome(place, reward=place == length, done=place == length)

    return fvac.Simulator(0, step, actions=3, objective="episodic")


def test_a_search_finds_a_path_without_circles_that_chance_never_would():
    population = RecordingPopulation(new_task(corridor(), None, 0))
    swarm = Swarm(population, restarts=True)
    for until in (100, 2000):
        swarm.run(until, None, longest=500)
    replay, searched = population.replay, np.array(swarm.searched)
    found = searched[replay[searched]["terminated"]]
    assert len(found) >= 14
    for number in found:
        path = replay[np.array(replay.ancestry(number))]
        assert path["before"].ravel().tolist() == list(range(24, -1, -1))


def test_scouts_go_further_than_plain_episodes():
    def reach(restarts):
        population = RecordingPopulation(new_task(gymnasium.make("MountainCar-v0"), None, 0))
        swarm = Swarm(population, restarts)
        for until in range(500, 6001, 500):
            swarm.run(until, None, longest=200)
        return population.replay.rows["after"][:, 0].max()

    assert reach(restarts=False) < 0.5 <= reach(restarts=True)


def test_the_user_s_cells_replace_the_grid():
    task = new_task("MountainCar-v0", None, 0, cell=lambda observation: observation[1] > 0)
    swarm = Swarm(RecordingPopulation(task), restarts=True)
    for until in (500, 1000):
        swarm.run(until, None, longest=200)
    assert len(swarm.restarts.cells) == 2


def test_a_full_archive_still_restarts_in_the_cell_that_it_names():
    problem = fvac.Simulator(0.0, lambda x, action, rng: fvac.outcome(rng.random()), actions=2)
    population = RecordingPopulation(new_task(problem, None, 0))
    restarts, slots = Restarts(population, repeating=True), population.allocate(100)
    population.reset(slots)
    for _ in range(50):
        restarts.visit(slots, population.advance(slots, np.zeros(100, int)))
    stored = population.engine.observations(restarts.archive.slots)
    assert [vector(observation).tobytes() for observation in stored] == restarts.cells


class Always:
    def __init__(self, action):
        self.action = action

    def scores(self, vectors):
        return np.eye(3)[[self.action] * len(vectors)]


def test_trials_keep_the_better_policy_and_never_pass_the_budget():
    def step(x, action, rng):
        return fvac.outcome(x, reward=action + rng.normal(0, 0.1), done=True)

    task = new_task(fvac.Simulator(0.5, step, actions=3, objective="episodic"), None, 0)
    trials, champions = Trials(task, RecordingPopulation(task)), []
    for action, steps in [(1, 100), (0, 100), (2, 3), (2, 100)]:
        until = task.engine.steps + steps
        trials.begin(Always(action))
        while trials.on_trial:
            trials.go_on(until, longest=10)
        champions.append(trials.champion.policy.action)
        assert task.engine.steps <= until
    assert champions == [1, 1, 1, 2]
    assert trials.champion.score == pytest.approx(2, abs=4 * 0.1 / 6**0.5)
