import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fvac
from fvac.paper.actor import Actor
from fvac.paper.critic import Critic
from fvac.paper.fleming_viot import TRANSITION


def test_td_updates_on_a_worked_example():
    log = np.zeros(3, TRANSITION)
    log["cell"], log["after"], log["action"] = [0, 1, 0], [1, 0, 1], [1, 0, 1]
    log["reward"], log["duration"] = [1, 0, 0], 1
    critic = Critic(2, 2, least_step=0.1)
    critic.gain = 0.25
    critic.learn(log)
    assert critic.advantages.tolist() == [[0, -0.5], [0.5, 0]]
    assert critic.values.tolist() == [0.5, 0.5]


def test_the_actor_starts_uniform_and_follows_its_credit():
    actor = Actor(3, 2, 12, 0.05, np.random.default_rng(0))
    assert actor.probabilities() == pytest.approx(0.5, abs=0.01)
    for _ in range(30):
        actor.ascend(np.array([[1.0, 0], [0, 1], [0, 0]]), np.ones((3, 2), bool))
    assert actor.probabilities()[[0, 1], [0, 1]].min() > 0.9


def test_particles_solve_the_maze_more_often_than_plain_runs():
    paper, tdac = fvac.compare("maze-6x8", ["paper", "tdac"], range(1000, 1020), workers=1).table
    assert paper["solved"] >= max(1.5 * tdac["solved"], 0.5)
    assert tdac["steps"] == pytest.approx(paper["steps"], rel=0.01)


@pytest.mark.parametrize("method", ["paper", "tdac"])
def test_a_seed_fixes_the_result_compiled_or_not(method):
    maze = fvac.problem("maze-4x5", wind=0.2)
    first, second, other = (
        fvac.train(problem, seed=seed, method=method, iterations=4)
        for problem, seed in [(maze, 1), (maze.interpreted(), 1), (maze, 2)]
    )
    assert first.history == second.history != other.history
    assert np.array_equal(first.policy.scores, second.policy.scores)


@given(st.integers(1, 3000), st.sampled_from(["paper", "tdac"]))
def test_every_step_is_counted_and_the_budget_holds(budget, method):
    calls = []

    def start(rng):
        calls.append("reset")
        return 0

    def step(state, action, rng):
        calls.append("step")
        return fvac.outcome(state + action, reward=action, done=state + action == 3)

    problem = fvac.Simulator(start, step, 2, states=4)
    training = fvac.train(problem, budget, method=method, check=False)
    assert budget - 2 <= training.steps <= budget
    assert 0 <= len(calls) - training.steps <= 1


def test_forbidden_actions_are_never_taken():
    def step(state, action, rng):
        assert action != state
        return fvac.outcome(1 - state, reward=action == 2)

    problem = fvac.Simulator(0, step, 3, states=2, allowed=lambda state: np.arange(3) != state)
    policy = fvac.train(problem, method="paper", iterations=30).policy
    assert (policy(0), policy(1)) == (2, 2)


def test_a_given_absorption_set_is_used():
    training = fvac.train("maze-6x8", method="paper", iterations=1, absorption_set=[40, 41])
    assert training.history[0]["absorbed"] == 2
    assert "No reward" in training.notes[0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"particles": 1}, "particles must be a whole number of at least 2"),
        ({"epsilon": 2}, "epsilon"),
        ({"particels": 5}, "Unknown setting 'particels'"),
        ({"objective": "episodic"}, "average reward"),
        ({"steps": 0.5}, "steps"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(fvac.FvacError, match=cause):
        fvac.train("maze-4x5", method="paper", **settings)


@pytest.mark.parametrize(("states", "cause"), [(None, "states="), (3, "more observations")])
def test_the_number_of_states_must_be_right(states, cause):
    problem = fvac.Simulator(0, lambda s, a, rng: fvac.outcome(s + 1), 2, states=states)
    with pytest.raises(fvac.FvacError, match=cause):
        fvac.train(problem, method="paper")
