"""The paper's actor: one hidden layer on a one-hot state, trained by Adam."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
import optax

from fvac.observations import Observation
from fvac.policies.table import TablePolicy

_ADAM = optax.scale_by_adam()
_INITIAL_SPREAD = 0.01


class Weights(NamedTuple):
    inputs: jax.Array | np.ndarray
    hidden_bias: jax.Array | np.ndarray
    outputs: jax.Array | np.ndarray
    output_bias: jax.Array | np.ndarray


class Actor:
    """`logits` has one row for each state, and a last row for an input of zeros."""

    def __init__(
        self, states: int, actions: int, hidden: int, learning_rate: float, rng: np.random.Generator
    ) -> None:
        shapes = (states, hidden), (hidden,), (hidden, actions)
        inputs, hidden_bias, outputs = (
            rng.normal(0, _INITIAL_SPREAD, shape).astype(np.float32) for shape in shapes
        )
        self.weights = Weights(inputs, hidden_bias, outputs, np.ones(actions, np.float32))
        self.learning_rate = learning_rate
        self.moments, logits = _begin(self.weights)
        self.logits = np.asarray(logits, float)

    def probabilities(self) -> np.ndarray:
        return _softmax(self.logits[:-1])

    def ascend(self, credit: np.ndarray, allowed: np.ndarray) -> None:
        """Equations (5) and (6): a step up the gradient of the sum of credit × log π."""
        self.weights, self.moments, logits = _ascend(
            self.weights, self.moments, credit.astype(np.float32), allowed, self.learning_rate
        )
        self.logits = np.asarray(logits, float)


class SoftmaxPolicy(TablePolicy):
    """π itself, which draws its actions, for learning curves."""

    def probabilities(self, observations: Sequence[Observation], masks: np.ndarray) -> np.ndarray:
        return _softmax(np.where(masks, self.preferences(observations), -np.inf))


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _logits(weights: Weights) -> jax.Array:
    hidden = jax.nn.relu(jax.numpy.pad(weights.inputs, ((0, 1), (0, 0))) + weights.hidden_bias)
    return hidden @ weights.outputs + weights.output_bias


def _performance(weights: Weights, credit: jax.Array, allowed: jax.Array) -> jax.Array:
    logarithms = jax.nn.log_softmax(_logits(weights)[:-1], where=allowed)
    return (credit * jax.numpy.where(allowed, logarithms, 0)).sum()


@jax.jit
def _begin(weights: Weights) -> tuple[optax.OptState, jax.Array]:
    return _ADAM.init(weights), _logits(weights)


@jax.jit
def _ascend(
    weights: Weights,
    moments: optax.OptState,
    credit: jax.Array,
    allowed: jax.Array,
    learning_rate: float,
) -> tuple[Weights, optax.OptState, jax.Array]:
    direction, moments = _ADAM.update(jax.grad(_performance)(weights, credit, allowed), moments)
    weights = optax.tree_utils.tree_add_scale(weights, learning_rate, direction)
    return weights, moments, _logits(weights)
