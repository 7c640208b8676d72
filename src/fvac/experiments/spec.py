"""A comparison written as a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from fvac.errors import FvacError
from fvac.problems import catalog

MAX_BYTES = 1_000_000
_KEYS = ("problem", "parameters", "methods", "seeds", "steps", "objective", "discount", "target")


def read_spec(path: Path) -> dict[str, Any]:
    """The arguments of `compare`. Files that it names are found beside it."""
    if path.stat().st_size > MAX_BYTES:
        raise FvacError(f"{path} is too large: the limit is {MAX_BYTES:,} bytes.")
    try:
        spec = _lowered(tomllib.loads(path.read_text(encoding="utf-8-sig")), path)
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise FvacError(f"{path} is not TOML in UTF-8: {error}") from error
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


def _lowered(value: Any, path: Path) -> Any:
    """Keys in any letter case."""
    if isinstance(value, list):
        return [_lowered(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {key.lower().replace("-", "_"): _lowered(item, path) for key, item in value.items()}
    if len(lowered) < len(value):
        raise FvacError(f"{path} gives one of these keys twice: {', '.join(value)}.")
    return lowered
