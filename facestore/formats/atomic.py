"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file to write, which takes the place of `path` if the block ends well, and is removed if not."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".facestore-{secrets.token_hex(8)}.part")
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
