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
from fvac.estimation.estimation import Estimate, distribution_rows
from fvac.observations import hashable
from fvac.report.figures import new_figure

_SHARE = "long-run share of time"
_NAMED = 30  # the most cells whose names fit on an axis


def require_image_file(path: str | PathLike[str]) -> None:
    formats = FigureCanvasBase.get_supported_filetypes()
    if Path(path).suffix.lower()[1:] not in formats:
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
    shares, errors = (np.array([row[name] for row in rows], float) for name in ("share", "error"))
    with new_figure(7, 4.5) as figure:
        axes, places = figure.subplots(), _coordinates(cells)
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
    rows = [cell if isinstance(cell, tuple) else (cell,) for cell in cells]
    numeric = all(isinstance(item, int | float) for row in rows for item in row)
    return np.array(rows, float) if numeric and len(set(map(len, rows))) == 1 else None


def _with_bars(axes: Axes, places: np.ndarray, shares: np.ndarray, errors: np.ndarray) -> None:
    factor = np.exp(2 * errors / shares)
    bars = [shares - shares / factor, shares * factor - shares]
    axes.errorbar(places, shares, bars, fmt="o", markersize=3, elinewidth=0.8)
    axes.set(yscale="log", ylabel=_SHARE)
    axes.grid(alpha=0.3)


def _by_rank(axes: Axes, cells: list[Hashable], shares: np.ndarray, errors: np.ndarray) -> None:
    order = np.argsort(-shares)
    _with_bars(axes, np.arange(len(order)), shares[order], errors[order])
    axes.set_xlabel("cells, commonest first")
    if len(order) <= _NAMED:
        names = [str(cells[index]) for index in order]
        axes.set_xticks(range(len(order)), names, rotation=60, ha="right", parse_math=False)


def _as_map(axes: Axes, places: np.ndarray, shares: np.ndarray) -> None:
    (xs, columns), (ys, rows) = (np.unique(column, return_inverse=True) for column in places.T)
    if len(xs) * len(ys) > 1e7:
        _as_marginals(axes, places, shares)
        return
    grid = np.full((len(ys), len(xs)), np.nan)
    grid[rows, columns] = shares
    mesh = axes.pcolormesh(xs, ys, grid, norm=LogNorm(), shading="nearest", rasterized=True)
    axes.figure.colorbar(mesh, label=f"{_SHARE} (white: not seen)")
    axes.set(xlabel="first coordinate", ylabel="second coordinate")


def _as_marginals(axes: Axes, places: np.ndarray, shares: np.ndarray) -> None:
    for number, column in enumerate(places.T, 1):
        values, groups = np.unique(column, return_inverse=True)
        axes.plot(values, np.bincount(groups, shares), "o-", markersize=3, label=str(number))
    axes.set(yscale="log", xlabel="value", ylabel=_SHARE)
    axes.legend(title="coordinate", ncols=1 + places.shape[1] // 8)
    axes.grid(alpha=0.3)
