"""The policy, the value and the particles' coverage, where observations have two numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fvac.report.figures import literal, new_figure


def plane_figure(
    plane: Mapping[str, Any], names: Sequence[str] = ("observation[0]", "observation[1]")
) -> Figure:
    """Draw a training's `details["plane"]`. Where no particle went, it is left blank."""
    unseen = np.array(plane["visits"]) == 0
    actions = int(np.max(plane["actions"])) + 1
    distinct = colormaps["cividis"].resampled(max(actions, 2))
    panels = [
        ("actions", "Policy: action number", distinct, Normalize(-0.5, distinct.N - 0.5)),
        ("values", "Value: discounted return", "viridis", None),
        ("visits", "Coverage: particles' visits", "magma_r", LogNorm()),
    ]
    with new_figure(12, 3.6) as figure:
        row = figure.subplots(1, 3, sharex=True, sharey=True)
        for axes, (name, title, colours, norm) in zip(row, panels, strict=True):
            shown = np.ma.masked_where(unseen, plane[name]).T
            mesh = axes.pcolormesh(plane["x"], plane["y"], shown, cmap=colours, norm=norm)
            figure.colorbar(mesh, ticks=MaxNLocator(integer=True) if name == "actions" else None)
            axes.set(title=title, xlabel=literal(names[0]))
        row[0].set_ylabel(literal(names[1]))
        row[0].locator_params(axis="x", nbins=5)
    return figure
