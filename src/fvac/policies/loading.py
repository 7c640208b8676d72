"""Policy files: NumPy archives of arrays and one JSON header. Reading one runs no code."""

import io
import json
from collections.abc import Callable
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import BadZipFile

import numpy as np

from fvac.errors import FvacError
from fvac.files import FORMAT, read_header, write_file
from fvac.models.spaces import Spaces
from fvac.policies.policy import Policy

_KINDS = {
    "network": "fvac.policies.network:NetworkPolicy",
    "table": "fvac.policies.table:TablePolicy",
    "thresholds": "fvac.policies.thresholds:ThresholdPolicy",
}


def save_policy(policy: Policy, path: str | PathLike[str]) -> None:
    data, arrays = policy.contents()
    spaces = policy.spaces and asdict(policy.spaces)
    try:
        header = json.dumps({"format": FORMAT, "spaces": spaces, **data})
    except TypeError as error:
        raise FvacError(f"Only cells made of numbers and strings can be saved: {error}.") from error
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.bytes_(header), **arrays)
    write_file(Path(path), buffer.getvalue())


def load_policy(
    path: str | PathLike[str], cell: Callable[[Any], Any] | None = None, network: Any = None
) -> Policy:
    """Read a saved policy. A table over your `cell=`, or your own `network=`, needs it again."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        data = read_header(arrays.pop("header").item(), Path(path))
    except (OSError, ValueError, KeyError, EOFError, TypeError, BadZipFile) as error:
        raise FvacError(f"{path} is not a readable fvac policy: {error}") from error
    own = network if data["kind"] == "network" else cell
    policy = resolve_name(_KINDS[data["kind"]]).read(data, arrays, own)
    policy.spaces = data["spaces"] and Spaces(**data["spaces"])
    return policy
