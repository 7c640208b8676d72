"""A policy that asks a neural network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.example_libraries import stax
from jax.nn import initializers

from fvac.errors import FvacError
from fvac.observations import vector
from fvac.policies.encoding import Encoding
from fvac.policies.policy import Policy

# `network(outputs)` gives `init(key, input_shape) -> (output_shape, weights)` and
# `apply(weights, inputs)`, as the layers of `jax.example_libraries.stax` are.
Network = Callable[[int], tuple[Callable[..., Any], Callable[..., Any]]]

_VALUE_SCALE, _ADVANTAGE_SCALE = 0.3, 0.1  # values are at most about 1, and advantages far less


def perceptron(outputs: int, width: int = 64) -> Any:
    """The default network. Its first kinks are spread over the inputs, and its outputs are 0."""
    return stax.serial(
        stax.Dense(width, initializers.lecun_normal(), initializers.normal(0.6)),
        stax.Relu,
        stax.Dense(width, initializers.he_normal(), initializers.zeros),
        stax.Relu,
        stax.Dense(outputs, initializers.zeros, initializers.zeros),
    )


@partial(jax.jit, static_argnums=(0, 1))
def action_values(
    network: Network, actions: int, weights: Any, encoding: Encoding, vectors: Any
) -> Any:
    """The critic's output, a value, plus the actor's, one advantage for each action."""
    outputs = network(1 + actions)[1](weights, encoding.inputs(vectors))
    advantages = outputs[:, 1:] - outputs[:, 1:].mean(axis=1, keepdims=True)
    return _VALUE_SCALE * outputs[:, :1] + _ADVANTAGE_SCALE * advantages


@partial(jax.jit, static_argnums=(0, 1, 2))
def initial_weights(network: Network, actions: int, inputs: int, seed: int) -> Any:
    if not isinstance(pair := network(1 + actions), tuple) or len(pair) != 2:
        raise FvacError(f"network(outputs) must give a pair (init, apply), not {pair!r}.")
    init, apply = pair
    _, weights = init(jax.random.key(seed), (-1, inputs))
    shape = jax.eval_shape(apply, weights, np.zeros((2, inputs), np.float32)).shape
    if shape != (2, 1 + actions):
        raise FvacError(f"network({1 + actions}) must give that many outputs, not {shape[1:]}.")
    return weights


@dataclass(eq=False)
class NetworkPolicy(Policy):
    network: Network
    weights: Any
    encoding: Encoding
    actions: int
    allowed: Callable[[Any], Any] | None = None

    def preferences(self, observations: Sequence[Any]) -> np.ndarray:
        size, vectors = self.encoding.sources.max() + 1, list(map(vector, observations))
        for wrong in {len(row) for row in vectors} - {size}:
            raise FvacError(f"This policy needs observations of {size} numbers, not {wrong}.")
        if not np.isfinite(vectors).all():
            raise FvacError("An observation holds NaN or infinity, so it has no action.")
        return self.scores(np.reshape(vectors, (-1, size)))

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """The batch is padded to a power of two, since each new shape is compiled."""
        batch = np.zeros((max(16, 1 << (len(vectors) - 1).bit_length()), vectors.shape[1]), "f")
        batch[: len(vectors)] = vectors
        values = action_values(self.network, self.actions, self.weights, self.encoding, batch)
        return np.asarray(values)[: len(vectors)]

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        own = self.network is not perceptron
        data = {"kind": "network", "actions": self.actions, "needs_network": own}
        leaves = enumerate(jax.tree.leaves(self.weights))
        arrays = {f"weights{place}": np.asarray(leaf) for place, leaf in leaves}
        return data, arrays | self.encoding._asdict()

    @classmethod
    def read(
        cls, data: dict[str, Any], arrays: dict[str, np.ndarray], network: Network | None
    ) -> "NetworkPolicy":
        if data["needs_network"] and network is None:
            raise FvacError("This policy uses your own network: pass the same network= again.")
        network, actions = network or perceptron, data["actions"]
        encoding = Encoding(*(arrays.pop(name) for name in Encoding._fields))
        leaves = [arrays[f"weights{place}"] for place in range(len(arrays))]
        fresh = initial_weights.eval_shape(network, actions, len(encoding.sources), 0)
        if [leaf.shape for leaf in jax.tree.leaves(fresh)] != [leaf.shape for leaf in leaves]:
            raise FvacError("The saved weights do not fit this network: pass the one it learnt on.")
        weights = jax.tree.unflatten(jax.tree.structure(fresh), leaves)
        return cls(network, weights, encoding, actions)
