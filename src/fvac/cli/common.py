"""The options and the output that the commands share."""

import ast
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fvac.errors import FvacError

if TYPE_CHECKING:
    from fvac.simulators.contract import Problem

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
Discount = Annotated[float, typer.Option(help="For the discounted objective.")]
Cell = Annotated[str | None, typer.Option(metavar="FILE.py:NAME", help="Your own cell function.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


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
            parsed = value
        values[name.strip().replace("-", "_")] = parsed
    return values


def open_problem(name: str, parameters: list[str] | None) -> "Problem":
    from fvac.problems.catalog import problem

    return problem(name, **assignments(parameters))


def open_function(reference: str | None) -> Any:
    from fvac.problems.catalog import python_object

    return None if reference is None else python_object(reference)


def open_policy(reference: str | None, cell: str | None = None) -> Any:
    """The policy in a saved file, or the function that file.py:name names."""
    from fvac.policies.storage import load_policy

    if reference is None or ".py:" in reference:
        return open_function(reference)
    return load_policy(reference, open_function(cell))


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


def print_json(data: Any) -> None:
    """Strict JSON: NaN becomes null, and an infinity the text "inf" or "-inf"."""
    typer.echo(json.dumps(_plain(data), indent=2))


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def print_policy(problem: "Problem", policy: Any, observations: list[Any]) -> None:
    from fvac.report.policy_text import policy_text

    if (text := policy_text(problem, policy, observations)) is not None:
        typer.echo(f"\n{text}")


def print_fields(fields: dict[str, Any]) -> None:
    """One aligned line for each value that is not None."""
    shown = {name.replace("_", " "): value for name, value in fields.items() if value is not None}
    width = max(map(len, shown))
    for name, value in shown.items():
        style = ".6g" if isinstance(value, float) else "," if type(value) is int else ""
        typer.echo(f"{name:<{width}}  {value:{style}}")
