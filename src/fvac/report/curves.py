"""Plots of how a run or a comparison went."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy import stats

from fvac.experiments.comparison import Comparison
from fvac.experiments.trial import Record
from fvac.report.figures import literal, new_figure

_STEPS = "simulator steps"


def comparison_figure(comparison: Comparison) -> Figure:
    """Each method's interquartile mean and quartiles, on an axis of steps."""
    with new_figure(8, 4.2) as figure:
        axes, lines = figure.subplots(), dict[str, Any]()
        for label, records in comparison.methods.items():
            if records:
                steps, values = _aligned(records)
                (lines[label],) = axes.plot(steps, stats.trim_mean(values, 0.25))
                band = np.quantile(values, [0.25, 0.75], axis=0, method="nearest")
                axes.fill_between(steps, *band, color=lines[label].get_color(), alpha=0.2, lw=0)
        if comparison.optimum is not None:
            lines["optimum "] = axes.axhline(comparison.optimum, color="k", ls=":")
            if comparison.optimum < 0:  # costs, which may start many times larger
                _fit_scale(axes, np.concatenate([line.get_ydata() for line in lines.values()]))
        axes.set(xscale="log", xlabel=_STEPS, ylabel=f"{comparison.objective} value")
        figure.legend(lines.values(), map(literal, lines), loc="outside right upper")
    return figure


def _aligned(records: list[Record]) -> tuple[np.ndarray, np.ndarray]:
    """Each run's latest value at common steps, from the time when they all have one."""
    curves = [r.curve or [{"steps": r.steps, "value": r.value}] for r in records]
    first = max(max(curve[0]["steps"] for curve in curves), 1)
    steps = np.geomspace(first, max(first, *(record.steps for record in records)), 200)
    latest = [np.searchsorted([row["steps"] for row in c], steps + 0.5) - 1 for c in curves]
    return steps, np.array(
        [[c[n]["value"] for n in ns] for c, ns in zip(curves, latest, strict=True)]
    )


def history_figure(history: pd.DataFrame, columns: dict[str, str], band: bool = False) -> Figure:
    """Columns of a history against steps, under their labels. `band` adds the interval."""
    with new_figure(8, 3.2) as figure:
        axes = figure.subplots()
        for name, label in columns.items():
            known = history.dropna(subset=name)
            axes.plot(known["steps"], known[name], marker=".", markersize=3, label=label)
            if band:
                axes.fill_between(known["steps"], known["low"], known["high"], alpha=0.2, lw=0)
        axes.set(xlabel=_STEPS, xscale="log")
        _fit_scale(axes, history[list(columns)].to_numpy(float))
        figure.legend(loc="outside upper left", ncols=len(columns))
    return figure


def _fit_scale(axes: Axes, values: np.ndarray) -> None:
    """A logarithmic axis, for either sign, if the values span more than two decades."""
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if len(sizes) and sizes.max() > 100 * sizes.min():
        least = 10 ** np.floor(np.log10(max(sizes.min(), 1e-20 * sizes.max())))
        axes.set_yscale("symlog", linthresh=least, linscale=np.log10(sizes.max() / least) / 8)
        axes.set_ylim(min(3 * values.min(), 0), max(3 * values.max(), 0))
        axes.locator_params(axis="y", numticks=7)


def levels_figure(levels: pd.DataFrame) -> Figure:
    """How an estimate's nested sets grow, how rare each is, and the steps spent in it."""
    with new_figure(9, 3) as figure:
        cells, rarity, steps = figure.subplots(1, 3)
        cells.plot(levels["cells"].cumsum(), ".-")
        rarity.semilogy(levels["share"].where(levels["share"] > 0), ".-")
        steps.bar(levels.index, levels["steps"])
        titles = "cells in the set", "share of time at the level", "steps at the level"
        for axes, title in zip(figure.axes, titles, strict=True):
            axes.set(xlabel="level", title=title)
    return figure


def visits_figure(cells: list[Any], visits: list[float]) -> Figure:
    """The steps taken from each cell: a map for pairs of numbers, and otherwise a profile."""
    counts = np.array(visits, float)
    with new_figure(8, 3.8) as figure:
        axes = figure.subplots()
        if all(isinstance(cell, list) and len(cell) == 2 and _numbers(cell) for cell in cells):
            first, second = np.array(cells, float).T
            size = min(150, 20_000 / max(len(set(first)), len(set(second))) ** 2)
            dots = axes.scatter(
                first, second, size, np.maximum(counts, 0.5), marker="s", norm=LogNorm()
            )
            figure.colorbar(dots, label="steps from the cell")
            axes.set(xlabel="first coordinate", ylabel="second coordinate")
        else:
            places = cells if _numbers(cells) else range(len(cells))
            axes.plot(places, counts, ".")
            axes.set_xlabel("cell" if _numbers(cells) else "cell, in order of discovery")
            axes.set_ylabel("steps from the cell")
            axes.set_yscale("symlog", linthresh=1)
            axes.set_ylim(bottom=0)
    return figure


def _numbers(values: list[Any]) -> bool:
    return all(isinstance(value, int | float) for value in values)
