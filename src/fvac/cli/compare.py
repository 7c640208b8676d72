"""`fvac compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fvac.cli import common
from fvac.errors import FvacError


def compare(
    problem: Annotated[
        str, typer.Argument(help="A problem, or a TOML file that describes the comparison.")
    ],
    method: Annotated[
        list[str] | None,
        typer.Option(help='A method, with any settings, as in "paper particles=50". Repeat it.'),
    ] = None,
    seeds: Annotated[int | None, typer.Option(help="How many seeds. Default: 10.")] = None,
    steps: common.Steps = None,
    parameters: common.Parameters = None,
    objective: common.Objective = None,
    discount: common.Discount = None,
    target: Annotated[
        float | None, typer.Option(help="The least value that counts as solved.")
    ] = None,
    out: common.Out = None,
    resume: common.Resume = False,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    as_json: common.Json = False,
) -> None:
    """Compare methods and settings over many seeds, at equal step budgets."""
    import fvac
    from fvac.experiments.spec import read_spec
    from fvac.runs.executors import cluster

    arguments: dict[str, Any]
    if not problem.lower().endswith(".toml"):
        arguments = {"problem": common.open_problem(problem, parameters)}
    elif parameters:
        raise FvacError(f"Set the problem's parameters in {problem}, under [parameters].")
    else:
        arguments = read_spec(Path(problem))
    given: dict[str, Any] = {
        "methods": method and [_variant(text) for text in method],
        "seeds": seeds,
        "steps": steps,
        "objective": objective,
        "discount": discount,
        "target": target,
    }
    with cluster(scheduler) as executor, common.progress_bar("comparing") as progress:
        comparison = fvac.compare(
            **arguments | {name: value for name, value in given.items() if value is not None},
            out=common.destination(out),
            resume=resume,
            workers=workers,
            executor=executor,
            progress=progress,
        )
    if as_json:
        common.print_json(
            {**comparison.summary(), "table": comparison.table, "runs": comparison.runs}
        )
    else:
        common.print_fields(comparison.summary())
        common.print_table(comparison.readable_table())
    for row in comparison.table:
        if row["failed"] == row["runs"]:
            raise FvacError(f"Every run of {row['method']} failed. The notes say why.")


def _variant(text: str) -> dict[str, Any]:
    name, *settings = text.split() or [""]
    return {"method": name, **common.assignments(settings)}
