"""Figures 2 and 3 of the paper."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fvac.paper.reproduce import Reproduction
from fvac.report.figures import new_figure

_METHODS = {"paper": ("FVAC", "tab:green"), "tdac": ("TDAC", "tab:red")}
_RATIO = "tab:blue"


def mazes_figure(reproductions: list[Reproduction]) -> Figure:
    with new_figure(11, 4.6) as figure:
        for axes, reproduction in zip(figure.subplots(1, 2), reproductions, strict=True):
            _draw_maze(axes, reproduction)
        figure.suptitle("Visits in the first exploration; the absorption set is orange")
    return figure


def _draw_maze(axes: Axes, reproduction: Reproduction) -> None:
    grid = reproduction.maze.grid
    image = np.where((grid == "#")[..., None], (0.15, 0.15, 0.15, 1), 1.0)
    most = max(reproduction.visits.values())
    for place, mark in enumerate(grid.flat):
        row, column = divmod(place, grid.shape[1])
        share = reproduction.visits.get(place, 0)
        if place in reproduction.absorption_set:
            image[row, column] = colormaps["Oranges"](0.2 + 0.45 * share / most)
        lines = [mark if mark in "SF" else "", f"{share:.1%}" if share else ""]
        axes.text(column, row, "\n".join(filter(None, lines)), ha="center", va="center")
    axes.imshow(image)
    axes.set_xticks(np.arange(grid.shape[1] + 1) - 0.5, [])
    axes.set_yticks(np.arange(grid.shape[0] + 1) - 0.5, [])
    axes.tick_params(length=0)
    axes.grid(color="0.6")
    axes.spines[:].set_visible(False)
    axes.set_title(f"{reproduction.maze.name}    ← wind {reproduction.maze.wind}")


def curves_figure(reproductions: list[Reproduction]) -> Figure:
    with new_figure(11, 4.4) as figure:
        for axes, reproduction in zip(figure.subplots(1, 2), reproductions, strict=True):
            _draw_curves(axes, reproduction)
        keys = [Line2D([], [], color=color, label=name) for name, color in _METHODS.values()]
        styles = {"-": "mean ± standard error", "--": "median", ":": "exact optimum"}
        keys += [Line2D([], [], color="k", ls=style, label=name) for style, name in styles.items()]
        keys.append(Line2D([], [], color=_RATIO, lw=0.8, label="budget ratio"))
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure


def _draw_curves(axes: Axes, reproduction: Reproduction) -> None:
    comparison = reproduction.comparison

    def column(method: str, name: str) -> Any:
        records = comparison.methods[method]
        length = min(len(record.curve) for record in records)
        return np.array([[row[name] for row in record.curve[:length]] for record in records])

    for method, (_, color) in _METHODS.items():
        values, iterations = column(method, "value"), column(method, "iteration")[0]
        mean, error = values.mean(axis=0), values.std(axis=0) / np.sqrt(max(len(values) - 1, 1))
        axes.plot(iterations, mean, color=color)
        axes.fill_between(iterations, mean - error, mean + error, color=color, alpha=0.2, lw=0)
        axes.plot(iterations, np.median(values, axis=0), "--", color=color)
    axes.axhline(comparison.optimum or 0, color="k", ls=":")
    axes.set(xlabel="iteration", ylabel="exact long-run reward")
    axes.set_title(f"{comparison.problem}, {len(values)} replications")
    budget = column("tdac", "critic_steps").mean(axis=1, keepdims=True)
    ratio = (column("paper", "critic_steps") / budget).mean(axis=0)
    right = axes.twinx()
    right.plot(np.arange(len(ratio)) + 1, ratio, color=_RATIO, lw=0.8, alpha=0.6)
    right.set_ylim(0, max(2, 1.1 * ratio.max()))
    right.set_ylabel("critic steps, FVAC / TDAC", color=_RATIO)
    right.spines["right"].set_visible(True)
