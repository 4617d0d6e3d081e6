"""Telling deleted photographs from those that are only out of reach.

An unplugged drive looks like a deleted folder, and its mount point like an emptied one. So a file counts as deleted
only where other photographs of the catalog are still there to show that the disk is.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from facestore.common.words import counted, sample

_ARRAY_ROW = re.compile(r"\.npy#\d+$", re.IGNORECASE)  # stands for the image of a bare matrix's row


def deleted_files(paths: Collection[str], roots: Collection[str]) -> tuple[set[str], tuple[str, ...]]:
    """The paths whose files were deleted, and a notice of those out of reach. Only absolute paths can be either.

    A folder that is gone altogether counts as deleted only inside one of `roots`.
    """
    files = {path: Path(path) for path in paths if os.path.isabs(path) and not _ARRAY_ROW.search(path)}
    absent = {path: file for path, file in files.items() if not os.path.lexists(file)}
    folders = {file.parent for path, file in files.items() if path not in absent}
    reachable = folders.union(*(folder.parents for folder in folders))
    deleted, unreachable = set(), Counter[str]()
    for path, file in absent.items():
        nearest = next((folder for folder in file.parents if os.path.lexists(folder)), file.parent)
        inside = nearest == file.parent or any(nearest.is_relative_to(root) for root in roots)
        if nearest in reachable and inside and _is_not_found(file):
            deleted.add(path)
        else:
            unreachable[str(file.parent)] += 1
    if not unreachable:
        return deleted, ()
    return deleted, (
        f"Kept {counted(unreachable.total(), 'image')} in {sample(sorted(unreachable))}, which may only be out of"
        " reach. If a folder is gone for good, remove it by its path.",
    )


def _is_not_found(file: Path) -> bool:
    """False if the system cannot tell, as when permission is denied or a network share has stalled."""
    try:
        file.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
