"""The policy, the value and the particles' coverage, where observations have two numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fvac.report.figures import literal, new_figure


def plane_figure(
    plane: Mapping[str, Any], names: Sequence[str] = ("observation[0]", "observation[1]")
) -> Figure:
    """Draw a training's `details["plane"]`. Where no particle went, it is left blank."""
    unseen = np.array(plane["visits"]) == 0
    actions = int(np.max(plane["actions"])) + 1
    action_colours = colormaps["cividis"].resampled(max(actions, 2))
    action_norm = Normalize(-0.5, action_colours.N - 0.5)

    def draw(axes: Axes, name: str, cmap: Colormap | str, norm: Normalize | None) -> QuadMesh:
        shown = np.ma.masked_where(unseen, plane[name]).T
        axes.set_xlabel(literal(names[0]))
        return axes.pcolormesh(plane["x"], plane["y"], shown, cmap=cmap, norm=norm)

    with new_figure(12, 3.6) as figure:
        policy, value, coverage = figure.subplots(1, 3, sharex=True, sharey=True)

        mesh = draw(policy, "actions", cmap=action_colours, norm=action_norm)
        figure.colorbar(mesh, ticks=MaxNLocator(integer=True))
        policy.set(title="Policy: action number", ylabel=literal(names[1]))
        policy.locator_params(axis="x", nbins=5)

        figure.colorbar(draw(value, "values", cmap="viridis", norm=None))
        value.set_title("Value: discounted return")

        figure.colorbar(draw(coverage, "visits", cmap="magma_r", norm=LogNorm()))
        coverage.set_title("Coverage: particles' visits")
    return figure
