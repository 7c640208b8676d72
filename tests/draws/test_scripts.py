"""Scripts, as a method gives them to an engine."""

import pickle

import cloudpickle
import gymnasium
import numba
import numpy as np
import pytest

import fvac
from fvac.copying.audit import Audit
from fvac.copying.check import check_copies
from fvac.draws import tail_of
from fvac.engine.backends import backend_for
from fvac.engine.engine import Engine
from fvac.errors import FvacError

P = np.array([1e-40, 0.0, 0.7, 0.296, 0.004])
Q = np.array([0.01, 0.0, 0.7, 0.296, 0.01]) / 1.016


@numba.njit
def _helper(rng):
    return rng.random()


@numba.njit(numba.float64(numba.typeof(np.random.default_rng())))
def _helper_with_signature(rng):
    return rng.random()


@numba.njit
def _start(rng):
    return rng.random()


@numba.njit
def _step(state, action, rng):
    if action == 0:
        return fvac.outcome(_helper(rng), reward=rng.random())
    if action == 1:
        return fvac.outcome(_helper_with_signature(rng))
    if action == 2:
        rng.random()
        if rng.exponential() > 1:
            raise IndexError("too long")
    if action == 3:
        for _ in range(int(rng.exponential() ** 9)):
            rng.random()
    if action == 4:
        return fvac.outcome(float(rng.choice(len(P), p=P)))
    if action == 5:
        rng.exponential(-1.0)
    if action == 6:
        rng.choice(len(P), p=P / 2)
    return fvac.outcome(0.0)


@numba.njit
def _transitions(state, action):
    for after in range(len(P)):
        yield fvac.transition(3 * P[after], after)


SIMULATOR = fvac.Simulator(_start, _step, 7)


@pytest.fixture(params=["compiled", "plain"])
def engine_for(request):
    def make(simulator):
        if request.param == "plain":
            simulator = simulator.interpreted()
        engine = Engine(simulator, 0, steerable=True)
        engine.reserve(1)
        engine.reset([0])
        return engine

    return make


def test_a_script_steers_the_first_draws_of_one_step_or_reset(engine_for, scripted):
    engine = engine_for(SIMULATOR)
    assert scripted(engine, [-0.25, 0.1], reset=True)["draws"] == 1
    assert engine.observations([0]) == [0.75]
    record = scripted(engine, [0.125])
    assert (record["draws"], record["likelihood_ratio"]) == (2, 1)
    assert engine.observations([0]) == [0.125]
    assert engine.advance([0], 0)["draws"] == 2
    assert engine.observations([0]) != [0.125]


def test_a_helper_with_a_signature_gets_the_plain_stream(engine_for, scripted):
    engine = engine_for(SIMULATOR)
    assert scripted(engine, [0.125], action=1)["draws"] == 0
    assert engine.observations([0]) == [np.random.default_rng(0).random(2)[1]]


def test_an_engine_is_steerable_after_pickling(engine_for, scripted):
    engine = engine_for(SIMULATOR)
    twin = pickle.loads(cloudpickle.dumps(engine))
    assert scripted(twin, [0.125]) == scripted(engine, [0.125])
    assert twin.observations([0]) == [0.125]
    assert twin.rng.random() == engine.rng.random()


def test_a_plain_simulator_is_not_steerable_by_default(scripted):
    engine = Engine(fvac.Simulator(0, lambda s, a, rng: fvac.outcome(type(rng).__name__)), 0)
    scripted(engine, [], reset=True)
    scripted(engine, [])
    assert engine.observations([0]) == ["Generator"]
    with pytest.raises(ValueError, match="steerable=True"):
        scripted(engine, [0.1])


