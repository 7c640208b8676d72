"""The options and the output that the commands share."""

import ast
import gc
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fvac.errors import FvacError
from fvac.files import to_json
from fvac.runs.display import text_fields

if TYPE_CHECKING:
    from fvac.models.problem import Problem
    from fvac.observations import Event, Observation
    from fvac.policies.policy import Policy, PolicyLike
    from fvac.runs.folder import Destination

ProblemName = Annotated[
    str,
    typer.Argument(
        metavar="PROBLEM",
        help="A built-in's name, a maze or table file, a Gymnasium id, or file.py:name.",
    ),
]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the problem, as in wind=0.7."),
]
Steps = Annotated[float | None, typer.Option(help="The most simulator steps to use, as in 1e6.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Objective = Annotated[
    str | None, typer.Option(help="average, episodic or discounted. Default: the problem's own.")
]
Discount = Annotated[
    float | None, typer.Option(help="Makes the objective discounted, where the default is 0.99.")
]
Cell = Annotated[str | None, typer.Option(metavar="FILE.py:NAME", help="Your own cell function.")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="A new folder to keep the run in.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")]
Workers = Annotated[int | None, typer.Option(help="How many local cores to use. Default: all.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def assignments(texts: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is a Python literal if it reads as one, and otherwise text."""
    values = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise FvacError(f"{text!r} must have the form NAME=VALUE.")
        try:
            parsed = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            parsed = _WORDS.get(value.strip().lower(), value)
        values[name.strip().replace("-", "_")] = parsed
    return values


def open_problem(name: str, parameters: list[str] | None) -> "Problem":
    from fvac.problems.catalog import problem

    gc.freeze()  # so that the collector skips the libraries' objects, at the exit too
    return problem(name, **assignments(parameters))


def open_function(reference: str | None) -> Callable[..., Any] | None:
    from fvac.problems.catalog import python_object

    return None if reference is None else python_object(reference)


def open_event(reference: str | None) -> "Event | None":
    if reference is not None and ".py" not in reference:
        raise FvacError(
            f"--event takes FILE.py:NAME. For a table's state, use --set event={reference}"
        )
    return open_function(reference)


def open_policy(reference: str | None, cell: str | None = None) -> "PolicyLike":
    """The policy in a saved file or a run's folder, or the function that file.py:name names."""
    from fvac.policies.loading import load_policy
    from fvac.runs.folder import POLICY

    if reference is None or reference == "uniform":
        return reference
    if ".py:" in reference:
        return open_function(reference)
    path = Path(reference)
    return load_policy(path / POLICY if path.is_dir() else path, open_function(cell))


def destination(out: str | None) -> "Destination | None":
    """`--out`, with this command less its folder, for the run to record."""
    from fvac.runs.folder import Destination

    words = ["fvac", *sys.argv[1:]]
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if before != "--out" and word.partition("=")[0] not in ("--out", "--resume")
    ]
    return None if out is None else Destination(out, shlex.join(kept))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, float | None], None]]:
    """Yields `update(done, total)`. The bar shows on a terminal only, and on standard error."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(escape(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_json(data: object) -> None:
    typer.echo(to_json(data, indent=2))


def print_policy(problem: "Problem", policy: "Policy", observations: list["Observation"]) -> None:
    from fvac.policies.text import policy_text

    if (text := policy_text(problem, policy, observations)) is not None:
        typer.echo(f"\n{text}")


def print_fields(fields: dict[str, object]) -> None:
    texts = text_fields(fields)
    for name, text in texts.items():
        typer.echo(f"{name:<{max(map(len, texts))}}  {text}")


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    typer.echo("\n" + "\n".join(lines) + "\n")
