"""`fvac problems`."""

import inspect

import typer

from fvac.cli.common import Json, print_json


def problems(as_json: Json = False) -> None:
    """List the built-in problems and their parameters."""
    from fvac.problems.catalog import BUILT_INS, maker

    listing = {}
    for name, home in BUILT_INS.items():
        parameters = inspect.signature(maker(home)).parameters.values()
        listing[name] = (
            str(maker(home).__doc__).splitlines()[0],
            {parameter.name: parameter.default for parameter in parameters},
        )
    if as_json:
        print_json({name: {"about": a, "parameters": p} for name, (a, p) in listing.items()})
        return
    for name, (about, defaults) in listing.items():
        settings = (f"{key}={value}".replace(" ", "") for key, value in defaults.items())
        typer.echo(f"{name:<14}{about}\n{'':<14}{' '.join(settings)}")
