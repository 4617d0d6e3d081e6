"""Which sidecar files belong to a photograph, and the names in it and in them.

digiKam, darktable and Immich put `a.jpg.xmp` beside `a.jpg`. Adobe's programs use `a.xmp`, which could as well be
about `a.png`, so that form is believed only where it cannot mean another picture.
"""

from __future__ import annotations

import errno
import functools
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from facestore.common.matching import match_boxes
from facestore.common.paths import replacing
from facestore.errors import InputError
from facestore.formats.xmp import regions as xmp

MOST_BYTES = 64 * 2**20  # editors keep their masks in sidecars, which then reach several megabytes


class Sidecars:
    """The sidecars of many photographs. Each folder is listed once for a run of its photographs."""

    def __init__(self, picture_suffixes: Collection[str]) -> None:
        self._picture_suffixes = picture_suffixes
        self._listing = functools.lru_cache(64)(_by_stem)

    def stamp(self, photograph: str) -> str | None:
        """Text that changes when a sidecar of the photograph comes, goes or changes."""
        stamps = []
        for path in self._candidates(photograph):
            try:
                status = os.stat(path)
            except OSError:
                continue
            stamps.append(f"{status.st_size}:{status.st_mtime_ns}")
        return " ".join(stamps) or None

    def read(
        self,
        photograph: str,
        embedded: Sequence[bytes],
        orientation: int,
        problems: list[str],
        embedded_only: bool = False,
    ) -> list[xmp.Region]:
        """A photograph's named faces. Where two sources name one face, a sidecar outranks the embedded XMP."""
        sources = []
        for path in self._candidates(photograph):
            try:
                packet = _load(path)
                regions = packet.regions(orientation, problems)
                if regions and self._describes(packet, photograph, orientation):
                    sources.append(regions)
            except InputError as error:
                problems.append(str(error))
        beside: list[xmp.Region] = functools.reduce(_joined, sources, [])
        regions = _joined(beside, xmp.embedded_regions(embedded, photograph, orientation, problems))
        return regions[len(beside) :] if embedded_only else regions

    def write(
        self, photograph: str, verdicts: Sequence[xmp.Verdict], orientation: int, size: tuple[int, int], dry_run: bool
    ) -> dict[str, list[tuple[str, str]]]:
        """Update the photograph's own sidecars, or start one. Returns the changes to each file that had any."""
        packets = [packet for packet in map(_load, self._candidates(photograph)) if self._owns(packet, photograph)]
        changed = {}
        for packet in packets or [_load(photograph + ".xmp")]:
            if changes := packet.update(verdicts, orientation, size):
                changed[packet.source] = changes
                if os.path.exists(packet.source) and not os.access(packet.source, os.W_OK):
                    raise PermissionError(errno.EACCES, "the file is read-only", packet.source)
                if not dry_run:
                    with replacing(Path(packet.source)) as draft:
                        draft.write_bytes(bytes(packet))
        return changed

    def _candidates(self, photograph: str) -> list[str]:
        """The files named like its sidecars, the longer form first."""
        folder, name = os.path.split(photograph)
        listing = self._listing(folder)
        stem = os.path.splitext(name)[0]
        found = []
        for base in dict.fromkeys([name, stem]):
            for entry in listing.get(base.lower(), ()):
                subject, suffix = os.path.splitext(entry)
                anothers = subject != name and subject in listing.get(os.path.splitext(subject)[0].lower(), ())
                if suffix.lower() == ".xmp" and not anothers:
                    found.append(os.path.join(folder, entry))
        return found

    def _rivals(self, photograph: str) -> list[str]:
        """The other pictures whose short sidecar would have the same name."""
        folder, name = os.path.split(photograph)
        namesakes = self._listing(folder).get(os.path.splitext(name)[0].lower(), ())
        return [other for other in namesakes if other != name and _suffix(other) in self._picture_suffixes]

    def _owns(self, packet: xmp.Packet, photograph: str) -> bool:
        if packet.source[: -len(".xmp")].lower() == photograph.lower():
            return True
        extension = packet.stated(xmp.FOR_EXTENSION)
        return f".{extension.lower()}" == _suffix(photograph) if extension else not self._rivals(photograph)

    def _describes(self, packet: xmp.Packet, photograph: str, orientation: int) -> bool:
        """Whether the regions fit this photograph. Those of a raw file fit the JPEG that the camera saved with it."""
        if self._owns(packet, photograph):
            return True
        extension, name = packet.stated(xmp.FOR_EXTENSION).lower(), os.path.basename(photograph)
        if f".{extension}" in self._picture_suffixes:
            return False
        if rivals := self._rivals(photograph):
            doubt = f"may be about {' or '.join(sorted([name, *rivals]))}"
        elif packet.stated(xmp.ORIENTATION) not in ("", str(orientation)):
            doubt = f"is about a .{extension} file that is stored another way up"
        else:
            return True
        raise InputError(f"{packet.source}: {doubt}. To use it for {name}, copy it to {name}.xmp")


def _by_stem(folder: str) -> dict[str, list[str]]:
    listing = defaultdict(list)
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        names = []  # opening the photograph reports the cause
    for name in names:
        listing[os.path.splitext(name)[0].lower()].append(name)
    return listing


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _load(path: str) -> xmp.Packet:
    """The packet in a file, or an empty one where there is no file yet."""
    if not os.path.lexists(path):
        return xmp.Packet(b"", path)
    if not os.path.isfile(path):
        raise InputError(f"{path}: not a regular file")
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MOST_BYTES:
                raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 2**20} MB for a sidecar")
            return xmp.Packet(file.read(), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _joined(regions: list[xmp.Region], others: list[xmp.Region]) -> list[xmp.Region]:
    """`regions`, and those of `others` that are of further faces. A region given twice counts once."""
    outranked = match_boxes([other.box for other in others], [region.box for region in regions])
    joined = list(regions)
    for index, other in enumerate(others):
        if index not in outranked and not match_boxes([other.box], [box for box, name in joined if name == other.name]):
            joined.append(other)
    return joined
