"""A run's folder: its settings, and the rule that a run is never overwritten."""

import json
import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from fvac.errors import FvacError
from fvac.files import PARTIAL, read_json, to_json, write_json
from fvac.models.problem import Problem
from fvac.policies.policy import Policy
from fvac.runs import releases
from fvac.runs.fingerprint import fingerprint

Out: TypeAlias = str | PathLike[str] | None
Settings: TypeAlias = dict[str, Any]  # as JSON holds them

SETTINGS, RESULT, HISTORY, POLICY = "run.json", "result.json", "history.csv", "policy.npz"
SCORE = "score.json"  # the policy's value, which the command line adds
_PACKAGES = ("fvac", "numpy", "scipy", "numba", "gymnasium", "jax")
_LIMITS = {"steps": 1, "seconds": 1, "rel_error": -1}  # the sign of a change that asks for more
_FINGERPRINT = re.compile("#[0-9a-f]{8}")


@dataclass(frozen=True)
class Destination(PathLike[str]):
    """A path for `out=`, with the shell command that repeats the run."""

    path: str
    command: str

    def __fspath__(self) -> str:
        return self.path


def open_folder(
    out: Out, kind: str, problem: Problem, arguments: dict[str, object], *, resume: bool
) -> Path | None:
    """Make the folder for `fvac.<kind>(problem, **arguments)`, or check that it holds that run."""
    if out is None:
        if resume:
            raise FvacError("To resume, name the run's folder with out= (or --out).")
        return None
    folder = Path(out)
    settings = json.loads(to_json(_described({"problem": problem, **arguments})))
    if resume and holds_run(folder):
        _reopen(folder, kind, settings)
    else:
        claim(folder)
    for leftover in folder.glob(f".*{PARTIAL}"):
        leftover.unlink(missing_ok=True)
    record = {
        "kind": kind,
        "problem": problem.name,
        "settings": settings,
        "command": out.command if isinstance(out, Destination) else _call(kind, problem, arguments),
        "code": releases.code_stamp(),
        "versions": {"python": platform.python_version(), **{p: version(p) for p in _PACKAGES}},
        "machine": platform.machine(),
    }
    write_json(folder / SETTINGS, record)
    return folder


def holds_run(out: Out) -> bool:
    return out is not None and Path(out, SETTINGS).exists()


def claim(folder: Path) -> None:
    """Make sure that the folder exists and is empty."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FvacError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    if holds_run(folder):
        raise FvacError(
            f"{folder} already holds a run, which is never overwritten. "
            "Continue it with resume=True (or --resume), or choose another folder."
        )
    if any(path.suffix != PARTIAL for path in folder.iterdir()):
        raise FvacError(f"{folder} holds other files. Choose a new or empty folder.")


def _reopen(folder: Path, kind: str, new: Settings) -> None:
    saved = read_json(folder / SETTINGS)
    if saved["kind"] != kind:
        raise FvacError(f"{folder} holds a run of {saved['kind']}, not of {kind}.")
    old = saved["settings"]
    if saved.get("code") == releases.code_stamp():
        _require_same(folder, old, new)
        return
    # Another release fingerprints code in its own way, and may record other settings.
    both = [name for name in old if old[name] is not None and new.get(name) is not None]
    _require_same(folder, *(_without_fingerprints(settings, both) for settings in (old, new)))
    releases.set_aside(folder / SETTINGS)


def _without_fingerprints(settings: Settings, names: list[str]) -> Settings:
    return json.loads(_FINGERPRINT.sub("#", json.dumps({name: settings[name] for name in names})))


def _require_same(folder: Path, old: Settings, new: Settings) -> None:
    changes = [
        f"{name} was {old.get(name)!r} and is now {new.get(name)!r}"
        for name in {**old, **new}
        if old.get(name) != new.get(name) and not _asks_more(name, old.get(name), new.get(name))
    ]
    if changes:
        raise FvacError(
            f"Cannot resume {folder} with other settings: {'; '.join(changes)}. "
            "Only the budget may grow."
        )


def _asks_more(name: str, old: float | None, new: float | None) -> bool:
    if name not in _LIMITS or new is None:
        return False
    return old is None or (new - old) * _LIMITS[name] > 0


def _described(value: object) -> object:
    """Settings as JSON holds them, with a checksum in the place of code and tables."""
    if isinstance(value, dict):
        return {name: _described(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_described(item) for item in value]
    if isinstance(value, Problem):
        return f"{value.name} #{fingerprint(value)}"
    return f"#{fingerprint(value)}" if callable(value) or isinstance(value, Policy) else value


def _call(kind: str, problem: Problem, arguments: dict[str, object]) -> str:
    given = [
        f"{name}={name if callable(value) else repr(value)}"
        for name, value in arguments.items()
        if value is not None
    ]
    return f"fvac.{kind}({', '.join([problem.source, *given])})"
