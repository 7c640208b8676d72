"""`fvac solve`."""

from typing import Annotated

import typer

from fvac.cli import common


def solve(
    problem: common.ProblemName,
    parameters: common.Parameters = None,
    policy: Annotated[
        str | None,
        typer.Option(help="uniform, a saved policy or file.py:name. Default: the optimal one."),
    ] = None,
    objective: common.Objective = None,
    discount: common.Discount = None,
    event: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="A function of the observation.")
    ] = None,
    quantity: Annotated[
        str | None,
        typer.Option(help="reward, probability, ratio, return, time_to_event or hitting."),
    ] = None,
    cell: common.Cell = None,
    as_json: common.Json = False,
) -> None:
    """Solve a finite model exactly: its optimum, or the value of a policy."""
    import fvac

    model = common.open_problem(problem, parameters)
    solution = fvac.solve(
        model,
        common.open_policy(policy, cell),
        objective=objective,
        discount=discount,
        event=common.open_event(event),
        quantity=quantity,
    )
    observations = solution.table.observations
    fields: dict[str, object] = {
        "problem": model.name,
        "states": len(observations),
        "policy": policy or "optimal" if model.actions > 1 else None,
        "quantity": solution.quantity,
        "objective": solution.objective if solution.quantity == "reward" else None,
        "value": solution.value,
    }
    if as_json:
        common.print_json(fields)
        return
    common.print_fields(fields)
    if policy is None and model.actions > 1 and model.fully_observed:
        common.print_policy(model, solution.policy, observations)
