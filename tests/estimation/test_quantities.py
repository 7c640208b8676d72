"""Estimates against exact answers."""

import math

import numba
import numpy as np
import pytest

import fvac


def assert_near(result, exact, precision):
    assert result.reliable, result.reason
    assert result.rel_error < precision
    assert abs(result.value - exact) <= 4 * result.rel_error * abs(exact) + 1e-9 * abs(exact)
    assert result.low <= result.value <= result.high


def full_share(capacity):
    return 0.5 ** (capacity + 1) / (1 - 0.5 ** (capacity + 1))


@pytest.mark.parametrize("quantity", ["probability", "reward", "ratio", "time_to_event"])
def test_each_quantity_of_a_rare_overflow(quantity):
    result = fvac.estimate("mm1k", 2e6, quantity=quantity)
    assert_near(result, fvac.solve("mm1k", quantity=quantity).value, 0.12)
    assert 1.9e6 < result.steps <= 2e6


@pytest.mark.parametrize(("capacity", "published"), [(8, 6.23e-5), (10, 7.25e-6)])
def test_the_values_that_fig_publishes(capacity, published):
    queues = fvac.problem("tandem", arrival=3, services=(2, 6), capacities=(capacity, capacity))
    assert_near(fvac.estimate(queues, rel_error=0.02), published, 0.02)


def test_a_rare_cost_behind_a_common_one():
    result = fvac.estimate("speed-queue", rel_error=0.005)
    assert_near(result, fvac.solve("speed-queue", "uniform").value, 0.005)
    assert result.high < -0.5  # the common cost alone


def test_a_policy_is_followed():
    def policy(jobs):
        return int(jobs >= 8)

    result = fvac.estimate("speed-queue", 1e6, policy=policy)
    assert_near(result, fvac.solve("speed-queue", policy).value, 0.1)


def test_an_availability_near_one_keeps_its_digits():
    result = fvac.estimate("mm1k", 1e6, event=lambda jobs: jobs < 40)
    assert 1 - result.value == pytest.approx(full_share(40), rel=0.4, abs=0)
    assert str(result).startswith("0.999999999999")
    assert fvac.estimate("mm1k", event=lambda jobs: jobs < 30).high < 1


def test_the_return_of_an_episode():
    def step(place, action, rng):
        place += 1 if rng.random() < 0.25 else -1
        return fvac.outcome(place, reward=place == 12, done=place in (0, 12))

    result = fvac.estimate(fvac.Simulator(1, step), 150_000, quantity="return", workers=1)
    assert_near(result, 2 / (3**12 - 1), 0.25)


def test_the_whole_distribution():
    result = fvac.estimate(fvac.problem("mm1k", capacity=25), 1e6, quantity="distribution")
    exact = fvac.solve(fvac.problem("mm1k", capacity=25)).distribution
    assert result.distribution.keys() == exact.keys()
    assert sum(result.distribution.values()) == pytest.approx(1)
    for cell, share in exact.items():
        assert result.distribution_error[cell] < 0.15 * share
        assert abs(result.distribution[cell] - share) < 5 * result.distribution_error[cell]


@pytest.mark.parametrize("method", ["one-set", "monte-carlo"])
def test_the_methods_for_comparison(method):
    result = fvac.estimate(fvac.problem("mm1k", capacity=7), 2e6, method=method)
    assert_near(result, full_share(7), 0.1)


