"""A run's whole state in a file: one line of JSON, then a pickle."""

import io
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import cloudpickle

from fvac.errors import FvacError
from fvac.files import FORMAT, read_header, to_json, write_file
from fvac.runs import releases

CHECKPOINT = "checkpoint.bin"


def save_checkpoint(folder: Path, run: object, references: Sequence[object]) -> None:
    places = {id(value): place for place, value in enumerate(references) if value is not None}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            return places.get(id(value))

    buffer = io.BytesIO()
    try:
        Pickler(buffer).dump(run)
    except (pickle.PicklingError, TypeError) as error:
        raise FvacError(f"A checkpoint needs states that can be pickled: {error}.") from error
    body = buffer.getvalue()
    header = to_json({"format": FORMAT, "code": releases.code_stamp(), "checksum": crc32(body)})
    write_file(folder / CHECKPOINT, header.encode() + b"\n" + body)


def load_checkpoint(folder: Path, references: Sequence[object]) -> Any:
    """The saved run, if there is one."""
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    line, _, body = path.read_bytes().partition(b"\n")
    header = read_header(line, path)
    if (header["checksum"], header["code"]) != (crc32(body), releases.code_stamp()):
        raise FvacError(
            f"{path} is cut short, damaged or another run's. Remove it to repeat the run from "
            "its seed."
        )

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return references[place]

    return Unpickler(io.BytesIO(body)).load()
