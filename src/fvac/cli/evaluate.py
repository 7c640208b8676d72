"""`fvac evaluate`."""

from typing import Annotated

import typer

from fvac.cli import common
from fvac.cli.estimate import print_estimate


def evaluate(
    problem: common.ProblemName,
    policy: Annotated[
        str, typer.Argument(help="A saved policy, a run's folder, FILE.py:NAME, or uniform.")
    ],
    steps: common.Steps = None,
    rel_error: Annotated[
        float | None, typer.Option(help="The relative standard error to stop at, as in 0.01.")
    ] = None,
    seed: common.Seed = 0,
    parameters: common.Parameters = None,
    objective: common.Objective = None,
    discount: common.Discount = None,
    cell: common.Cell = None,
    workers: common.Workers = None,
    as_json: common.Json = False,
) -> None:
    """Estimate a policy's value from fresh samples, even if its reward is rare."""
    import fvac

    model = common.open_problem(problem, parameters)
    with common.progress_bar(model.name) as progress:
        result = fvac.evaluate(
            model,
            common.open_policy(policy, cell),
            steps,
            seed,
            objective=objective,
            discount=discount,
            rel_error=rel_error,
            workers=workers,
            progress=progress,
        )
    print_estimate(result, as_json)
