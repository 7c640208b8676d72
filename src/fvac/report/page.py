"""A run's folder as one self-contained HTML page. It reads JSON and CSV only."""

from base64 import b64encode
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from matplotlib.figure import Figure

from fvac.errors import FvacError
from fvac.experiments.comparison import Comparison
from fvac.files import read_json
from fvac.report import curves
from fvac.report.distribution import distribution_figure
from fvac.report.figures import png
from fvac.report.plane import plane_figure
from fvac.runs.display import html_fields
from fvac.runs.folder import HISTORY, RESULT, SCORE, SETTINGS

Section: TypeAlias = tuple[str, str]  # a heading, and HTML

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem }}
h2 {{ margin-top: 2rem; border-bottom: 1px solid #ddd }}
th, td {{ text-align: left; vertical-align: top; padding: .1rem 1.2rem .1rem 0 }}
pre {{ background: #f5f5f5; padding: .8rem; overflow-x: auto; line-height: 1.25 }}
img {{ max-width: 100% }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


_RULINGS = {"ruled_out": "Ruled out", "not_ruled_out": "Not ruled out"}


def report_page(folder: Path) -> str:
    if not (folder / SETTINGS).is_file():
        raise FvacError(f"{folder} holds no run. Make one with --out.")
    if not (folder / RESULT).is_file():
        raise FvacError(f"The run in {folder} has no result yet. Go on with it by --resume.")
    run = read_json(folder / SETTINGS)
    result = read_json(folder / RESULT)
    result["summary"] = _scored_summary(folder, result["summary"])
    sections_of = {"train": _training, "estimate": _estimate, "compare": _comparison}[run["kind"]]
    sections = [
        ("Result", _result(result["summary"])),
        ("Diagnostics", _diagnostics(result)),
        *sections_of(folder, result),
        ("To repeat this run", _verbatim(run["command"])),
        ("Settings and versions", html_fields(run["settings"] | run["versions"])),
    ]
    title = escape(f"fvac {run['kind']}: {run['problem']}")
    body = "\n".join(f"<h2>{heading}</h2>\n{content}" for heading, content in sections)
    return _PAGE.format(title=title, body=body)


def _scored_summary(folder: Path, summary: dict[str, Any]) -> dict[str, Any]:
    """The summary with the policy's value, unless the run has gone on since it was scored."""
    if (folder / SCORE).exists():
        scored = read_json(folder / SCORE)
        if scored["steps"] == summary["steps"]:
            return summary | scored["score"]
    return summary


def _result(summary: dict[str, Any]) -> str:
    elsewhere = "notes", "reason", *_RULINGS
    fields = {name: value for name, value in summary.items() if name not in elsewhere}
    if "low" in fields:
        low = fields.pop("low")
        high = fields.pop("high")
        if fields["value"] is None:
            fields["value"] = "not reached"
        elif low is not None and high is not None:
            interval = f"95% interval {float(low):.4g} to {float(high):.4g}"
            fields["value"] = f"{float(fields['value']):.4g} ({interval})"
    return html_fields(fields)


def _diagnostics(result: dict[str, Any]) -> str:
    summary = result["summary"]
    notes = []
    if not result["finished"]:
        notes.append("The run was stopped early; it can be resumed.")
    if summary.get("reason"):
        notes.append(summary["reason"])
    notes += summary["notes"]
    page = "".join(f"<p>{escape(note)}</p>" for note in notes or ["Nothing was flagged."])
    for name, heading in _RULINGS.items():
        if items := "".join(f"<li>{escape(item)}</li>" for item in summary.get(name, ())):
            page += f"<h3>{heading}</h3><ul>{items}</ul>"
    if numbers := result.get("details", {}).get("diagnostics"):
        page += html_fields(numbers)
    return page


def _training(folder: Path, result: dict[str, Any]) -> Iterator[Section]:
    if result["policy"]:
        yield "Policy", _verbatim(result["policy"])

    history = _history(folder)
    values = {
        "value": "the policy's value",
        "estimate": "the critic's own estimate",
        "score": "the mean in the learner's last trial",
    }
    yield from _plot("Learning curve", history, values)
    counts = {"cells": "cells seen", "absorbed": "cells in the absorption set"}
    yield from _plot("How the absorption set grew", history, counts)

    details = result["details"]
    if "plane" in details:
        yield "Policy, value and particles", _image(plane_figure(details["plane"]))
    elif details.get("cells"):
        figure = curves.visits_figure(details["cells"], details["visits"])
        yield "Where the particles went", _image(figure)


def _estimate(folder: Path, result: dict[str, Any]) -> Iterator[Section]:
    labels = {"value": "the estimate, with its 95% interval"}
    yield from _plot("Convergence", _history(folder), labels, band=True)
    details = result["details"]
    if details["levels"]:
        figure = curves.levels_figure(pd.DataFrame(details["levels"]))
        yield "Where the steps went, by level of rarity", _image(figure)
    if details["distribution"]:
        yield "Distribution", _image(distribution_figure(details["distribution"], title=""))


def _comparison(folder: Path, result: dict[str, Any]) -> Iterator[Section]:
    comparison = Comparison.from_data(result)
    yield "Methods", comparison.html_table() + "<p>Intervals are 95%.</p>"
    caption = "<p>The interquartile mean over seeds; the band joins the quartiles.</p>"
    yield "Learning curves", _image(curves.comparison_figure(comparison)) + caption


def _history(folder: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(folder / HISTORY)
    except pd.errors.EmptyDataError:  # the budget allowed no iteration
        return pd.DataFrame()
    except ValueError as error:
        raise FvacError(f"{folder / HISTORY} is damaged: {error}") from error


def _plot(
    heading: str, history: pd.DataFrame, labels: dict[str, str], *, band: bool = False
) -> Iterator[Section]:
    """A section for those of the labelled columns that hold any value, if there are such."""
    known = {
        name: label
        for name, label in labels.items()
        if name in history and history[name].notna().any()
    }
    if known:
        yield heading, _image(curves.history_figure(history, known, band=band))


def _image(figure: Figure) -> str:
    data = b64encode(png(figure)).decode()
    return f'<img alt="plot" src="data:image/png;base64,{data}">'


def _verbatim(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"
