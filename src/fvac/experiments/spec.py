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
    text = read_text(path, encoding="utf-8-sig", max_bytes=MAX_BYTES)
    try:
        spec = _lowered_table(tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        raise FvacError(f"{path} is not TOML: {error}") from error
    spec.pop("title", None)
    for key in spec:
        if key not in _KEYS:
            raise FvacError(f"{path}: unknown key {key!r}. The keys are: {', '.join(_KEYS)}.")
    name = spec.get("problem")
    parameters = spec.pop("parameters", {})
    if not isinstance(name, str) or not isinstance(parameters, dict):
        raise FvacError(
            f'{path} needs a line such as problem = "maze-6x8", and [parameters] a table.'
        )
    spec["problem"] = catalog.problem(_located(name, path.parent), **parameters)
    return spec


def _located(name: str, folder: Path) -> str | Path:
    """The name as a path in the folder, if it is a file there, or a `file.py:name` there."""
    path = folder / name
    if path.is_file():
        return path
    if ".py:" in name and (folder / name.rpartition(":")[0]).is_file():
        return path
    return name


def _lowered_table(table: dict[str, object], path: Path) -> dict[str, Any]:
    """Keys, methods and objectives may be in any letter case."""
    lowered = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key in lowered:
            raise FvacError(f"{path} gives one of these keys twice: {', '.join(table)}.")
        lowered[key] = _lowered_value(key, value, path)
    return lowered


def _lowered_value(key: str, value: object, path: Path) -> object:
    if isinstance(value, dict):
        return _lowered_table(value, path)
    if isinstance(value, list):
        return [_lowered_value(key, item, path) for item in value]
    if isinstance(value, str) and key in _CASELESS:
        return value.lower()
    return value
