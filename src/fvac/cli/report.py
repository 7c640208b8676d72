"""`fvac report`."""

from pathlib import Path
from typing import Annotated

import typer

from fvac.cli import common


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    as_json: common.Json = False,
) -> None:
    """Write DIR/report.html: one self-contained page about the run."""
    from fvac.files import write_file
    from fvac.report.page import report_page

    path = folder / "report.html"
    write_file(path, report_page(folder).encode())
    if as_json:
        common.print_json({"report": str(path)})
    else:
        typer.echo(f"Wrote {path}")
