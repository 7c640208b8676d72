"""Random small models, against exact fractions and a search of every deterministic policy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fvac.markov import evaluate, optimize
from fvac.markov.improvement import Improver
from fvac.markov.iteration import iterate
from fvac.markov.objective import AVERAGE, EPISODIC
from fvac.markov.process import endless

from .oracle import DISCOUNTED, RATE, assert_close, laws, limit, tables

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
each_objective = pytest.mark.parametrize(
    "objective", [AVERAGE, EPISODIC, DISCOUNTED], ids=lambda objective: objective.name
)

# Rare moves come with rewards of one sign: in floats, a loop that nets 1e-30 is free.
any_table = tables() | tables(True, (0, 0, 1, 2)) | tables(True, (0, 0, -1, -2))


def random_policy(data, table):
    rows = [data.draw(laws(2, False)) if row.all() else row.astype(int) for row in table.allowed]
    return np.array(rows, object)


@each_objective
@seeded
@given(table=any_table, data=st.data())
def test_a_policy_has_its_exact_value_and_distribution(objective, table, data):
    policy = random_policy(data, table)
    result = evaluate(table.model(), policy.astype(float), objective)
    values, scales = table.values(policy, objective), table.absolute().values(policy, objective)
    assert_close(result.value, table.start @ values, table.start @ scales)
    assert_close(result.distribution, table.distribution(policy))
    if not objective.is_average:
        assert_close(result.values, values, scales)


@seeded
@given(table=tables(), data=st.data())
def test_the_bias_is_the_return_beyond_the_gain(table, data):
    policy = random_policy(data, table)
    returns = table.returns(policy, AVERAGE)
    gains = np.array([(RATE * value).limit_denominator(10**30) for value in returns])
    found = evaluate(table.model(), policy.astype(float)).values
    assert_close(found, returns - gains / RATE, 1)


@each_objective
@seeded
@given(table=any_table, data=st.data())
def test_the_optimum_is_the_best_policy_from_every_state(objective, table, data):
    size = len(table.start)
    initial = data.draw(st.none() | st.lists(st.integers(0, 1), min_size=size, max_size=size))
    optimum = optimize(table.model(), objective, initial)
    assert table.allowed[np.arange(size), optimum.actions].all()
    best = np.max([table.values(policy, objective) for policy in table.pure_policies()], axis=0)
    policy = table.pure(optimum.actions)
    values, scales = table.values(policy, objective), table.absolute().values(policy, objective)
    assert_close([limit(value) for value in values], best, scales)
    assert_close(optimum.value, table.start @ values, table.start @ scales)


@seeded
@given(table=tables())
def test_advantages_are_the_exact_action_values_less_the_best(table):
    process = endless(table.model(), DISCOUNTED)
    optimum = iterate(process, Improver(process), process.allowed.argmax(axis=1))
    values = table.values(table.pure(optimum.actions[:-1]), DISCOUNTED).astype(float)
    ahead = DISCOUNTED.discount**table.durations * (table.moves[..., :-1] @ values)
    exact = np.where(table.allowed, table.rewards + ahead - values[:, None], -np.inf)
    np.testing.assert_allclose(optimum.advantages[:-1], exact.astype(float), atol=1e-12)


@each_objective
@seeded
@given(table=tables(rare=True), factor=st.sampled_from([2.0**-100, 2.0**100]))
def test_the_unit_of_reward_changes_nothing(objective, table, factor):
    model = table.model()
    plain = optimize(model, objective)
    scaled = optimize(replace(model, rewards=factor * model.rewards), objective)
    assert scaled.actions.tolist() == plain.actions.tolist()
    assert scaled.value == factor * plain.value