@pytest.mark.parametrize(
    ("simulator", "action", "reset"),
    [
        (SIMULATOR, 4, False),
        (fvac.RateModel(0, _transitions), 0, False),
        (fvac.TabularMDP([[P] * 5], np.zeros(5)), 0, False),
        (fvac.TabularMDP([[P] * 5], np.zeros(5), start=P), 0, True),
    ],
    ids=["choice", "rates", "table", "table's start"],
)
def test_given_probabilities_are_floored_and_weighed(
    engine_for, scripted, simulator, action, reset
):
    """On a grid of uniforms, each outcome's share is q, and its mean weight is p."""
    engine = engine_for(simulator)
    outcomes, ratios = [], []
    for u in (np.arange(508) + 0.5) / 508:
        record = scripted(engine, [tail_of(u)], action=action, reset=reset)
        outcomes.append(int(engine.observations([0])[0]))
        ratios.append(record["likelihood_ratio"])
    assert outcomes == sorted(outcomes)
    np.testing.assert_allclose(np.bincount(outcomes) / 508, Q)
    np.testing.assert_allclose(np.bincount(outcomes, ratios) / 508, P)
    record = scripted(engine, [], action=action, reset=reset)
    assert (record["likelihood_ratio"], record["draws"]) == (1, 1)


def test_a_failure_after_an_extreme_draw_names_the_draw(engine_for, scripted):
    message = r"draw number 2 \(rng.exponential\) far into the upper tail.* 1e-09.*too long"
    with pytest.raises(FvacError, match=message) as caught:
        scripted(engine_for(SIMULATOR), [0.3, -1e-9], action=2)
    assert isinstance(caught.value.__cause__, IndexError)


def test_a_failure_after_ordinary_draws_passes(engine_for, scripted):
    with pytest.raises(IndexError, match="too long"):
        scripted(engine_for(SIMULATOR), [0.3, -0.1, 1e-30], action=2)


def test_a_failure_between_steps_passes(engine_for, scripted):
    engine = engine_for(SIMULATOR)
    scripted(engine, [1e-30])
    with pytest.raises(KeyError), engine.blaming_draws():
        raise KeyError


def test_a_step_that_runs_away_is_stopped(engine_for, scripted):
    with pytest.raises(FvacError, match=r"draw number 1 .* more than 1,000,000 draws"):
        scripted(engine_for(SIMULATOR), [-1e-30], action=3)


@pytest.mark.parametrize(("action", "message"), [(5, "scale"), (6, "sums? to 1")])
@pytest.mark.parametrize("tails", [[], [0.3]])
def test_impossible_parameters_are_refused(engine_for, scripted, action, message, tails):
    with pytest.raises((FvacError, ValueError), match=message):
        scripted(engine_for(SIMULATOR), tails, action=action)


def test_a_state_that_holds_the_generator_shares_it_with_its_copies(scripted):
    def step(state, action, rng):
        assert state["rng"] is rng
        return fvac.outcome(state, reward=state["rng"].random())

    simulator = fvac.Simulator(lambda rng: {"rng": rng}, step, observe=lambda state: 0)
    check_copies(backend_for(simulator, np.random.default_rng(0), steerable=True))
    engine = Engine(simulator, 0, steerable=True)
    engine.reserve(2)
    engine.reset([1])
    engine.copy([1], [0])
    assert scripted(engine, [0.125])["reward"] == 0.125


class _Walk(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(3)
    action_space = gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return int(self.np_random.integers(3)), {}

    def step(self, action):
        return 0, [0.0, 1.0][int(self.np_random.exponential(0.05))], False, False, {}


def test_an_environment_is_steered_and_blamed(scripted):
    engine = Engine(fvac.Environment(_Walk()), 0, steerable=True)
    scripted(engine, [-0.01], reset=True)
    assert engine.observations([0]) == [2]
    assert scripted(engine, [-1e-10])["reward"] == 1
    with pytest.raises(FvacError, match="upper tail") as caught:
        scripted(engine, [-1e-30])
    assert isinstance(caught.value.__cause__, IndexError)


def test_a_steerable_environment_runs_as_a_plain_one_through_audits_and_pickles():
    walks = []
    for steerable in (False, True):
        engine = Engine(fvac.problem("FrozenLake-v1"), 0, steerable=steerable)
        engine.audit = Audit()
        engine.reserve(1)
        ended, cells = True, []
        for step in range(1500):
            if step == 700:
                engine = pickle.loads(pickle.dumps(engine))
            (record,) = engine.reset([0]) if ended else engine.advance([0], step % 4)
            ended = record["terminated"] or record["truncated"]
            assert record["draws"] == steerable
            cells.append(record["cell"])
        assert engine.audit.steps > 0
        walks.append(cells)
    assert walks[0] == walks[1]
