"""`fvac estimate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fvac.cli import common
from fvac.errors import FvacError

if TYPE_CHECKING:
    from fvac.estimation.result import Estimate

_FUNCTION = "FILE.py:NAME"
_LISTED = 50  # the most cells of a distribution that are printed as text


def estimate(
    problem: common.ProblemName,
    quantity: Annotated[
        str | None,
        typer.Option(
            help="probability, time_to_event, hitting, reward, ratio, return, or distribution."
        ),
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar=_FUNCTION, help="Default: the problem's own.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(help="A saved policy, or FILE.py:NAME. Default: uniform.")
    ] = None,
    steps: common.Steps = None,
    rel_error: Annotated[
        float | None, typer.Option(help="The relative standard error to stop at, as in 0.1.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="The time to stop at.")] = None,
    seed: common.Seed = 0,
    parameters: common.Parameters = None,
    method: Annotated[str, typer.Option(help="nested, one-set or monte-carlo.")] = "nested",
    cell: common.Cell = None,
    score: Annotated[
        str | None, typer.Option(metavar=_FUNCTION, help="Your own levels, as a score.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the distribution, on a log scale.")
    ] = None,
    out: common.Out = None,
    resume: common.Resume = False,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    as_json: common.Json = False,
) -> None:
    """Estimate a tiny probability, or another long-run quantity, with a 95% interval."""
    import fvac
    from fvac.runs.executors import cluster

    if plot is not None:
        from fvac.report.distribution import require_image_file, save_distribution

        require_image_file(plot)
        if quantity not in (None, "distribution"):
            raise FvacError(f"--plot draws the distribution, so the quantity cannot be {quantity}.")
    model = common.open_problem(problem, parameters)
    with cluster(scheduler) as executor, common.progress_bar(model.name) as progress:
        result = fvac.estimate(
            model,
            steps,
            seed,
            event=common.open_event(event),
            policy=common.open_policy(policy, cell),
            quantity=quantity if plot is None else "distribution",
            rel_error=rel_error,
            seconds=seconds,
            cell=common.open_function(cell),
            score=common.open_function(score),
            method=method,
            out=common.destination(out),
            resume=resume,
            workers=workers,
            executor=executor,
            progress=progress,
        )
    print_estimate(result, as_json)
    if plot is not None:
        save_distribution(result, plot)


def print_estimate(result: "Estimate", as_json: bool) -> None:
    from fvac.estimation.result import distribution_rows

    fields, rows = result.summary(), distribution_rows(result)
    if as_json:
        fields["diagnostics"] = vars(result.diagnostics)
        common.print_json(fields | ({"distribution": rows} if rows else {}))
        return
    fields |= dict(zip(("value", "low", "high"), result.rounded(), strict=True))
    if not result.reached:
        fields |= {"value": "not reached", "low": None, "high": None, "rel_error": None}
    rulings = {"ruled_out": result.ruled_out, "not_ruled_out": result.not_ruled_out}
    common.print_fields(
        fields | {"check_steps": result.check_steps or None} | dict.fromkeys(rulings)
    )
    for name, sentences in rulings.items():
        if sentences:
            typer.echo("\n- ".join([f"\n{name.replace('_', ' ').capitalize()}:", *sentences]))
    if rows:
        rows.sort(key=lambda row: -row["share"])
        table = [[str(row["cell"]), f"{row['share']:.4g}", f"{row['error']:.1g}"] for row in rows]
        common.print_table([["cell", "share of time", "standard error"], *table[:_LISTED]])
    if len(rows) > _LISTED:
        typer.echo(f"{len(rows) - _LISTED:,} rarer cells follow; --json lists them all.")
