"""Which paths are sound or relative, and writing a file whole or not at all."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from facestore.errors import InputError

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[\\/]|[A-Za-z][A-Za-z0-9+.-]+://")


def checked_path(value: object, what: str) -> str:
    """A caller's path to a file or a folder, as text."""
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str) or "\0" in path:
        raise InputError(f"{what} must be text or a Path, with no NUL character, not {value!r:.60}")
    return path


def is_relative(image: str | int) -> bool:
    """False for an absolute path of any system, a URL and an app's integer key."""
    return isinstance(image, str) and not _ABSOLUTE.match(image) and not image.isdecimal()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file to write, which takes the place of `path` if the block ends well, and is removed if not."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".facestore-{os.urandom(8).hex()}.part")
    with _folder_locked(target.parent, alone=False):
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


def remove_abandoned_drafts(path: Path) -> None:
    """Delete what killed programs left of `replacing` in the folder of `path`, unless a living one is at work there."""
    folder = Path(os.path.realpath(path)).parent
    with suppress(OSError):
        drafts = list(folder.glob(f".facestore-{'[0-9a-f]' * 16}.part"))
        with _folder_locked(folder, alone=True) as locked:
            for draft in drafts if locked else ():
                with suppress(OSError):
                    draft.unlink()


@contextmanager
def _folder_locked(folder: Path, alone: bool) -> Iterator[bool]:
    """Try for a lock that ends with the process. Windows needs none, since it will not delete a file that is open."""
    with ExitStack() as stack:
        locked = True
        try:
            import fcntl

            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except ImportError:
            pass
        except OSError:
            locked = False
        yield locked
