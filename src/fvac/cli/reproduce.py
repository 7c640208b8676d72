"""`fvac reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from fvac.cli import common


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the figures.")],
    replications: int = 10,
    seed: Annotated[int, typer.Option(help="The first replication's seed.")] = 0,
    workers: common.Workers = None,
    as_json: common.Json = False,
) -> None:
    """Repeat the paper's experiments, and redraw its Figures 2 and 3."""
    from fvac.files import write_file, write_json
    from fvac.paper.reproduce import reproduce
    from fvac.report.figures import png
    from fvac.report.paper import curves_figure, mazes_figure
    from fvac.runs.folder import claim

    claim(out)
    with common.progress_bar("reproducing") as progress:
        reproductions = reproduce(replications, seed, workers, progress)
    write_json(out / "numbers.json", {each.maze.name: each.as_data() for each in reproductions})
    write_file(out / "figure-2.png", png(mazes_figure(reproductions)))
    write_file(out / "figure-3.png", png(curves_figure(reproductions)))
    if as_json:
        common.print_json({each.maze.name: each.comparison.table for each in reproductions})
        return
    for each in reproductions:
        common.print_fields(each.comparison.summary())
        common.print_table(each.comparison.readable_table())
    typer.echo(f"Wrote figure-2.png, figure-3.png and numbers.json in {out}")
