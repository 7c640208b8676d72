"""The states of the estimator's chain: the cells, a restart, and all cells that are not listed."""

import numpy as np

RESTART, UNLISTED, FIRST_CELL = 0, 1, 2  # a cell's node is its number + FIRST_CELL

# What steers the particles at a node. A target weight of 1 marks the recurrence set. At one of 0,
# nothing is known, and a particle keeps the target and the importance that it has.
NODE = np.dtype(
    [
        ("target_weight", float),
        ("importance", float),
        ("proposal", np.int64),
        ("quota", float),  # the steps in a repetition past which its target weight rises,
        ("arrived", float),  # with this, the weight that has come there
    ]
)


def plain_nodes() -> np.ndarray:
    """Everything is in the recurrence set, and so there are no particles: plain Monte Carlo."""
    nodes = np.zeros(FIRST_CELL, NODE)
    nodes["target_weight"], nodes["quota"] = 1, np.inf
    return nodes
