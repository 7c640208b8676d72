"""Reading a user's text file."""

from pathlib import Path

from fvac.errors import FvacError


def read_text(path: Path, encoding: str, max_bytes: int) -> str:
    if path.stat().st_size > max_bytes:
        raise FvacError(f"{path} is too large: the limit is {max_bytes:,} bytes.")
    try:
        return path.read_text(encoding=encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FvacError(
            f"{path}, line {line}: this is not {error.encoding} text. Save the file as UTF-8, "
            "or set its encoding, as in encoding=cp1252 or encoding=utf-16."
        ) from error
    except (OSError, LookupError, TypeError, UnicodeError) as error:
        raise FvacError(f"Cannot read {path}: {error}") from error
