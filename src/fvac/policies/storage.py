"""Policy files: NumPy archives of arrays and one JSON header. Reading one runs no code."""

import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import BadZipFile

import numpy as np

from fvac.errors import FvacError
from fvac.policies.policy import Policy

FORMAT = 1
_KINDS = {"table": "fvac.policies.table:TablePolicy"}


def save_policy(policy: Policy, path: str | PathLike[str]) -> None:
    data, arrays = policy.contents()
    try:
        header = json.dumps({"format": FORMAT, **data})
    except TypeError as error:
        raise FvacError(f"Only cells made of numbers and strings can be saved: {error}.") from error
    with Path(path).open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, header=np.bytes_(header), **arrays)


def load_policy(path: str | PathLike[str], cell: Callable[[Any], Any] | None = None) -> Policy:
    """Read a saved policy. One that was trained with `cell=` needs the same function again."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        data = json.loads(arrays.pop("header").item())
    except (OSError, ValueError, KeyError, EOFError, TypeError, BadZipFile) as error:
        raise FvacError(f"{path} is not a readable fvac policy: {error}") from error
    if data["format"] > FORMAT:
        raise FvacError(f"{path} was written by a newer fvac. Upgrade to read it.")
    return resolve_name(_KINDS[data["kind"]]).read(data, arrays, cell)
