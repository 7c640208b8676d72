"""`fvac train`."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fvac.cli import common
from fvac.errors import FvacError

if TYPE_CHECKING:
    from fvac.experiments.scoring import Scorer
    from fvac.learning.task import Learner
    from fvac.policies.policy import Policy
    from fvac.runs.loop import Row

_SCORED_STATES = 100_000  # larger tables would take longer to solve than most runs take
_SOUGHT_STATES = 20_000  # of a model that does not say how many it has, and may be endless


def train(
    problem: common.ProblemName,
    method: Annotated[str, typer.Option(help="fvac, paper, tdac, fvrl or fvrl-mc.")] = "fvac",
    steps: common.Steps = None,
    seed: common.Seed = 0,
    parameters: common.Parameters = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAME=VALUE", help="A setting, as in particles=50."),
    ] = None,
    objective: common.Objective = None,
    discount: common.Discount = None,
    cell: common.Cell = None,
    evaluate: Annotated[
        float | None,
        typer.Option(metavar="STEPS", help="Then estimate the policy's value, in further steps."),
    ] = None,
    out: common.Out = None,
    resume: common.Resume = False,
    as_json: common.Json = False,
) -> None:
    """Learn a policy, and show it beside the optimum if that is known."""
    import fvac
    from fvac.experiments.scoring import Scorer
    from fvac.files import write_json
    from fvac.markov.objective import Objective
    from fvac.models.problem import chosen_objective
    from fvac.runs.folder import SCORE

    model, chosen = common.open_problem(problem, parameters), common.assignments(settings)
    if arguments := sorted(chosen.keys() & inspect.signature(fvac.train).parameters.keys()):
        name = arguments[0]
        raise FvacError(f"{name} is no setting of a method. Look for --{name} in the help.")
    total = steps or chosen.get("iterations", 150 if method in ("paper", "tdac") else None)
    most_states = _SCORED_STATES if model.states else _SOUGHT_STATES
    scorer = Scorer.of(model, chosen_objective(model, objective, discount), most_states)
    with common.progress_bar(f"training on {model.name}") as progress:

        def observe(row: "Row", learner: "Learner") -> None:
            progress(row["steps" if steps else "iteration"], total)
            if out is not None and scorer.optimum is not None:
                scorer.mark(row, learner, seed, growth=1.5)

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
            callback=observe,
            **chosen,
        )
    if training.objective != scorer.objective.name:  # only one of them saw an episode end
        scorer = Scorer.of(model, Objective(training.objective), most_states)
    score = _score(scorer, training.policy, evaluate, seed)
    if out is not None and score:
        write_json(Path(out, SCORE), {"steps": training.steps, "score": score})
    fields = {**training.summary(), **score}
    fields["notes"] = fields.pop("notes")  # last
    if as_json:
        common.print_json(fields)
    else:
        common.print_fields(fields | {"check_steps": training.check_steps or None})
        common.print_policy(model, training.policy, training.observations)


def _score(scorer: "Scorer", policy: "Policy", steps: float | None, seed: int) -> dict[str, object]:
    if steps is not None:
        result = scorer.sampled(policy, steps, seed)
        names = "value", "low", "high", "reliable"
        return {name: getattr(result, name) for name in names} | {"optimum": scorer.optimum}
    if scorer.optimum is None:
        return {}
    return {"value": scorer.exact(policy), "optimum": scorer.optimum}
