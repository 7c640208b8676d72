"""Each way in which copies of an environment are known to go wrong."""

import itertools
import random
import sqlite3
import threading
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from types import SimpleNamespace

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils import EzPickle
from gymnasium.wrappers import TimeLimit, TransformObservation, TransformReward

import fvac
from fvac.engine.engine import Engine
from fvac.runs.checking import job_on


class Counter(gymnasium.Env):
    """It shows how many steps it has taken. Subclasses keep the count in other places."""

    action_space, observation_space = spaces.Discrete(2), spaces.Discrete(10_000)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.begin()
        return 0, {}

    def step(self, action):
        return self.count(), 0.0, False, False, {}

    def begin(self):
        self.steps = 0

    def count(self):
        self.steps += 1
        return self.steps


def counter(begin, count):
    return type("Counter", (Counter,), {"begin": begin, "count": count})()


class Rebuilt(Counter, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)
        self.steps = 0


@dataclass(slots=True)
class Slotted:
    items: list


class Nested(Counter):
    def begin(self):
        self.world = SimpleNamespace(rooms={"a": (Slotted([deque()]),)})

    def count(self):
        queue = self.world.rooms["a"][0].items[0]
        queue.append(None)
        return len(queue)


class Aliased(Counter):
    def __init__(self):
        self.board = np.zeros((2, 2), int)
        self.row = self.board[1]

    def begin(self):
        self.board[:] = 0

    def count(self):
        self.row[0] += 1
        return self.board[1, 0]


class InClosure(Counter):
    def __init__(self):
        steps = 0

        def add(keep):
            nonlocal steps
            steps = keep * (steps + 1)
            return steps

        self.begin, self.count = lambda: add(0), lambda: add(1)


class InIterator(Counter):
    def begin(self):
        self.numbers = iter(range(1, 10_000))

    def count(self):
        return next(self.numbers)


class InLargeTable(Counter):
    def __init__(self):
        self.table = {row: [0, (0.5, row)] for row in range(100)}
        self.image = np.zeros((100, 100))

    def begin(self):
        self.table[70][0] = self.image[50, 50] = 0

    def count(self):
        self.table[70][0] += 2
        self.image[50, 50] -= 1
        return self.table[70][0] + self.image[50, 50]


class WithLock(Counter):
    def __init__(self):
        self.lock = threading.Lock()


class CountingWrapper(gymnasium.ObservationWrapper):
    def reset(self, **options):
        self.seen = []
        return super().reset(**options)

    def observation(self, observation):
        self.seen.append(observation)
        return len(self.seen) - 1


class Outside(Counter):
    """No snapshot reaches its count."""

    hidden = SimpleNamespace(steps=0)

    def begin(self):
        self.hidden.steps = 0

    def count(self):
        self.hidden.steps += 1
        return self.hidden.steps


class Hooked(Outside):
    def fvac_get_state(self):
        return self.hidden.steps

    def fvac_set_state(self, state):
        self.hidden.steps = state


def seeing_itself():
    env = Counter()
    return TransformObservation(env, lambda _: env.steps, env.observation_space)


def with_functions():
    return fvac.Environment(
        Outside(), get_state=Hooked.fvac_get_state, set_state=Hooked.fvac_set_state
    )


COUNTERS = [
    *(Rebuilt, Nested, Aliased, InClosure, InIterator, InLargeTable, WithLock, Hooked),
    *(seeing_itself, with_functions, lambda: CountingWrapper(Counter())),
    lambda: CountingWrapper(Hooked()),
]


def started(env, slots=4, seed=0, **options):
    engine = Engine(fvac.problem(env), seed, **options)
    engine.reserve(slots)
    engine.reset([0])
    return engine


def run(engine, slot, steps, action=0):
    records = [engine.advance([slot], action)[0] for _ in range(steps)]
    return np.array(records)


@pytest.mark.parametrize("make", COUNTERS)
def test_a_copy_goes_on_from_where_it_was_taken(make):
    problem = fvac.problem(make())
    assert 0 < fvac.check(problem).steps <= 300
    engine = started(problem)
    run(engine, 0, 5)
    engine.copy([0], [1])
    run(engine, 0, 10)
    engine.reset([2])
    engine.advance([1, 2, 0, 1], 0)
    assert engine.observations([0, 1, 2]) == [16, 7, 1]


@pytest.mark.parametrize("make", COUNTERS)
def test_a_saved_state_loads_into_another_environment(make):
    engine, other = started(make()), started(make())
    run(engine, 0, 5)
    other.load([1], cloudpickle.loads(cloudpickle.dumps(engine.save([0]))))
    other.copy([1], [2])
    other.advance([1, 2, 1], 0)
    assert other.observations([1, 2]) == [7, 6]


