"""From an observation's numbers to a network's inputs: standardised, or one-hot."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fvac.observations import Observation, arrays

MAX_CODES = 16  # a channel with more values than this holds amounts, not codes
_MAX_RANGE = 16  # of a standardised input on the sample, so that outliers stay moderate


class Encoding(NamedTuple):
    """Input i reads the entry `sources[i]` of the observation's vector.

    It is `(entry - centres[i]) / scales[i]` or, where the scale is 0, whether the entry equals
    the centre.
    """

    sources: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, observation: Observation, vectors: np.ndarray) -> "Encoding":
        """Scale numbers. In a grid of a few integer codes, give each code an input instead."""
        sources = []
        centres = []
        scales = []
        for entries, is_grid in _channels(observation):
            codes = np.unique(vectors[:, entries]) if is_grid else np.empty(0)
            if 1 < len(codes) <= MAX_CODES:
                sources.append(np.repeat(entries, len(codes)))
                centres.append(np.tile(codes, len(entries)))
                scales.append(np.zeros(len(entries) * len(codes)))
            else:
                sources.append(entries)
                centres.append(np.zeros(len(entries)))
                scales.append(np.ones(len(entries)))
        unscaled = cls(np.concatenate(sources), np.concatenate(centres), np.concatenate(scales))
        return unscaled.rescaled(vectors)

    def rescaled(self, vectors: np.ndarray) -> "Encoding":
        """The same inputs, with the numbers standardised on a sample."""
        means = vectors.mean(axis=0, dtype=float)
        deviations = vectors.std(axis=0, dtype=float)
        spreads = np.maximum(deviations, np.ptp(vectors, axis=0) / _MAX_RANGE)
        spreads[spreads == 0] = 1
        is_number = self.scales > 0
        centres = np.where(is_number, means[self.sources], self.centres)
        scales = np.where(is_number, spreads[self.sources], 0)
        return Encoding(self.sources, centres.astype(np.float32), scales.astype(np.float32))

    def inputs(self, vectors: np.ndarray | jax.Array) -> jax.Array:
        """Of a batch. Whole rows of its transpose are the quickest to gather."""
        entries = jnp.take(vectors.T, self.sources, axis=0, mode="clip").T
        offsets = entries - self.centres
        return jnp.where(self.scales > 0, offsets / self.scales, offsets == 0)


def _channels(observation: Observation) -> Iterator[tuple[np.ndarray, bool]]:
    """Groups of entries that mean the same, and whether each is a grid of integers."""
    first = 0
    for part in arrays(observation):
        is_grid = part.ndim > 1 and part.dtype.kind != "f"
        channels = part.shape[-1] if part.ndim > 2 else 1
        entries = first + np.arange(part.size).reshape(-1, channels)
        for channel in entries.T:
            yield channel, is_grid
        first += part.size
