"""A policy's file: a NumPy archive of arrays and one JSON header. Reading one runs no code."""

import io
import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np

from fvac.errors import FvacError
from fvac.files import FORMAT, read_header, write_file
from fvac.models.spaces import Spaces

Header: TypeAlias = dict[str, Any]  # JSON data, whose "kind" tells which class reads it
Arrays: TypeAlias = dict[str, np.ndarray]


def write_archive(
    path: str | PathLike[str], header: Header, arrays: Arrays, spaces: Spaces | None
) -> None:
    plain_spaces = None if spaces is None else asdict(spaces)
    try:
        text = json.dumps({"format": FORMAT, "spaces": plain_spaces, **header})
    except TypeError as error:
        raise FvacError(f"Only cells made of numbers and strings can be saved: {error}.") from error
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.bytes_(text), **arrays)
    write_file(Path(path), buffer.getvalue())


def read_archive(path: str | PathLike[str]) -> tuple[Header, Arrays, Spaces | None]:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        header = read_header(arrays.pop("header").item(), Path(path))
        plain_spaces = header.pop("spaces")
        spaces = None if plain_spaces is None else Spaces(**plain_spaces)
    except (OSError, ValueError, KeyError, EOFError, TypeError, BadZipFile) as error:
        raise FvacError(f"{path} is not a readable fvac policy: {error}") from error
    return header, arrays, spaces
