import pickle
from collections import namedtuple

import numba
import numpy as np
import pytest

import fvac
from fvac.engine import memo
from fvac.engine.engine import Engine
from fvac.partitions.cells import UNKNOWN, Cells


def walk(problem, steps=30, particles=4, **options):
    """Everything that the engine shows of a few particles that sometimes copy each other."""
    engine = Engine(problem, 7, steerable=True, **options)
    engine.reserve(particles)
    slots, seen = np.arange(particles), []
    engine.reset(slots)
    for tick in range(steps):
        records = engine.advance(slots, (slots + tick) % problem.actions)
        seen.append((records.tolist(), np.array(engine.observations(slots)).tolist()))
        engine.copy([tick % particles], [0])
    assert engine.steps == particles * (steps + 1)
    return seen


@pytest.mark.parametrize("name", ["maze-6x8", "deep-sea", "routing", "tandem"])
def test_a_built_in_is_the_same_compiled_or_not(name):
    problem = fvac.problem(name)
    assert Engine(problem, 0).compiled
    assert not Engine(problem.interpreted(), 0).compiled
    assert walk(problem) == walk(problem.interpreted())


Stock = namedtuple("Stock", "items age")


@numba.njit
def array_step(state, action, rng):
    state[rng.integers(0, 2)] += 1
    return fvac.outcome(state[::-1], reward=state[0])


@numba.njit
def widening_step(state, action, rng):
    return fvac.outcome(Stock(state.items + 2**55 + 1, state.age + rng.random()))


@pytest.mark.parametrize(
    "problem",
    [
        fvac.Simulator(np.zeros(2, np.int32), array_step),
        fvac.Simulator(Stock(0, 0), widening_step, observe=lambda s: (s.items % 5, s.age)),
        fvac.Simulator(Stock(0, 0), widening_step, observe=numba.njit(lambda s: s.items)),
    ],
)
def test_arrays_and_mixed_tuples_survive_compiling(problem):
    assert walk(problem) == walk(problem.interpreted())


class Opaque:
    def __init__(self):
        self.path = []


def extend(state, action, rng):
    state.path.append(int(rng.integers(100)))
    return fvac.outcome(state, reward=action)


def test_copies_of_an_opaque_state_go_their_own_ways():
    start = Opaque()
    engine = Engine(fvac.Simulator(start, extend, observe=lambda state: state.path), 0)
    engine.reserve(2)
    engine.reset([0])
    engine.advance([0], 0)
    engine.copy([0], [1])
    engine.advance([0, 1], 0)
    first, second = engine.observations([0, 1])
    assert (len(first), len(second), start.path) == (2, 2, [])
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_an_observation_without_a_value_is_refused():
    with pytest.raises(fvac.FvacError, match="observe="):
        walk(fvac.Simulator(Opaque(), extend))


@pytest.mark.parametrize("compiled", [True, False])
def test_a_policy_is_asked_about_whole_batches(compiled):
    batches = []

    class Parity(fvac.Policy):
        def preferences(self, observations):
            batches.append(len(observations))
            return np.eye(2)[np.array(observations) % 2]

        def contents(self):
            return {}, {}

    problem = fvac.problem("speed-queue")
    engine = Engine(problem if compiled else problem.interpreted(), 0, policy=Parity())
    engine.reserve(50)
    engine.reset(range(50))
    for _ in range(10):
        engine.advance(range(50), engine.action_probabilities.argmax(axis=1))
        assert (
            engine.action_probabilities.argmax(axis=1)
            == np.array(engine.observations(range(50))) % 2
        ).all()
    assert batches[0] == 50
    assert len(batches) <= 11


@numba.njit
def failing_step(state, action, rng):
    if state == 5:
        raise ValueError("five")
    return fvac.outcome(state + 1)


@pytest.mark.parametrize("step", [failing_step, failing_step.py_func])
def test_a_users_exception_reaches_them(step):
    with pytest.raises(ValueError, match="five"):
        walk(fvac.Simulator(0, step))


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (fvac.outcome(0, reward=np.nan), "NaN"),
        (fvac.outcome(0, duration=-1), "negative"),
        ((0, 1.0), "fvac.outcome"),
    ],
)
def test_a_bad_outcome_is_named(result, cause):
    with pytest.raises(fvac.FvacError, match=cause):
        walk(fvac.Simulator(0, lambda state, action, rng: result))


def test_labels_stay_right_when_the_memo_overflows(monkeypatch):
    monkeypatch.setattr(memo, "_MAX_WORDS", 21)
    problem = fvac.problem("routing")
    options = {"steps": 200, "event": lambda jobs: jobs[0] > jobs[1]}
    assert walk(problem, **options) == walk(problem.interpreted(), **options)


def test_cells_past_the_limit_are_unknown():
    cells = Cells(limit=2)
    assert [cells.number(x) for x in ([1, 2], "a", np.array([1, 2]), 3)] == [0, 1, 0, UNKNOWN]


@pytest.mark.parametrize("compiled", [True, False])
def test_a_pickled_engine_goes_on_alike(compiled):
    import cloudpickle

    problem = fvac.problem("routing")
    engine = Engine(problem if compiled else problem.interpreted(), 0)
    engine.reserve(8)
    engine.reset(range(8))
    engine.advance(range(8), 0)
    twin = pickle.loads(cloudpickle.dumps(engine))
    for _ in range(20):
        assert engine.advance(range(8), 1).tolist() == twin.advance(range(8), 1).tolist()
    assert engine.steps == twin.steps
