"""A comparison written as a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from fvac.errors import FvacError
from fvac.files import read_text
from fvac.problems import catalog

MAX_BYTES = 1_000_000
_KEYS = ("problem", "parameters", "methods", "seeds", "steps", "objective", "discount", "target")
_CASELESS = ("method", "methods", "objective")


def read_spec(path: Path) -> dict[str, Any]:
    """The arguments of `compare`. Files that it names are found beside it."""
    try:
        spec = _lowered(tomllib.loads(read_text(path, "utf-8-sig", MAX_BYTES)), path)
    except tomllib.TOMLDecodeError as error:
        raise FvacError(f"{path} is not TOML: {error}") from error
    spec.pop("title", None)
    for key in spec.keys() - _KEYS:
        raise FvacError(f"{path}: unknown key {key!r}. The keys are: {', '.join(_KEYS)}.")
    name, parameters = spec.get("problem"), spec.pop("parameters", {})
    if not isinstance(name, str) or not isinstance(parameters, dict):
        raise FvacError(
            f'{path} needs a line such as problem = "maze-6x8", and [parameters] a table.'
        )
    beside = path.parent / name
    is_file = beside.is_file() or (
        ".py:" in name and Path(str(beside).rpartition(":")[0]).is_file()
    )
    return {**spec, "problem": catalog.problem(beside if is_file else name, **parameters)}


def _lowered(value: Any, path: Path, under: str = "") -> Any:
    """Keys, methods and objectives in any letter case."""
    if isinstance(value, list):
        return [_lowered(item, path, under) for item in value]
    if not isinstance(value, dict):
        return value.lower() if isinstance(value, str) and under in _CASELESS else value
    keys = (key.lower().replace("-", "_") for key in value)
    pairs = zip(keys, value.values(), strict=True)
    lowered = {key: _lowered(item, path, key) for key, item in pairs}
    if len(lowered) < len(value):
        raise FvacError(f"{path} gives one of these keys twice: {', '.join(value)}.")
    return lowered
