"""`fvac train`."""

from typing import Annotated, Any

import typer

from fvac.cli import common
from fvac.errors import FvacError

_SCORED_STATES = 100_000  # larger tables would take longer to solve than most runs take


def train(
    problem: common.ProblemName,
    method: Annotated[str, typer.Option(help="fvac, paper, tdac or fvrl.")] = "fvac",
    steps: common.Steps = None,
    seed: common.Seed = 0,
    parameters: common.Parameters = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAME=VALUE", help="A setting, as in particles=50."),
    ] = None,
    objective: common.Objective = None,
    discount: common.Discount = 0.99,
    cell: common.Cell = None,
    out: common.Out = None,
    resume: common.Resume = False,
    as_json: common.Json = False,
) -> None:
    """Learn a policy, and show it beside the optimum if that is known."""
    import fvac

    model, chosen = common.open_problem(problem, parameters), common.assignments(settings)
    total = steps or chosen.get("iterations", 150 if method in ("paper", "tdac") else None)
    with common.progress_bar(f"training on {model.name}") as progress:
        training = fvac.train(
            model,
            steps,
            seed,
            method=method,
            objective=objective,
            discount=discount,
            cell=common.open_function(cell),
            out=common.destination(out),
            resume=resume,
            callback=lambda row, _: progress(row["steps" if steps else "iteration"], total),
            **chosen,
        )
    fields = {**training.summary(), **_scores(model, training, discount)}
    fields["notes"] = fields.pop("notes")
    if as_json:
        common.print_json(fields)
    else:
        common.print_fields(fields)
        common.print_policy(model, training.policy, training.observations)


def _scores(problem: Any, training: Any, discount: float) -> dict[str, float | None]:
    """The exact values of the policy and of the optimum, for a problem with a table."""
    import fvac

    aim: dict[str, Any] = {
        "objective": training.objective,
        "discount": discount,
        "quantity": "reward",
    }
    unknown: dict[str, float | None] = {"value": None, "optimum": None}
    if (problem.states or 0) > _SCORED_STATES:
        return unknown
    try:
        value = fvac.solve(problem, training.policy, **aim).value
        return {"value": value, "optimum": fvac.solve(problem, **aim).value}
    except FvacError:
        return unknown
