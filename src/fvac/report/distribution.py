"""The long-run distribution that `fvac.estimate` found, on a log scale."""

from collections.abc import Hashable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from fvac.errors import FvacError
from fvac.estimation.result import Estimate, distribution_rows
from fvac.observations import hashable
from fvac.report.figures import new_figure

_SHARE = "long-run share of time"
_MAX_NAMES = 30  # the most cells whose names fit on an axis
_MAX_MAP_CELLS = 10_000_000  # a map holds every pair of coordinates in memory, seen or not
_LEGEND_ROWS = 8


def require_image_file(path: str | PathLike[str]) -> None:
    formats = FigureCanvasBase.get_supported_filetypes()
    if Path(path).suffix.lower().removeprefix(".") not in formats:
        raise FvacError(f"Cannot draw {path}: end its name in .png, .svg or .pdf.")
    if not Path(path).parent.is_dir():
        raise FvacError(f"Cannot draw {path}: its folder does not exist.")


def save_distribution(estimate: Estimate, path: str | PathLike[str]) -> None:
    require_image_file(path)
    plot_distribution(estimate).savefig(path, dpi=150)


def plot_distribution(estimate: Estimate) -> Figure:
    if not estimate.distribution:
        raise FvacError('There is no distribution to draw. Estimate with quantity="distribution".')
    title = f"{estimate.problem}: {estimate.steps:,} steps"
    return distribution_figure(distribution_rows(estimate), title)


def distribution_figure(rows: list[dict[str, Any]], title: str) -> Figure:
    """Numbers go on an axis, pairs on a map, longer tuples as marginals, and others by rank."""
    cells = [hashable(row["cell"]) for row in rows]
    shares = np.array([row["share"] for row in rows], float)
    errors = np.array([row["error"] for row in rows], float)
    places = _coordinates(cells)
    with new_figure(7, 4.5) as figure:
        axes = figure.subplots()
        axes.set_title(title, parse_math=False)
        if places is None:
            _by_rank(axes, cells, shares, errors)
        elif places.shape[1] == 1:
            _with_bars(axes, places[:, 0], shares, errors)
            axes.set_xlabel("cell (bars: two standard errors)")
        elif places.shape[1] == 2:
            _as_map(axes, places, shares)
        else:
            _as_marginals(axes, places, shares)
    return figure


def _coordinates(cells: list[Hashable]) -> np.ndarray | None:
    """One row for each cell, if they all hold equally many numbers and nothing else."""
    rows = [cell if isinstance(cell, tuple) else (cell,) for cell in cells]
    if not all(isinstance(item, int | float) for row in rows for item in row):
        return None
    if len({len(row) for row in rows}) != 1:
        return None
    return np.array(rows, float)


def _with_bars(axes: Axes, places: np.ndarray, shares: np.ndarray, errors: np.ndarray) -> None:
    """The bars reach two standard errors of the logarithm each way."""
    factor = np.exp(2 * errors / shares)
    below = shares - shares / factor
    above = shares * factor - shares
    axes.errorbar(places, shares, yerr=[below, above], fmt="o", markersize=3, elinewidth=0.8)
    axes.set(yscale="log", ylabel=_SHARE)
    axes.grid(alpha=0.3)


def _by_rank(axes: Axes, cells: list[Hashable], shares: np.ndarray, errors: np.ndarray) -> None:
    order = np.argsort(-shares)
    _with_bars(axes, np.arange(len(order)), shares[order], errors[order])
    axes.set_xlabel("cells, commonest first")
    if len(order) <= _MAX_NAMES:
        names = [str(cells[index]) for index in order]
        axes.set_xticks(range(len(order)), names, rotation=60, ha="right", parse_math=False)


def _as_map(axes: Axes, places: np.ndarray, shares: np.ndarray) -> None:
    xs, columns = np.unique(places[:, 0], return_inverse=True)
    ys, rows = np.unique(places[:, 1], return_inverse=True)
    if len(xs) * len(ys) > _MAX_MAP_CELLS:
        _as_marginals(axes, places, shares)
        return
    grid = np.full((len(ys), len(xs)), np.nan)
    grid[rows, columns] = shares
    mesh = axes.pcolormesh(xs, ys, grid, norm=LogNorm(), shading="nearest", rasterized=True)
    axes.figure.colorbar(mesh, label=f"{_SHARE} (white: not seen)")
    axes.set(xlabel="first coordinate", ylabel="second coordinate")


def _as_marginals(axes: Axes, places: np.ndarray, shares: np.ndarray) -> None:
    for number, column in enumerate(places.T, start=1):
        values, groups = np.unique(column, return_inverse=True)
        marginal = np.bincount(groups, weights=shares)
        axes.plot(values, marginal, "o-", markersize=3, label=str(number))
    axes.set(yscale="log", xlabel="value", ylabel=_SHARE)
    axes.legend(title="coordinate", ncols=1 + places.shape[1] // _LEGEND_ROWS)
    axes.grid(alpha=0.3)
