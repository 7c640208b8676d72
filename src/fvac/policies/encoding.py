"""From an observation's numbers to a network's inputs."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from fvac.observations import arrays

MAX_CODES = 16


class Encoding(NamedTuple):
    """Input i reads the entry `sources[i]` of the observation's vector.

    It is `(entry - centres[i]) / scales[i]` or, where the scale is 0, whether the entry equals
    the centre.
    """

    sources: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, observation: Any, vectors: np.ndarray) -> "Encoding":
        """Scale numbers. In a grid of a few integer codes, give each code an input instead."""
        sources, codes = [], []
        for entries, is_grid in _channels(observation):
            seen = np.unique(vectors[:, entries]) if is_grid else np.zeros(0)
            seen = seen if 1 < len(seen) <= MAX_CODES else np.array([np.nan])
            sources.append(np.repeat(entries, len(seen)))
            codes.append(np.tile(seen, len(entries)))
        centres = np.concatenate(codes, dtype=np.float32)
        return cls(np.concatenate(sources), centres, np.isnan(centres)).rescaled(vectors)

    def rescaled(self, vectors: np.ndarray) -> "Encoding":
        """The same inputs, with the numbers standardised on a sample. Outliers stay moderate."""
        spreads = np.maximum(vectors.std(axis=0, dtype=float), np.ptp(vectors, axis=0) / 16)
        spreads[spreads == 0] = 1
        means, is_number = vectors.mean(axis=0, dtype=float), self.scales > 0
        centres = np.where(is_number, means[self.sources], self.centres)
        scales = np.where(is_number, spreads[self.sources], 0)
        return Encoding(self.sources, centres.astype(np.float32), scales.astype(np.float32))

    def inputs(self, vectors: Any) -> Any:
        """Of a batch. Whole rows of its transpose are the quickest to gather."""
        offsets = jnp.take(vectors.T, self.sources, axis=0, mode="clip").T - self.centres
        return jnp.where(self.scales > 0, offsets / self.scales, offsets == 0)


def _channels(observation: Any) -> list[tuple[np.ndarray, bool]]:
    """Groups of entries that mean the same, and whether each is a grid of integers."""
    channels, first = [], 0
    for part in arrays(observation):
        entries = first + np.arange(part.size).reshape(-1, part.shape[-1] if part.ndim > 2 else 1)
        channels += [(group, part.ndim > 1 and part.dtype.kind != "f") for group in entries.T]
        first += part.size
    return channels
