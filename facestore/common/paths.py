"""Which paths are relative, and writing a file whole or not at all."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[\\/]|[A-Za-z][A-Za-z0-9+.-]+://")


def is_relative(image: str | int) -> bool:
    """False for an absolute path of any system, a URL and an app's integer key."""
    return isinstance(image, str) and not _ABSOLUTE.match(image) and not image.isdecimal()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file to write, which takes the place of `path` if the block ends well, and is removed if not."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".facestore-{os.urandom(8).hex()}.part")
    draft.touch(exist_ok=False)
    try:
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
