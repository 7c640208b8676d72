"""What a run shows cell by cell: its nested sets, and the long-run distribution."""

from collections.abc import Hashable

import numpy as np

from fvac.estimation.ensemble import WeightedEnsemble
from fvac.estimation.nodes import FIRST_CELL, UNLISTED
from fvac.estimation.rounds import measured, spread
from fvac.runs.loop import Row


def levels(run: WeightedEnsemble) -> list[Row]:
    """The shells between the nested sets: the target weight halves from one to the next."""
    chain = run.survey.chain
    if chain is None:
        return []
    listed = np.flatnonzero(run.nodes["target_weight"][FIRST_CELL:]) + FIRST_CELL
    halvings = np.round(-np.log2(run.nodes["target_weight"][listed])).astype(int)
    cells, shares, steps = (
        np.bincount(halvings, weights).tolist()
        for weights in (None, chain.shares[listed], chain.visits[listed])
    )
    return [
        {"weight": 0.5**level, "cells": count, "share": shares[level], "steps": round(steps[level])}
        for level, count in enumerate(cells)
        if count
    ]


def distribution(run: WeightedEnsemble) -> tuple[dict[Hashable, float], dict[Hashable, float]]:
    """The share of time in each cell, with a standard error from the rounds' differences."""
    rounds = measured(run.rounds).rounds if run.rounds else []
    kept = [one.times for one in rounds if one.times is not None]
    times = np.zeros((len(kept), run.survey.size))
    for row, by_node in zip(times, kept, strict=True):
        row[: len(by_node)] = by_node
    total = times.sum() or 1.0
    shares = times.sum(axis=0) / total
    residuals = (times - times.sum(axis=1, keepdims=True) * shares) / total
    names = dict(enumerate(run.survey.cells.keys, FIRST_CELL)) | {UNLISTED: "other cells"}
    seen = [node for node in names if shares[node]]
    return (
        {names[node]: float(shares[node]) for node in seen},
        {names[node]: spread(residuals[:, node]) for node in seen},
    )
