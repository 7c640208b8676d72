"""A run's effort, by level of rarity."""

import numpy as np

from fvac.runs.loop import Row


def level_rows(weights: np.ndarray, shares: np.ndarray, steps: np.ndarray) -> list[Row]:
    """Cells are grouped by the weight that a step from them stands for, to the nearest halving."""
    halvings = np.round(-np.log2(weights)).astype(int)
    cells, shares_at, steps_at = (
        np.bincount(halvings, by).tolist() for by in (None, shares, steps)
    )
    return [
        {"weight": 0.5**at, "cells": count, "share": shares_at[at], "steps": round(steps_at[at])}
        for at, count in enumerate(cells)
        if count
    ]
