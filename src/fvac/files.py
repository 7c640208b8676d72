"""Reading users' text, and writing our files: whole or not at all, with a format version."""

import csv
import io
import json
import math
import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fvac.errors import FvacError

FORMAT = 1
PARTIAL = ".partial"  # the suffix of a file that is still being written
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def read_text(path: Path, encoding: str, max_bytes: int) -> str:
    if path.stat().st_size > max_bytes:
        raise FvacError(f"{path} is too large: the limit is {max_bytes:,} bytes.")
    try:
        return path.read_text(encoding=encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FvacError(
            f"{path}, line {line}: this is not {error.encoding} text. Save the file as UTF-8. "
            "A maze or a table can instead be given its encoding, as in encoding=cp1252."
        ) from error
    except (OSError, LookupError, TypeError, UnicodeError) as error:
        raise FvacError(f"Cannot read {path}: {error}") from error


def write_file(path: Path, content: bytes) -> None:
    """Replace the file in one move. If anything fails, it stays as it was."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise FvacError(f"Cannot write {path}: {error.strerror}. It was left as it was.") from error
    finally:
        partial.unlink(missing_ok=True)


def to_json(data: object, indent: int | None = None) -> str:
    """Strict JSON: NaN becomes null, and an infinity the text "inf" or "-inf"."""
    return json.dumps(_plain(data), indent=indent, default=repr)


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def write_json(path: Path, data: Mapping[str, object]) -> None:
    text = to_json({"format": FORMAT, **data})
    write_file(path, f"{text}\n".encode())


def read_json(path: Path) -> dict[str, Any]:
    return read_header(path.read_bytes(), path)


def read_header(text: bytes, path: Path) -> dict[str, Any]:
    """The JSON object in a file of ours, less its format version."""
    try:
        data = json.loads(text)
        newer = data.pop("format") > FORMAT
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FvacError(f"{path} is cut short, damaged or not a file of fvac's.") from error
    if newer:
        raise FvacError(f"{path} was written in a newer format. Upgrade fvac to read it.")
    return data


def write_csv(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    """The columns are those of all the rows, in the order in which they first appear."""
    escaped = [{_escaped(name): _escaped(value) for name, value in row.items()} for row in rows]
    columns = dict.fromkeys(name for row in escaped for name in row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns))
    writer.writeheader()
    writer.writerows(escaped)
    write_file(path, text.getvalue().encode())


def _escaped(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
