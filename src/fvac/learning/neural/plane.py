"""What was learnt on a problem with two-dimensional observations, as plain data."""

from typing import Any

import numpy as np

from fvac.learning.neural.returns import Returns
from fvac.policies.network import NetworkPolicy

_BINS = 60


def survey(vectors: np.ndarray, policy: NetworkPolicy, returns: Returns) -> dict[str, Any]:
    """The edges "x" and "y" of a mesh, and its "actions", "values" and "visits", as [x][y]."""
    visits, *edges = np.histogram2d(vectors[:, 0], vectors[:, 1], _BINS)
    centres = np.meshgrid(*((edge[1:] + edge[:-1]) / 2 for edge in edges), indexing="ij")
    scores = policy.scores(np.stack(centres, axis=-1).reshape(-1, 2)).reshape(_BINS, _BINS, -1)
    values = returns.baseline + returns.scale * scores.max(axis=-1).astype(float)
    return {
        "x": edges[0].tolist(),
        "y": edges[1].tolist(),
        "actions": scores.argmax(axis=-1).tolist(),
        "values": values.tolist(),
        "visits": visits.astype(int).tolist(),
    }