@pytest.mark.parametrize(
    "steering",
    [
        {"score": lambda queues: queues[1] + 0.5},
        {"cell": lambda queues: queues[1] // 2},
        {"sets": [lambda queues, level=level: queues[1] <= level for level in range(12)]},
    ],
    ids=["score", "cell", "sets"],
)
def test_users_may_steer(steering):
    queues = fvac.problem("tandem", capacities=(20, 13))
    result = fvac.estimate(queues, 1e6, **steering)
    assert_near(result, fvac.solve(queues).value, 0.1)
    assert sum(level["cells"] for level in result.levels) <= 14


def test_sets_may_be_listed():
    sets = [range(level) for level in range(2, 20, 2)]
    assert_near(fvac.estimate(fvac.problem("mm1k", capacity=20), 1e6, sets=sets), 0.5**21, 0.1)


def test_erlang_service_behind_the_observation():
    queue = fvac.problem("mm1k", capacity=20, phases=3)
    assert_near(fvac.estimate(queue, 1e6), fvac.solve(queue).value, 0.15)


def test_a_real_valued_state_gets_cells():
    @numba.njit
    def step(wait, action, rng):  # Lindley's recursion for the M/M/1 queue
        return fvac.outcome(max(0.0, wait + rng.exponential(1.0) - rng.exponential(2.0)))

    result = fvac.estimate(fvac.Simulator(0.0, step), 200_000, event=lambda wait: wait > 20)
    assert_near(result, 0.5 * math.exp(-10), 0.2)


def test_a_clock_in_the_state_is_left_out_of_the_cells():
    def step(state, action, rng):
        jobs, now = state
        rate = 0.5 + (jobs > 0)
        after = min(jobs + 1, 14) if rng.random() < 0.5 / rate else jobs - 1
        return fvac.outcome((after, now + 1 / rate), duration=1 / rate)

    queue = fvac.Simulator((0, 0.0), step, event=lambda state: state[0] == 14)
    assert_near(fvac.estimate(queue, 100_000, workers=1), full_share(14), 0.2)


def test_a_trillion_states_are_coarsened():
    kinds = 14
    system = fvac.problem("repair", spares=[6] * kinds, failures=[0.3] * kinds, repairs=[1] * kinds)
    one = 0.3**7 / 5040 / sum(0.3**count / math.factorial(count) for count in range(8))
    result = fvac.estimate(system, rel_error=0.15)
    assert system.states > 1e12
    assert_near(result, 1 - (1 - one) ** kinds, 0.15)


@numba.njit
def racing(jobs, action, rng):
    arrival, departure = rng.exponential(2.0), rng.exponential(1.0) if jobs else math.inf
    after = min(jobs + 1, 15) if arrival < departure else jobs - 1
    return fvac.outcome(after, duration=min(arrival, departure))


@pytest.mark.parametrize("cell", [None, abs], ids=["listed", "particles"])
def test_intervals_cover(cell):
    queue = fvac.Simulator(0, racing, event=lambda jobs: jobs == 15)
    results = [fvac.estimate(queue, 80_000, seed, cell=cell, workers=1) for seed in range(60)]
    values = np.array([result.value for result in results]) / full_share(15)
    assert sum(result.low <= full_share(15) <= result.high for result in results) >= 52
    assert abs(values.mean() - 1) < 4 * values.std() / math.sqrt(len(values))
    assert np.mean([result.rel_error for result in results]) < 1.5 * values.std()


def gamble(fortune, action):
    yield fvac.transition(0.3, fortune + 1, reward=fortune == 19, done=fortune == 19)
    yield fvac.transition(0.7, fortune - 1, done=fortune == 1)


def test_the_chance_of_hitting_the_event_in_an_episode():
    gambler = fvac.RateModel(1, gamble, event=lambda fortune: fortune == 20)
    exact = (7 / 3 - 1) / ((7 / 3) ** 20 - 1)
    for quantity in ("hitting", "return"):
        assert fvac.solve(gambler, quantity=quantity).value == pytest.approx(exact, rel=1e-9)
    assert fvac.solve(gambler, event=lambda fortune: fortune == 1, quantity="hitting").value == 1
    assert_near(fvac.estimate(gambler, 2e5, quantity="hitting", workers=1), exact, 0.25)
    waiting = fvac.solve(gambler, quantity="time_to_event").value
    assert_near(fvac.estimate(gambler, 2e5, quantity="time_to_event", workers=1), waiting, 0.25)
    assert "'hitting'" in fvac.estimate(gambler, 1e4, workers=1).reason
