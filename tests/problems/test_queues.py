import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import nbinom

import fvac
from fvac.engine.engine import Engine


def erlang_loss(servers, load):
    terms = [load**busy / math.factorial(busy) for busy in range(servers + 1)]
    return terms[-1] / sum(terms)


def simulate(problem, chains=200, ticks=1500):
    """The records of each chain after a warm-up, with the event flags of the states left."""
    engine, slots = Engine(problem, 0, event=problem.event), np.arange(chains)
    engine.reserve(chains)
    engine.reset(slots)
    records = np.array([engine.advance(slots, problem.actions - 1) for _ in range(ticks)])
    records["event"] = np.roll(records["event"], 1, axis=0)
    return records[100:]


def assert_ratio(above, below, expected):
    above, below = above.sum(axis=0), below.sum(axis=0)
    error = (above - expected * below).std() / math.sqrt(len(above)) / below.mean()
    assert abs(above.sum() / below.sum() - expected) < 4 * error < 0.1 * abs(expected)


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("mm1k", {"load": 0.7}, 1.91004e-7),
        ("mm1k", {}, 4.54747e-13),
        ("tandem", {}, 1.49012e-8),
        ("tandem", {"services": (2, 3)}, 7.86824e-13),
        ("tandem", {"arrival": 3, "services": (2, 6), "capacities": (8, 8)}, 6.22701e-5),
        ("tandem", {"arrival": 3, "services": (2, 6), "capacities": (10, 10)}, 7.25114e-6),
    ],
)
def test_exact_probabilities(name, parameters, expected):
    assert fvac.solve(fvac.problem(name, **parameters)).value == pytest.approx(expected, 1e-5, 0)


@pytest.mark.parametrize(("ref", "cost"), [(18, 4.660e-3), (30, 6.440e-5), (40, 1.819e-6)])
def test_admission_stops_one_short_of_ref(ref, cost):
    solution = fvac.solve(fvac.problem("admission", ref=ref))
    assert solution.value == pytest.approx(-cost, rel=1e-4)
    assert [solution.policy(jobs) for jobs in range(ref)] == [1] * (ref - 1) + [0]


@pytest.mark.parametrize(
    ("first", "second", "cost"), [(4, 6, 0.379764), (4, 5, 0.388918), (6, 6, 0.636834)]
)
def test_loss_network_costs_per_arrival(first, second, cost):
    def policy(jobs):
        return (jobs[0] < first) + 2 * (jobs[1] < second)

    for quantity in ("reward", "ratio"):
        value = fvac.solve("loss-network", policy, quantity=quantity).value
        assert value == pytest.approx(-cost, rel=2e-6)
    assert fvac.solve("loss-network").value > -cost


@given(st.integers(1, 8), st.floats(0.01, 9), st.floats(0.01, 9))
def test_blocked_arrivals_follow_erlangs_formula(servers, one, two):
    network = fvac.problem(
        "loss-network", servers=servers, arrivals=(one, two), services=(1, 4), costs=(1, 1)
    )
    blocked = -fvac.solve(network, lambda jobs: 3, quantity="ratio").value
    assert blocked == pytest.approx(erlang_loss(servers, one + two / 4), 1e-9, 0)


@pytest.mark.parametrize("phases", [1, 3])
def test_erlang_service_agrees_with_the_chain_at_departures(phases):
    capacity, load = 5, 0.6
    arrivals = nbinom(phases, phases / (phases + load))  # during one service
    left = np.arange(capacity)
    gaps = left - np.maximum(left - 1, 0)[:, None]
    P = np.column_stack([arrivals.pmf(gaps[:, :-1]), arrivals.sf(gaps[:, -1] - 1)])
    expected = 1 - 1 / (np.linalg.matrix_power(P, 4096)[0, 0] + load)
    queue = fvac.problem("mm1k", capacity=capacity, load=load, phases=phases)
    for quantity in ("probability", "ratio"):
        assert fvac.solve(queue, quantity=quantity).value == pytest.approx(expected)


def test_repair_has_a_product_form():
    up = math.prod(1 - erlang_loss(parts, load) for parts, load in [(6, 0.1), (7, 0.2), (8, 0.3)])
    assert fvac.solve("repair").value == pytest.approx(1 - up, 1e-6, 0)


@pytest.mark.parametrize("spread", [None, 0, 1.5])
def test_time_down_does_not_depend_on_the_law_of_repairs(spread):
    system = fvac.problem("repair", spares=(1, 2), failures=(1, 1), repairs=(2, 1), spread=spread)
    records = simulate(system)
    expected = 1 - (1 - erlang_loss(2, 0.5)) * (1 - erlang_loss(3, 1))
    assert_ratio(records["event"] * records["duration"], records["duration"], expected)


@pytest.mark.parametrize("spread", [0.2, 1.0])
def test_repairs_have_the_mean_and_spread_asked_for(spread):
    records = simulate(fvac.problem("repair", spares=0, failures=1, repairs=4, spread=spread))
    times = records["duration"][records["event"] > 0]
    assert (times.mean(), times.std()) == pytest.approx((0.25, 0.25 * spread), rel=0.04)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("tandem", {"services": (2, 1, 3), "capacities": (2, 3, 1)}),
        ("mm1k", {"capacity": 3, "phases": 2}),
        ("admission", {"ref": 2, "capacity": 3}),
        ("loss-network", {"servers": 1}),
    ],
)
def test_compiled_steps_agree_with_the_table(name, parameters):
    problem = fvac.problem(name, **parameters)
    expected = fvac.solve(problem, lambda _: problem.actions - 1, quantity="ratio").value
    records = simulate(problem)
    assert_ratio(records["reward"], records["tally"], expected)


def test_a_users_generator_takes_the_same_steps_compiled_or_not():
    transition = fvac.transition

    @numba.njit
    def moves(jobs, action):
        for batch in range(1, 4):
            yield transition(0.3 / batch, min(jobs + batch, 9), reward=batch)
        if jobs:
            yield transition(2.0, jobs - 1)

    model = fvac.RateModel(0, moves)
    compiled, plain = (simulate(form, 3, 300) for form in (model, model.interpreted()))
    fields = [
        name for name in compiled.dtype.names if name != "draws"
    ]  # which Python need not count
    assert compiled[fields].tolist() == plain[fields].tolist()
    assert set(compiled["reward"].ravel()) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("tandem", {"services": (1, 2, 3)}, "one number for every queue"),
        ("tandem", {"services": (), "capacities": ()}, "from 1 to 100"),
        ("mm1k", {"phases": 0}, "phases"),
        ("admission", {"capacity": 1000}, "too large"),
        ("loss-network", {"services": (1, "fast")}, "positive number"),
        ("repair", {"spread": -1}, "spread"),
        ("repair", {"spares": (5, 5, 500), "spread": 1}, "at most 100 spares"),
    ],
)
def test_bad_parameters_are_named(name, parameters, message):
    with pytest.raises(fvac.FvacError, match=message):
        fvac.problem(name, **parameters)
