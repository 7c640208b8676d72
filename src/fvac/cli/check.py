"""`fvac check`."""

from dataclasses import asdict

from fvac.cli import common


def check(
    problem: common.ProblemName, parameters: common.Parameters = None, as_json: common.Json = False
) -> None:
    """Test that copies of a simulator are faithful and independent."""
    import fvac

    result = fvac.check(common.open_problem(problem, parameters))
    fields = {"problem": result.problem, "faithful": True, **asdict(result)}
    fields["notes"] = list(result.notes)
    if as_json:
        common.print_json(fields)
    else:
        common.print_fields(fields)
