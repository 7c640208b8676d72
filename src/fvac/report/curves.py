"""Plots of how a run or a comparison went."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from fvac.experiments.comparison import QUARTILE, Comparison
from fvac.experiments.trial import Record
from fvac.report.figures import BAND_OPACITY, literal, new_figure

_STEPS = "simulator steps"
_VISITS = "steps from the cell"
_CURVE_POINTS = 200

_LINEAR_RATIO = 100  # values that span a larger ratio get a logarithmic axis
_LEAST_RATIO = 1e-20  # on that axis, values below this share of the largest show as 0
_ZERO_GAP = 1 / 8  # the room between 0 and the least decade, as a share of all the decades
_HEADROOM = 3  # the factor between the extreme values and the axis's ends

# The areas of a map's squares, in points squared.
_MAP_AREA = 20_000
_LARGEST_SQUARE = 150
_NO_VISITS = 0.5  # stands for 0, which a logarithmic colour scale would leave out


def comparison_figure(comparison: Comparison) -> Figure:
    """Each method's interquartile mean and quartiles, on an axis of steps."""
    with new_figure(8, 4.2) as figure:
        axes = figure.subplots()
        lines = []
        labels = []
        for label, records in comparison.methods.items():
            if records:
                lines.append(_draw_method(axes, records))
                labels.append(literal(label))
        if comparison.optimum is not None:
            lines.append(axes.axhline(comparison.optimum, color="k", ls=":"))
            labels.append("optimum")
            if comparison.optimum < 0:  # costs, which may start many times larger
                _fit_scale(axes, np.concatenate([line.get_ydata() for line in lines]))
        axes.set(xscale="log", xlabel=_STEPS, ylabel=f"{comparison.objective} value")
        figure.legend(lines, labels, loc="outside right upper")
    return figure


def _draw_method(axes: Axes, records: list[Record]) -> Line2D:
    steps, values = _aligned(records)
    (line,) = axes.plot(steps, stats.trim_mean(values, QUARTILE))
    low, high = np.quantile(values, [QUARTILE, 1 - QUARTILE], axis=0, method="nearest")
    axes.fill_between(steps, low, high, color=line.get_color(), alpha=BAND_OPACITY, lw=0)
    return line


def _aligned(records: list[Record]) -> tuple[np.ndarray, np.ndarray]:
    """Each run's latest value at common steps, from the time when they all have one."""
    curves = [_curve(record) for record in records]
    first = max(1, *(steps[0] for steps, _ in curves))
    last = max(first, *(record.steps for record in records))
    common = np.geomspace(first, last, _CURVE_POINTS)
    rows = []
    for steps, values in curves:
        latest = np.searchsorted(steps, common + 0.5) - 1  # the half allows for rounding
        rows.append(values[latest])
    return common, np.array(rows)


def _curve(record: Record) -> tuple[np.ndarray, np.ndarray]:
    """A run's steps and values. One without a curve has its final value alone."""
    if not record.curve:
        return np.array([record.steps]), np.array([record.value])
    steps = np.array([point["steps"] for point in record.curve])
    values = np.array([point["value"] for point in record.curve])
    return steps, values


def history_figure(history: pd.DataFrame, columns: dict[str, str], *, band: bool = False) -> Figure:
    """Columns of a history against steps, under their labels. `band` adds the interval."""
    with new_figure(8, 3.2) as figure:
        axes = figure.subplots()
        for name, label in columns.items():
            known = history.dropna(subset=name)
            steps = known["steps"]
            axes.plot(steps, known[name], marker=".", markersize=3, label=label)
            if band:
                axes.fill_between(steps, known["low"], known["high"], alpha=BAND_OPACITY, lw=0)
        axes.set(xlabel=_STEPS, xscale="log")
        _fit_scale(axes, history[list(columns)].to_numpy(float))
        figure.legend(loc="outside upper left", ncols=len(columns))
    return figure


def _fit_scale(axes: Axes, values: np.ndarray) -> None:
    """A logarithmic axis, for either sign, if the values span many decades."""
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if len(sizes) == 0 or sizes.max() <= _LINEAR_RATIO * sizes.min():
        return
    smallest = max(sizes.min(), _LEAST_RATIO * sizes.max())
    least_decade = 10 ** np.floor(np.log10(smallest))
    decades = np.log10(sizes.max() / least_decade)
    axes.set_yscale("symlog", linthresh=least_decade, linscale=_ZERO_GAP * decades)
    axes.set_ylim(min(_HEADROOM * values.min(), 0), max(_HEADROOM * values.max(), 0))
    axes.locator_params(axis="y", numticks=7)


def levels_figure(levels: pd.DataFrame) -> Figure:
    """The levels of a weighted ensemble's target weights: their cells, rarity and steps."""
    with new_figure(9, 3) as figure:
        cells, rarity, steps = figure.subplots(1, 3)
        cells.plot(levels["cells"].cumsum(), ".-")
        cells.set(xlabel="level", title="cells in the set")
        rarity.semilogy(levels["share"].where(levels["share"] > 0), ".-")
        rarity.set(xlabel="level", title="share of time at the level")
        steps.bar(levels.index, levels["steps"])
        steps.set(xlabel="level", title="steps at the level")
    return figure


def visits_figure(cells: Sequence[object], visits: Sequence[float]) -> Figure:
    """The steps taken from each cell: a map for pairs of numbers, and otherwise a profile."""
    counts = np.array(visits, float)
    with new_figure(8, 3.8) as figure:
        axes = figure.subplots()
        if all(_is_pair(cell) for cell in cells):
            _draw_map(axes, np.array(cells, float), counts)
        else:
            _draw_profile(axes, cells, counts)
    return figure


def _draw_map(axes: Axes, places: np.ndarray, counts: np.ndarray) -> None:
    first, second = places.T
    side = max(len(set(first)), len(set(second)))
    area = min(_MAP_AREA / side**2, _LARGEST_SQUARE)
    colours = np.maximum(counts, _NO_VISITS)
    squares = axes.scatter(first, second, s=area, c=colours, marker="s", norm=LogNorm())
    axes.figure.colorbar(squares, label=_VISITS)
    axes.set(xlabel="first coordinate", ylabel="second coordinate")


def _draw_profile(axes: Axes, cells: Sequence[object], counts: np.ndarray) -> None:
    if _are_numbers(cells):
        axes.plot(np.array(cells), counts, ".")
        axes.set_xlabel("cell")
    else:
        axes.plot(counts, ".")
        axes.set_xlabel("cell, in order of discovery")
    axes.set_ylabel(_VISITS)
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(bottom=0)


def _is_pair(cell: object) -> bool:
    return isinstance(cell, list) and len(cell) == 2 and _are_numbers(cell)


def _are_numbers(values: Sequence[object]) -> bool:
    return all(isinstance(value, int | float) for value in values)
