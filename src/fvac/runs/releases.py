"""Telling releases apart. One cannot go on with another's run, so it keeps that and starts over."""

import shutil
from functools import cache
from itertools import count
from pathlib import Path
from zlib import crc32

_PREFIX = "earlier-"


@cache
def code_stamp() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{crc32(b''.join(path.read_bytes() for path in sources)):08x}"


def set_aside(settings: Path) -> None:
    """Move a run's files into a new subfolder. Its `settings` file is copied there last.

    So after a kill, the folder still holds the old run, and the next move ends in the same place.
    """
    folder = settings.parent
    subfolders = (folder / f"{_PREFIX}{number}" for number in count(1))
    kept = next(path for path in subfolders if not (path / settings.name).exists())
    kept.mkdir(exist_ok=True)
    for path in list(folder.iterdir()):
        if path != settings and not path.name.startswith(_PREFIX):
            path.replace(kept / path.name)
    shutil.copy(settings, kept)
