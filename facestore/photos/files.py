"""The photographs in a folder, and which of them are files that the catalog knows under another path."""

from __future__ import annotations

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from facestore.records import Progress, silent

SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".tif", ".tiff"})
SYSTEM_FOLDERS = frozenset({"@eadir", "#recycle", "#snapshot", "@recycle", "$recycle.bin"})  # thumbnails and bins


class Stamp(NamedTuple):
    """What tells, without reading a file, that it has not changed."""

    size: int
    modified: int | None  # in nanoseconds


class Known(NamedTuple):
    """A file as it was when it was last scanned."""

    stamp: Stamp
    fingerprint: str


def fingerprint(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def survey(folder: str, problems: list[str], progress: Progress = silent) -> dict[str, Stamp]:
    """The photographs under a folder, in order of name. Hidden files and links to folders are passed over."""

    def report(error: OSError) -> None:
        problems.append(f"{error.filename}: {error.strerror}")

    present: dict[str, Stamp] = {}
    for parent, folders, names in os.walk(folder, onerror=report):
        progress("Listing photographs", len(present), 0)
        folders[:] = sorted(name for name in folders if name[0] != "." and name.lower() not in SYSTEM_FOLDERS)
        for name in sorted(names):
            if name[0] == "." or os.path.splitext(name)[1].lower() not in SUFFIXES:
                continue
            path = os.path.join(parent, name)
            try:
                path.encode()
                status = os.stat(path)
            except UnicodeEncodeError:
                problems.append(f"{path}: the path is not valid Unicode, so rename it")
            except OSError as error:
                report(error)
            else:
                present[path] = Stamp(status.st_size, status.st_mtime_ns)
    return present


def fingerprints_of_lookalikes(
    present: Mapping[str, Stamp], known: Mapping[str, Known], progress: Progress = silent
) -> dict[str, str]:
    """Fingerprints of the new and changed files that have the size of a known file which is no longer as it was.

    Only those can be moved or merely touched, so no other file is read twice.
    """
    unsettled = [path for path, stamp in present.items() if path not in known or known[path].stamp != stamp]
    stamps = {present[path] for path in unsettled}
    sizes = {stamp.size for stamp in stamps}
    wanted = {
        stamp.size
        for path, (stamp, _) in known.items()
        if stamp.size in sizes
        and (present[path] != stamp if path in present else stamp in stamps or not os.path.exists(path))
    }
    lookalikes = [path for path in unsettled if present[path].size in wanted and os.path.isfile(path)]
    fingerprints = {}
    for done, path in enumerate(lookalikes):
        progress("Looking for moved photographs", done, len(lookalikes))
        try:
            fingerprints[path] = fingerprint(path)
        except OSError:
            continue  # scanning it reports the cause
    return fingerprints


def find_moves(
    present: Mapping[str, Stamp], known: Mapping[str, Known], fingerprints: Mapping[str, str]
) -> dict[str, str]:
    """Old paths to new ones. A file has moved if its contents have left one path and arrived at another."""
    arrived = defaultdict(list)
    for path, digest in fingerprints.items():
        if path not in known or known[path].fingerprint != digest:
            arrived[digest].append(path)
    left = defaultdict(list)
    for path, (stamp, digest) in known.items():
        if digest not in arrived:
            continue
        if path not in present:  # the old path may still lead to the file, through a link or in another letter case
            gone = not os.path.exists(path) or any(os.path.samefile(path, new) for new in arrived[digest])
        else:
            gone = present[path] != stamp and fingerprints.get(path) != digest
        if gone:
            left[digest].append(path)
    moves: dict[str, str] = {}
    for digest, olds in left.items():
        moves.update(_by_ending(olds, arrived[digest]))
    return moves


def _by_ending(olds: list[str], news: list[str]) -> Iterator[tuple[str, str]]:
    """Pair identical copies so that their paths end alike, as they do when a whole tree has moved."""
    for parts in range(max(old.count(os.sep) for old in olds), -1, -1):
        waiting = defaultdict(list)
        for new in reversed(news):
            waiting[_ending(new, parts)].append(new)
        unpaired = []
        for old in olds:
            if alike := waiting.get(_ending(old, parts)):
                yield old, alike.pop()
            else:
                unpaired.append(old)
        olds, news = unpaired, [new for alike in waiting.values() for new in reversed(alike)]


def _ending(path: str, parts: int) -> tuple[str, ...]:
    return tuple(path.split(os.sep)[::-1][:parts])
