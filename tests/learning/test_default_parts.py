"""The default learner's particles, model, critic and allocation, each against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fvac
from fvac.engine.engine import Engine
from fvac.learning.tabular.actor import improve
from fvac.learning.tabular.agreement import DIRECTIONS, share_between_actions
from fvac.learning.tabular.critic import td_errors
from fvac.learning.tabular.effort import allot
from fvac.learning.tabular.likeness import positions, share_between_cells
from fvac.learning.tabular.model import empirical_model
from fvac.particles.growing import GrowingSet

SIZE = 40


def sampled(problem, each):
    """Particles that have taken `each` steps from every cell and action."""
    particles = GrowingSet(Engine(fvac.problem(problem), 0, learning=True))
    particles.run(1, np.zeros((0, particles.engine.actions), int), resets=1)
    while particles.visits.min() < each:
        particles.run(10**9, (each - particles.visits).astype(int))
    return particles


def model_of(particles):
    return empirical_model(particles.experience, particles.cells, "average", 1e12)


def ring(ups, downs):
    """Chances of a step up, by state, and of a step down, by action."""
    moves = np.zeros((len(downs), SIZE, SIZE))
    for action, down in enumerate(downs):
        for state, up in enumerate(ups):
            moves[action, state, (state + np.arange(-1, 2)) % SIZE] = down, 1 - up - down, up
    return fvac.TabularMDP(moves, np.zeros(SIZE)), moves


def error(model, particles, moves):
    """The root mean square error of the model's chances, whose rows must each sum to 1."""
    states, chances = np.array(particles.engine.cells.keys), model.branches["chance"]
    pairs = np.arange(model.visits.size).repeat(np.diff(model.bounds))
    cells, actions = np.divmod(pairs, len(moves))
    assert np.bincount(pairs, chances) == pytest.approx(1)
    true = moves[actions, states[cells], states[model.branches["target"]]]
    return np.sqrt(np.mean((chances - true) ** 2))


def test_particles_meet_each_need_exactly_and_count_each_step():
    particles = sampled("routing", 30)
    assert particles.cells == 13 * 13
    assert (particles.visits == 30).all()
    assert particles.engine.steps == 1 + particles.visits.sum()
    assert particles.experience.outcomes["count"].sum() == particles.visits.sum()


def test_exploring_tries_each_action_once():
    particles = GrowingSet(Engine(fvac.problem("deep-sea"), 0, learning=True))
    assert particles.run(10**6, np.zeros((0, 2), int), resets=1, exploring=True) == 1 + 30 * 31
    assert (particles.visits == 1).all()


def test_critic_and_actor_reach_the_optimum_of_a_known_model():
    model = model_of(sampled("deep-sea", 1))
    actions = np.zeros(len(model.visits), int)
    critique = improve(model, actions)
    advantages = td_errors(model, actions, critique).advantages
    assert critique.gain == pytest.approx(0.033, rel=1e-9)
    assert advantages.max(axis=1) == pytest.approx(0, abs=1e-9)


def test_the_critic_measures_the_noise_of_rewards():
    problem = fvac.Simulator(
        0, lambda state, action, rng: fvac.outcome(0, rng.normal(action, 3)), 2
    )
    model, actions = model_of(sampled(problem, 2500)), np.zeros(1, int)
    errors = td_errors(model, actions, improve(model, actions))
    assert errors.noise[0] == pytest.approx([3, 3], abs=4 * 3 / np.sqrt(2 * 2500))
    assert errors.advantages[0] == pytest.approx([-1, 0], abs=4 * 3 * np.sqrt(2 / 2500))


@pytest.mark.parametrize(
    ("ups", "each", "bound"),
    [
        (np.full(SIZE, 0.3), 100, 0.5),
        (np.linspace(0.1, 0.5, SIZE), 100, 1.02),
        (np.linspace(0.29, 0.31, SIZE), 20_000, 1.02),
    ],
    ids=["alike", "unlike", "nearly alike"],
)
def test_sharing_between_cells_helps_where_they_are_alike_and_does_no_harm(ups, each, bound):
    problem, moves = ring(ups, (0.2, 0.4))
    particles = sampled(problem, each)
    model = model_of(particles)
    plain = error(model, particles, moves)
    share_between_cells(model, positions(particles.engine.cells.keys))
    assert error(model, particles, moves) < bound * plain


@pytest.mark.parametrize(("downs", "bound"), [((0.3, 0.3, 0.3), 0.75), ((0.1, 0.25, 0.4), 1.0)])
def test_sharing_between_actions_helps_with_the_outcomes_that_they_do_not_affect(downs, bound):
    problem, moves = ring(np.linspace(0.1, 0.5, SIZE), downs)
    particles, priors = sampled(problem, 400), np.full(DIRECTIONS, 0.5)
    for _ in range(10):
        model = model_of(particles)
        priors = share_between_actions(model, model.visits, priors)
    assert error(model, particles, moves) < bound * error(model_of(particles), particles, moves)


def test_positions_keep_moves_alike():
    first, second, third, fourth = positions([(0, 5), (1, 5), (7, -2), (8, -2)]).tolist()
    assert (second - first) % 2**64 == (fourth - third) % 2**64
    assert len(set(positions([(0, 1), (1, 0), (0, "a"), (0, "b"), (0, 0.5)]))) == 5


@given(
    arrays(float, (6, 2), elements=st.just(0.0) | st.floats(1e-30, 1e30)),
    arrays(float, (6, 2), elements=st.integers(0, 1000)),
    st.integers(0, 10_000),
    st.floats(0.01, 0.99),
)
def test_allot_fills_the_lowest_levels_first(weights, visits, steps, point):
    needs = allot(weights, visits, steps, point)
    assert needs.sum() == steps * weights.any()
    assert not needs[weights == 0].any()
    if needs.any():
        after, raised, wanted = visits + needs, needs > 0, weights > 0
        highest = ((after - 1)[raised] / weights[raised]).max()
        assert highest <= ((after + 1)[wanted] / weights[wanted]).min()
