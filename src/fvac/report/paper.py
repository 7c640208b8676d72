"""Figures 2 and 3 of the paper."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fvac.experiments.trial import Record
from fvac.paper.reproduce import Reproduction
from fvac.report.figures import BAND_OPACITY, new_figure

_METHODS = {"paper": ("FVAC", "tab:green"), "tdac": ("TDAC", "tab:red")}
_LINE_STYLES = {"-": "mean ± standard error", "--": "median", ":": "exact optimum"}
_RATIO_COLOR = "tab:blue"
_WALL_COLOR = (0.15, 0.15, 0.15, 1)

# The part of the colour map that shades the absorption set: unlike white, and light under text.
_LIGHTEST_SHADE = 0.2
_SHADE_RANGE = 0.45


def mazes_figure(reproductions: list[Reproduction]) -> Figure:
    with new_figure(11, 4.6) as figure:
        for axes, reproduction in zip(figure.subplots(1, 2), reproductions, strict=True):
            _draw_maze(axes, reproduction)
        figure.suptitle("Visits in the first exploration; the absorption set is orange")
    return figure


def _draw_maze(axes: Axes, reproduction: Reproduction) -> None:
    grid = reproduction.maze.grid
    image = np.ones((*grid.shape, 4))
    image[grid == "#"] = _WALL_COLOR
    most = max(reproduction.visits.values())
    for place, mark in enumerate(grid.flat):
        row, column = divmod(place, grid.shape[1])
        share = reproduction.visits.get(place, 0)
        if place in reproduction.absorption_set:
            shade = _LIGHTEST_SHADE + _SHADE_RANGE * share / most
            image[row, column] = colormaps["Oranges"](shade)
        lines = []
        if mark in "SF":
            lines.append(mark)
        if share > 0:
            lines.append(f"{share:.1%}")
        axes.text(column, row, "\n".join(lines), ha="center", va="center")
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
        for style, name in _LINE_STYLES.items():
            keys.append(Line2D([], [], color="k", ls=style, label=name))
        keys.append(Line2D([], [], color=_RATIO_COLOR, lw=0.8, label="budget ratio"))
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure


def _draw_curves(axes: Axes, reproduction: Reproduction) -> None:
    comparison = reproduction.comparison
    paper = comparison.methods["paper"]
    tdac = comparison.methods["tdac"]
    for method, (_, color) in _METHODS.items():
        _draw_values(axes, comparison.methods[method], color)
    axes.axhline(comparison.optimum or 0, color="k", ls=":")
    axes.set(xlabel="iteration", ylabel="exact long-run reward")
    axes.set_title(f"{comparison.problem}, {len(tdac)} replications")

    budget = _column(tdac, "critic_steps").mean(axis=1, keepdims=True)
    ratio = (_column(paper, "critic_steps") / budget).mean(axis=0)
    right = axes.twinx()
    right.plot(np.arange(len(ratio)) + 1, ratio, color=_RATIO_COLOR, lw=0.8, alpha=0.6)
    right.set_ylim(0, max(2, 1.1 * ratio.max()))
    right.set_ylabel("critic steps, FVAC / TDAC", color=_RATIO_COLOR)
    right.spines["right"].set_visible(True)


def _draw_values(axes: Axes, records: list[Record], color: str) -> None:
    iterations = _column(records, "iteration")[0]
    values = _column(records, "value")
    mean = values.mean(axis=0)
    error = values.std(axis=0) / np.sqrt(max(len(values) - 1, 1))
    axes.plot(iterations, mean, color=color)
    axes.fill_between(iterations, mean - error, mean + error, color=color, alpha=BAND_OPACITY, lw=0)
    axes.plot(iterations, np.median(values, axis=0), "--", color=color)


def _column(records: list[Record], name: str) -> np.ndarray:
    """One row for each run, cut to the length of the shortest curve."""
    length = min(len(record.curve) for record in records)
    return np.array([[point[name] for point in record.curve[:length]] for record in records])
