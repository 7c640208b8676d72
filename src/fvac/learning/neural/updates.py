"""The critic's and the actor's updates, compiled as one loop."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from fvac.policies.encoding import Encoding
from fvac.policies.network import Network, action_values

TRACE = 0.6  # λ
MEMORY = 0.5  # the share of its advantages that the actor carries into the next round
_AVERAGING = 0.01
_IMITATION, _TEMPERATURE = 0.01, 0.05
_OPTIMIZER = optax.adam(lambda updates: 2e-3 / (1 + updates / 10_000))


class Learning(NamedTuple):
    weights: Any
    average: Any  # of the recent weights, which is the steadier policy
    optimizer: Any


class Paths(NamedTuple):
    """Transitions, of shape (rounds, length, paths). `goes_on`: the next is its successor."""

    before: Any
    allowed_before: Any
    actions: Any
    rewards: Any
    discounts: Any
    after: Any
    allowed_after: Any
    goes_on: Any


class Lessons(NamedTuple):
    """Choices that led to a reward, of shape (rounds, length, lessons). There may be none."""

    before: Any
    actions: Any
    weights: Any


@jax.jit
def begin(weights: Any) -> Learning:
    return Learning(weights, weights, _OPTIMIZER.init(weights))


def lambda_returns(rewards: Any, discounts: Any, values: Any, goes_on: Any) -> Any:
    """Peng's Q(λ) along the first axis. `values` are those of the states reached."""

    def back(later: Any, step: Any) -> tuple[Any, Any]:
        reward, discount, value, linked = step
        result = reward + discount * (value + TRACE * linked * (later - value))
        return result, result

    return jax.lax.scan(back, values[-1], (rewards, discounts, values, goes_on), reverse=True)[1]


def critic_loss(values: Any, allowed: Any, actions: Any, returns: Any) -> Any:
    """Advantage learning: the target keeps part of the action's present disadvantage.

    So advantages add up over the rounds, as a natural gradient's do, and their errors average out.
    """
    taken = jnp.sum(values * jax.nn.one_hot(actions, values.shape[1]), axis=1)
    targets = returns + MEMORY * jax.lax.stop_gradient(taken - _best(values, allowed))
    return optax.l2_loss(taken, targets).mean()


def imitation_loss(values: Any, lessons: Lessons) -> Any:
    chosen = jax.nn.one_hot(lessons.actions, values.shape[1])
    losses = optax.softmax_cross_entropy(values / _TEMPERATURE, chosen)
    return _IMITATION * jnp.sum(lessons.weights * losses) / max(len(values), 1)


@partial(jax.jit, static_argnums=0)
def improve(
    network: Network, state: Learning, encoding: Encoding, bounds: Any, data: tuple[Paths, Lessons]
) -> Learning:
    """Each round computes its paths' returns, and then takes one gradient step for each row."""
    values_of = partial(action_values, network, data[0].allowed_after.shape[-1])

    def loss(weights: Any, paths: Paths, lessons: Lessons, returns: Any) -> Any:
        values = values_of(weights, encoding, jnp.concatenate([paths.before, lessons.before]))
        own, taught = jnp.split(values, [len(returns)])
        critic = critic_loss(own, paths.allowed_before, paths.actions, returns)
        return critic + imitation_loss(taught, lessons)

    def step(state: Learning, batch: Any) -> tuple[Learning, None]:
        changes, optimizer = _OPTIMIZER.update(
            jax.grad(loss)(state.weights, *batch), state.optimizer, state.weights
        )
        weights = optax.apply_updates(state.weights, changes)
        average = optax.incremental_update(weights, state.average, _AVERAGING)
        return Learning(weights, average, optimizer), None

    def one_round(state: Learning, data: tuple[Paths, Lessons]) -> tuple[Learning, None]:
        paths = data[0]
        values = values_of(state.weights, encoding, jax.lax.collapse(paths.after, 0, 2))
        best = _best(values.reshape(paths.allowed_after.shape), paths.allowed_after).clip(*bounds)
        returns = lambda_returns(paths.rewards, paths.discounts, best, paths.goes_on)
        return jax.lax.scan(step, state, (*data, returns))

    return jax.lax.scan(one_round, state, data)[0]


def _best(values: Any, allowed: Any) -> Any:
    return jnp.where(allowed, values, -jnp.inf).max(axis=-1)
