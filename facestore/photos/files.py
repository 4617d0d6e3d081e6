"""Which files are ones that the catalog knows under another path: moved, or copied."""

from __future__ import annotations

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from facestore.records import Progress, silent

FEWEST_COPIES = 3  # that can be a copy of a library
COPIES_COMPARED = 10  # by their contents; the rest have the same names and sizes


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


def find_second_copies(
    present: Mapping[str, Stamp], known: Mapping[str, Known], libraries: Iterable[str]
) -> dict[tuple[str, str], list[str]]:
    """New files that repeat most of the known ones, or most of those in one of the folders `libraries`.

    They are listed under the folder that was copied and the copy. An album of copies is too small a share to count.
    """
    new = [path for path in present if path not in known]
    if len(new) < FEWEST_COPIES:
        return {}
    originals = defaultdict(list)
    for path, (stamp, _) in known.items():
        originals[os.path.basename(path), stamp.size].append(path)
    pairs = defaultdict(list)
    for path in new:
        for old in originals.get((os.path.basename(path), present[path].size), ()):
            pairs[_differing_folders(old, path)].append((old, path))
    starts = [os.path.join(folder, "") for folder in libraries]
    sizes = {start: sum(path.startswith(start) for path in known) for start in starts}
    copies: dict[tuple[str, str], list[str]] = {}
    for folders, alike in sorted(pairs.items(), key=lambda item: -len(item[1])):
        library = max((size for start, size in sizes.items() if alike[0][0].startswith(start)), default=len(known))
        if len(alike) < max(FEWEST_COPIES, library / 2) or any(folders[1] == copy for _, copy in copies):
            continue
        sample = alike[:: len(alike) // COPIES_COMPARED + 1]
        if 2 * sum(_holds(path, known[old].fingerprint) for old, path in sample) > len(sample):
            copies[folders] = [path for _, path in alike]
    return copies


def _differing_folders(old: str, new: str) -> tuple[str, str]:
    """Two paths without the ending that they share."""
    while (name := os.path.basename(old)) and name == os.path.basename(new):
        old, new = os.path.dirname(old), os.path.dirname(new)
    return old, new


def _holds(path: str, digest: str) -> bool:
    try:
        return os.path.isfile(path) and fingerprint(path) == digest
    except OSError:
        return False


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