def test_state_out_of_reach_is_refused_with_advice():
    with pytest.raises(fvac.FvacError, match=r"not faithful.*observation was.*get_state"):
        fvac.check(Outside())


def test_a_hook_that_misses_state_is_refused():
    partial = fvac.Environment(Counter(), get_state=lambda env: 0, set_state=lambda env, _: None)
    with pytest.raises(fvac.FvacError, match="not faithful"):
        fvac.check(partial)


def test_a_python_generator_is_refused():
    def begin(env):
        env.numbers = (number for number in itertools.count(1))

    with pytest.raises(fvac.FvacError, match=r"numbers holds a generator.*simpy_port"):
        fvac.check(counter(begin, lambda env: next(env.numbers)))


def test_a_handle_that_cannot_be_copied_must_be_declared():
    env = Counter()
    with closing(sqlite3.connect(":memory:")) as env.tables:
        with pytest.raises(fvac.FvacError, match=r"constants=\['tables'\]"):
            fvac.check(env)
        assert fvac.check(fvac.Environment(env, constants=["tables"])).replays


def test_a_field_that_changes_only_late_is_copied():
    def begin(env):
        env.steps, env.bonus = 0, [0]
        vars(env).pop("late", None)

    def count(env):
        env.steps += 1
        if env.steps > 400:
            env.bonus[0] += 10
            env.late = 1000
        return env.steps + env.bonus[0] + getattr(env, "late", 0)

    engine = started(counter(begin, count))
    run(engine, 0, 399)
    engine.copy([0], [1])
    run(engine, 0, 3)
    run(engine, 1, 1)
    assert engine.observations([0, 1]) == [1422, 400]


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1", "CartPole-v1"])
def test_an_environment_that_has_rendered(name, monkeypatch):
    pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    env = gymnasium.make(name, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    assert fvac.check(env).method == "snapshot"
    assert np.array_equal(env.render(), before)


def test_no_window_is_drawn_during_a_job():
    env = counter(Counter.begin, lambda env: int(env.render_mode == "human"))
    env.render_mode = "human"
    engine = started(env)
    run(engine, 0, 1)
    engine.problem.release()
    assert (engine.observations([0]), env.render_mode) == ([0], "human")


def test_constructor_arguments_and_later_settings_are_kept():
    env = gymnasium.make("FrozenLake-v1", desc=["SFG"], is_slippery=False)
    env.unwrapped.P[1][2] = [(1.0, 2, 7.0, True)]
    engine = started(env)
    engine.copy([0], [1])
    assert run(engine, 1, 2, action=2)["reward"].tolist() == [0, 7]


def test_declared_constants_are_skipped_but_watched():
    env = Counter()
    env.prices = np.zeros(100_000)
    assert "constants=['prices']" in fvac.check(env).notes[0]
    assert fvac.check(fvac.Environment(env, constants=["prices"])).notes == ()
    wrongly = fvac.Environment(InLargeTable(), constants=["table", "image"])
    fvac.check(wrongly)
    engine = started(wrongly)
    engine.copy([0], [1])
    engine.advance([0, 0, 1], 0)
    assert engine.observations([0, 1]) == [2, 1]


def test_a_table_that_a_wrapper_changes_stops_being_constant():
    class Melting(gymnasium.Wrapper):
        def step(self, action):
            row = self.unwrapped.P[0]
            row[0] = row[1] = row[2] = row[3] = [(1.0, 0, row[0][0][2] + 1, False)]
            return super().step(action)

    problem = fvac.problem(Melting(gymnasium.make("FrozenLake-v1")))
    fvac.check(problem)
    engine = started(problem)
    engine.copy([0], [1])
    assert run(engine, 0, 3)["reward"].tolist() == run(engine, 1, 3)["reward"].tolist()


@pytest.mark.parametrize("inner", [False, True])
@pytest.mark.parametrize(("learning", "left"), [(False, 3), (True, 10)])
def test_the_time_limit_belongs_to_each_copy(inner, learning, left):
    env = TimeLimit(Counter(), 10)
    engine = started(TransformReward(env, abs) if inner else env, learning=learning)
    run(engine, 0, 7)
    engine.copy([0, 0], [1, 2])
    assert engine.problem.time_limit == 10
    for slot, steps in ((1, left), (2, left), (0, 3)):
        records = run(engine, slot, steps)
        assert records["truncated"].tolist() == [False] * (steps - 1) + [True]
        assert not records["terminated"].any()


def test_minigrid_copies_its_objects_and_restarts_its_clock():
    pytest.importorskip("minigrid")
    problem = fvac.problem("MiniGrid-DoorKey-5x5-v0", max_steps=120)
    engine = started(problem, learning=True)
    run(engine, 0, 100)
    engine.copy([0, 0], [1, 2])
    actions = np.random.default_rng(0).choice([0, 1, 2, 3, 4, 5], 60)
    one, other = ([engine.advance([slot], a)[0] for a in actions] for slot in (1, 2))
    assert problem.time_limit == 120
    assert one == other
    assert not np.array(one)["truncated"].any()


_MODULE_RNG = np.random.default_rng(1)


def own(make):
    def begin(env):
        if not hasattr(env, "rng"):
            env.rng = make(0)

    return begin


def draw_own(env):
    return int(env.rng.random() * 10_000)


def holding(rng, **more):
    env = counter(Counter.begin, draw_own)
    vars(env).update(more, rng=rng)
    return env


def seed_globally(env):
    np.random.seed(0)  # noqa: NPY002


def whole_dict(env):
    return fvac.Environment(
        env, get_state=lambda env: dict(vars(env)), set_state=lambda env, d: vars(env).update(d)
    )


RANDOM = {
    "np_random": lambda: counter(Counter.begin, lambda env: env.np_random.integers(10_000)),
    "own Generator": lambda: holding(np.random.default_rng(0)),
    "own RandomState": lambda: holding(np.random.RandomState(0)),
    "own Random": lambda: holding(random.Random(0)),
    "made late": lambda: counter(own(np.random.default_rng), draw_own),
    "remade": lambda: counter(lambda env: vars(env).update(rng=random.Random(0)), draw_own),
    "global random": lambda: counter(Counter.begin, lambda env: random.randrange(10_000)),
    "global numpy": lambda: counter(seed_globally, lambda env: np.random.randint(10_000)),  # noqa: NPY002
    "module": lambda: counter(Counter.begin, lambda env: _MODULE_RNG.integers(10_000)),
    "space": lambda: counter(Counter.begin, lambda env: env.observation_space.sample()),
    "in a full copy": lambda: holding(random.Random(0), numbers=iter(range(9))),
    "one of two": lambda: holding(random.Random(0), other=random.Random(0)),
    "in a hook": lambda: whole_dict(holding(np.random.default_rng(0))),
}


@pytest.mark.parametrize("kind", RANDOM)
def test_copies_and_episodes_draw_apart_and_follow_the_seed(kind):
    def draws(seed):
        problem = fvac.problem(RANDOM[kind]())
        with job_on(problem, check=True) as report:
            engine = started(problem, 4, seed)
            engine.copy([0, 0], [1, 2])
            engine.advance([0, 1, 2], 0)
            engine.reset([3])
            engine.advance([3], 0)
            assert report.diverged
            return engine.observations(range(4))

    first = draws(0)
    assert first == draws(0)
    assert len({*first, *draws(1)}) == 8


def test_a_hook_that_rewinds_a_generator_is_refused():
    problem = fvac.Environment(
        holding(random.Random(0)),
        get_state=lambda env: env.rng.getstate(),
        set_state=lambda env, state: env.rng.setstate(state),
    )
    with pytest.raises(fvac.FvacError, match="share their random numbers"):
        fvac.check(problem)


def test_a_hook_may_rewind_np_random():
    def set_state(env, state):
        env.np_random.bit_generator.state = state

    problem = fvac.Environment(
        RANDOM["np_random"](),
        get_state=lambda env: env.np_random.bit_generator.state,
        set_state=set_state,
    )
    assert fvac.check(problem).diverged


def test_numbers_drawn_ahead_are_refused_if_no_reset_renews_them():
    def begin(env):
        env.noise = env.np_random.integers(10_000, size=500).tolist()

    with pytest.raises(fvac.FvacError, match="share their random numbers"):
        fvac.check(counter(begin, lambda env: env.noise.pop()))
    episodic = TimeLimit(counter(begin, lambda env: env.noise.pop()), 400)
    assert "fixed at the reset" in fvac.check(episodic).notes[0]


@pytest.mark.parametrize("kind", ["np_random", "own Generator", "global random"])
def test_a_pickled_engine_goes_on_identically(kind):
    problem = fvac.problem(RANDOM[kind]())
    with job_on(problem, check=True):
        engine = started(problem)
        engine.copy([0], [1])
        run(engine, 0, 3)
        data = cloudpickle.dumps(engine)
        expected = engine.advance([0, 1, 0], 0), engine.observations([0, 1])
        twin = cloudpickle.loads(data)
        assert (twin.advance([0, 1, 0], 0) == expected[0]).all()
        assert twin.observations([0, 1]) == expected[1]
