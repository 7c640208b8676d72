"""From what users name to a problem."""

import inspect
import runpy
import sys
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, TypeAlias

from fvac.copying.deep import HELP
from fvac.errors import FvacError
from fvac.models.problem import Problem

BUILT_INS = {
    "maze-4x5": "maze:maze_4x5",
    "maze-6x8": "maze:maze_6x8",
    "maze-20x20": "maze:maze_20x20",
    "maze-random": "maze:random_maze",
    "deep-sea": "deep_sea:deep_sea",
    "speed-queue": "speed_queue:speed_queue",
    "routing": "routing:routing",
    "mm1k": "mm1k:mm1k",
    "tandem": "tandem:tandem",
    "admission": "admission:admission",
    "loss-network": "loss_network:loss_network",
    "repair": "repair:repair",
}
_READERS = {  # by the file's suffix; any other file is read as a maze
    ".txt": "maze:maze_file",
    ".csv": "table_files:csv_file",
    ".tsv": "table_files:csv_file",
    ".npz": "table_files:npz_file",
}


class _Environment(Protocol):
    """As Gymnasium's are. Importing it would slow every command."""

    def step(self, action: Any, /) -> object: ...

    def reset(self) -> object: ...


ProblemLike: TypeAlias = str | PathLike[str] | Problem | _Environment


def problem(source: ProblemLike, /, **parameters: Any) -> Problem:
    """The problem for a built-in's name, a file, `file.py:name`, or a Gymnasium id or object."""
    if isinstance(source, str | PathLike):
        made = _named(fspath(source), parameters)
        given = "".join(f", {name}={value!r}" for name, value in parameters.items())
        made.source = f"fvac.problem({fspath(source)!r}{given})"
        return made
    if parameters:
        raise FvacError(f"This problem is already made, so {', '.join(parameters)} cannot be set.")
    if isinstance(source, Problem):
        return source
    if hasattr(source, "step") and hasattr(source, "reset"):
        from fvac.copying.gym.environment import Environment

        return Environment(source)  # type: ignore[arg-type]
    if type(source).__module__.startswith("simpy"):
        raise FvacError(f"A SimPy model cannot be copied. {HELP}")
    raise FvacError(
        f"A {type(source).__name__} is not a problem. Pass a built-in's name, a file, "
        "a Gymnasium environment, a fvac.Simulator, a fvac.RateModel or a fvac.TabularMDP."
    )


def maker(home: str) -> Callable[..., Problem]:
    return resolve_name(f"fvac.problems.{home}")


def _named(name: str, parameters: dict[str, Any]) -> Problem:
    if name.lower() in BUILT_INS:
        made = _call(maker(BUILT_INS[name.lower()]), name, parameters)
        made.name = name.lower()
        return made
    if ".py:" in name:
        found = python_object(name)
        if callable(found):
            return problem(_call(found, name, parameters))
        return problem(found, **parameters)
    if name.endswith(".py"):
        raise FvacError(f"Name the problem in that file too, as in {name}:queue.")
    if Path(name).is_file():
        reader = maker(_READERS.get(Path(name).suffix.lower(), _READERS[".txt"]))
        return _call(partial(reader, name), name, parameters)
    from fvac.copying.gym.environment import make

    if (environment := make(name, parameters)) is not None:
        return environment
    close = get_close_matches(name, BUILT_INS, 1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise FvacError(
        f"Unknown problem {name!r}: it is no file, no Gymnasium id and no built-in "
        f"({', '.join(BUILT_INS)}).{hint}"
    )


def _call(make: Callable[..., Any], name: str, parameters: dict[str, Any]) -> Any:
    signature = inspect.signature(make)
    try:
        signature.bind(**parameters)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise FvacError(f"{name}: {error}. Its parameters are: {known}.") from error
    return make(**parameters)


def python_object(reference: str) -> Any:
    """What `file.py:name` names. The file is run, and can import the files beside it."""
    file, _, name = reference.rpartition(":")
    if not Path(file).is_file():
        raise FvacError(f"{reference!r} must have the form file.py:name, with a file that exists.")
    sys.path.insert(0, str(Path(file).resolve().parent))
    namespace = runpy.run_path(file)
    if name not in namespace:
        raise FvacError(f"{file} defines nothing called {name!r}.")
    return namespace[name]
