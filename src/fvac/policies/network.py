"""A policy that asks a duelling network: Q(x, a) = V(x) + A(x, a) - mean A(x, ·)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import jax
import numpy as np
from jax.example_libraries import stax
from jax.nn import initializers

from fvac.errors import FvacError
from fvac.observations import Allowed, Observation, vector
from fvac.policies.encoding import Encoding
from fvac.policies.policy import Policy
from fvac.policies.storage import Arrays, Header

PyTree: TypeAlias = Any  # arrays, in any nest of containers that JAX knows
Shape: TypeAlias = tuple[int, ...]

# `network(outputs)` gives `init(key, input_shape) -> (output_shape, weights)` and
# `apply(weights, inputs)`, as the layers of `jax.example_libraries.stax` are.
Init: TypeAlias = Callable[[jax.Array, Shape], tuple[Shape, PyTree]]
Apply: TypeAlias = Callable[[PyTree, jax.Array], jax.Array]
Network: TypeAlias = Callable[[int], tuple[Init, Apply]]

# Saved weights are read with these two scales, so they are part of the stored format.
_VALUE_SCALE = 0.3  # values are at most about 1
_ADVANTAGE_SCALE = 0.1  # and advantages far less

_BIAS_DEVIATION = 0.6  # spreads the first layer's kinks over standardised inputs
_SMALLEST_BATCH = 16  # all smaller batches share one compiled shape


def perceptron(outputs: int, width: int = 64) -> tuple[Init, Apply]:
    """The default network: two hidden layers, and outputs that begin at 0."""
    return stax.serial(
        stax.Dense(width, initializers.lecun_normal(), initializers.normal(_BIAS_DEVIATION)),
        stax.Relu,
        stax.Dense(width, initializers.he_normal(), initializers.zeros),
        stax.Relu,
        stax.Dense(outputs, initializers.zeros, initializers.zeros),
    )


@partial(jax.jit, static_argnames=("network", "actions"))
def action_values(
    network: Network,
    actions: int,
    weights: PyTree,
    encoding: Encoding,
    vectors: np.ndarray | jax.Array,
) -> jax.Array:
    """The critic's output, a value, plus the actor's, one advantage for each action."""
    _, apply = network(1 + actions)
    outputs = apply(weights, encoding.inputs(vectors))
    values = outputs[:, :1]
    advantages = outputs[:, 1:] - outputs[:, 1:].mean(axis=1, keepdims=True)
    return _VALUE_SCALE * values + _ADVANTAGE_SCALE * advantages


@partial(jax.jit, static_argnames=("network", "actions", "inputs"))
def initial_weights(network: Network, actions: int, inputs: int, seed: int) -> PyTree:
    outputs = 1 + actions
    pair = network(outputs)
    if not isinstance(pair, tuple) or len(pair) != 2:
        raise FvacError(f"network(outputs) must give a pair (init, apply), not {pair!r}.")
    init, apply = pair
    _, weights = init(jax.random.key(seed), (-1, inputs))
    batch = np.zeros((2, inputs), np.float32)
    shape = jax.eval_shape(apply, weights, batch).shape
    if shape != (len(batch), outputs):
        raise FvacError(f"network({outputs}) must give that many outputs, not {shape[1:]}.")
    return weights


@dataclass(eq=False)
class NetworkPolicy(Policy):
    network: Network
    weights: PyTree
    encoding: Encoding
    actions: int
    allowed: Allowed | None = None

    def preferences(self, observations: Sequence[Observation]) -> np.ndarray:
        size = self.encoding.sources.max() + 1
        vectors = [vector(observation) for observation in observations]
        for row in vectors:
            if len(row) != size:
                raise FvacError(
                    f"This policy needs observations of {size} numbers, not {len(row)}."
                )
        if not np.isfinite(vectors).all():
            raise FvacError("An observation holds NaN or infinity, so it has no action.")
        return self.scores(np.reshape(vectors, (-1, size)))

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """The batch is padded to a power of two, since each new shape is compiled."""
        count, size = vectors.shape
        power_of_two = 1 << (count - 1).bit_length()
        batch = np.zeros((max(power_of_two, _SMALLEST_BATCH), size), np.float32)
        batch[:count] = vectors
        values = action_values(self.network, self.actions, self.weights, self.encoding, batch)
        return np.asarray(values)[:count]

    def contents(self) -> tuple[Header, Arrays]:
        header = {
            "kind": "network",
            "actions": self.actions,
            "needs_network": self.network is not perceptron,
        }
        leaves = jax.tree.leaves(self.weights)
        weights = {f"weights{place}": np.asarray(leaf) for place, leaf in enumerate(leaves)}
        return header, weights | self.encoding._asdict()

    @classmethod
    def read(cls, header: Header, arrays: Arrays, network: Network | None) -> "NetworkPolicy":
        if network is None:
            if header["needs_network"]:
                raise FvacError("This policy uses your own network: pass the same network= again.")
            network = perceptron
        actions = header["actions"]
        encoding = Encoding(arrays["sources"], arrays["centres"], arrays["scales"])
        count = sum(name.startswith("weights") for name in arrays)
        leaves = [arrays[f"weights{place}"] for place in range(count)]

        template = initial_weights.eval_shape(network, actions, len(encoding.sources), seed=0)
        expected, structure = jax.tree.flatten(template)
        if [leaf.shape for leaf in leaves] != [leaf.shape for leaf in expected]:
            raise FvacError("The saved weights do not fit this network: pass the one it learnt on.")
        return cls(network, jax.tree.unflatten(structure, leaves), encoding, actions)
