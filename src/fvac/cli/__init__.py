"""The command line. It parses arguments and prints; commands import the library when they run."""

import sys
from typing import Annotated

import typer

from fvac.cli.check import check
from fvac.cli.compare import compare
from fvac.cli.estimate import estimate
from fvac.cli.evaluate import evaluate
from fvac.cli.problems import problems
from fvac.cli.report import report
from fvac.cli.reproduce import reproduce
from fvac.cli.solve import solve
from fvac.cli.train import train
from fvac.errors import FvacError

app = typer.Typer(
    help="Policies and tiny probabilities for simulators whose important states are rare.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (train, estimate, solve, compare, check, evaluate, report, reproduce, problems):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"fvac {version('fvac')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except (FvacError, OSError) as error:
        sys.exit(f"Error: {error}")
