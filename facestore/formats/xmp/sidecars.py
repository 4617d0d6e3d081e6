"""Which sidecar files belong to a photograph, and the names, time and orientation in it and in them.

digiKam, darktable and Immich put `a.jpg.xmp` beside `a.jpg`. Adobe's programs use `a.xmp`, which could as well be
about `a.png`, so that form is believed only where it cannot mean another picture.
"""

from __future__ import annotations

import errno
import functools
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facestore.common.paths import remove_abandoned_drafts, replacing
from facestore.errors import InputError
from facestore.formats.xmp import dates
from facestore.formats.xmp import regions as xmp
from facestore.formats.xmp.rdf import NS

MOST_BYTES = 64 * 2**20  # editors keep their masks in sidecars, which then reach several megabytes
# A copy of these in a sidecar would outrank a later correction in the photograph, or means nothing outside it.
NEVER_COPIED = (xmp.ORIENTATION, NS["xmpNote"] + "HasExtendedXMP")


class Listing(NamedTuple):
    """The files of a folder."""

    by_stem: dict[str, list[str]]  # in lower case
    json: set[str]
    described: set[str]  # the names of its XMP files up to the first dot, in lower case


class Update(NamedTuple):
    """What writing did to a photograph's sidecars."""

    changed: dict[str, list[tuple[str, str]]]  # by file, each name before and after
    disputed: dict[int, str]  # by the verdict's position, the name that was left in its place


class Sidecars:
    """The sidecars of many photographs, for one pass over them. Each folder is listed once for a run of its files."""

    def __init__(self, picture_suffixes: Collection[str], raw_suffixes: Collection[str] = ()) -> None:
        self._swept: set[str] = set()  # folders cleared of abandoned drafts: once each, since that lists them
        self._picture_suffixes, self._raw_suffixes = picture_suffixes, raw_suffixes
        self._listing = functools.lru_cache(64)(_listing)
        self._loaded = functools.lru_cache(16)(_load)

    def stamp(self, photograph: str) -> str | None:
        """Text that changes when a sidecar of the photograph comes, goes or changes."""
        stamps = []
        for path in self._candidates(photograph) + self._takeout(photograph):
            with suppress(OSError):
                status = os.stat(path)
                stamps.append(f"{status.st_size}:{status.st_mtime_ns}")
        return " ".join(stamps) or None

    def orientation(self, photograph: str) -> int | None:
        """The orientation that the photograph's own sidecar gives it, as when a manager has turned it."""
        for path in self._candidates(photograph):
            with suppress(InputError):  # reading the names reports it
                if (packet := self._loaded(path)).orientation() and self._owns(packet, photograph):
                    return packet.orientation()
        return None

    def corrected_time(self, photograph: str, camera: str | None, problems: list[str]) -> str | None:
        """The time taken according to the sidecars, which is where managers put a correction of `camera`."""
        for path in self._candidates(photograph):
            with suppress(InputError):
                packet = self._loaded(path)
                names = dates.TAKEN + (() if camera else dates.DIGITISED)
                time = dates.stated_time([packet], tuple(name for name in names if not packet.is_copy(name)))
                if time and self._describes(packet, photograph, None):
                    return time
        for path in self._takeout(photograph):
            try:
                return dates.takeout_time(_read(path), camera)
            except ValueError as error:
                problems.append(str(error) if isinstance(error, InputError) else f"{path}: {error}")
        return None

    def read(
        self,
        photograph: str,
        embedded: Sequence[bytes],
        orientation: int,
        problems: list[str],
        embedded_only: bool = False,
    ) -> list[xmp.Region]:
        """A photograph's named faces, but for suggestions. For each face, a sidecar outranks the embedded XMP."""
        regions: list[xmp.Region] = []
        for path in self._candidates(photograph):
            try:
                packet = self._loaded(path)
                found = packet.regions(orientation, problems)
                if found and self._describes(packet, photograph, orientation):
                    regions = xmp.joined(regions, found)
            except InputError as error:
                problems.append(str(error))
        beside = len(regions)
        for packet in xmp.embedded_packets(embedded, photograph, problems):
            try:
                regions = xmp.joined(regions, packet.regions(orientation, problems))
            except InputError as error:
                problems.append(str(error))
        return [region for region in regions[beside if embedded_only else 0 :] if region.name]

    def nameless(self, photograph: str, verdicts: Sequence[xmp.Verdict], orientation: int) -> list[int]:
        """The positions of the faces that none of the photograph's own sidecars names, if it has any."""
        boxes = [verdict.box for verdict in verdicts]
        names = [packet.names_on(boxes, orientation) for packet in self._own(photograph)]
        return [at for at, found in enumerate(zip(*names, strict=True)) if not any(found)]

    def write(
        self,
        photograph: str,
        verdicts: Sequence[xmp.Verdict],
        orientation: int,
        size: tuple[int, int],
        dry_run: bool,
        embedded: Sequence[bytes] = (),
        has_exif_time: bool = False,
    ) -> Update:
        """Update the photograph's own sidecars, or start one.

        digiKam reads a sidecar in place of the embedded XMP. So one that has nothing but regions gets a copy of that.
        """
        update = Update({}, {})
        left_out = NEVER_COPIED + (dates.TAKEN + dates.DIGITISED if has_exif_time else ())
        for packet in self._own(photograph) or map(_load, self._new_names(photograph)):
            before, is_new = bytes(packet), not os.path.exists(packet.source)
            if sources := xmp.embedded_packets(embedded, photograph, []):
                packet.follow(sources, left_out)
            changes = packet.update(verdicts, orientation, size, update.disputed)
            if bytes(packet) == before or (is_new and not changes and not any(verdict.name for verdict in verdicts)):
                continue
            update.changed[packet.source] = changes
            if not is_new and not os.access(packet.source, os.W_OK):
                raise PermissionError(errno.EACCES, "the file is read-only", packet.source)
            if not dry_run:
                if (folder := os.path.dirname(packet.source)) not in self._swept:
                    self._swept.add(folder)
                    remove_abandoned_drafts(Path(packet.source))
                with replacing(Path(packet.source)) as draft:
                    draft.write_bytes(bytes(packet))
        return update

    def raw_twins(self, photograph: str) -> list[str]:
        """The raw files with the same name as a picture."""
        if _suffix(photograph) in self._raw_suffixes:
            return []
        folder = os.path.dirname(photograph)
        return [os.path.join(folder, name) for name in self._namesakes(photograph, self._raw_suffixes)]

    def _own(self, photograph: str) -> list[xmp.Packet]:
        return [packet for packet in map(_load, self._candidates(photograph)) if self._owns(packet, photograph)]

    def _new_names(self, photograph: str) -> list[str]:
        """digiKam reads the long form by default. Lightroom reads only the short one, and only for raw files."""
        short = os.path.splitext(photograph)[0] + ".xmp"
        if _suffix(photograph) in self._raw_suffixes and not self._rivals(photograph) and not os.path.lexists(short):
            return [photograph + ".xmp", short]
        return [photograph + ".xmp"]

    def _candidates(self, photograph: str) -> list[str]:
        """The files named like its XMP sidecars: the long form, the short one, then the long one of its raw file."""
        folder, name = os.path.split(photograph)
        listing, _, described = self._listing(folder)
        if name.partition(".")[0].lower() not in described:  # most photographs, at every scan
            return []
        twins = [os.path.basename(twin) for twin in self.raw_twins(photograph)]
        found = []
        for base in dict.fromkeys([name, os.path.splitext(name)[0], *twins]):
            for entry in listing.get(base.lower(), ()):
                subject, suffix = os.path.splitext(entry)
                if suffix.lower() == ".xmp" and (
                    subject in (name, *twins) or subject not in listing.get(_stem(subject), ())
                ):
                    found.append(os.path.join(folder, entry))
        return found

    def _takeout(self, photograph: str) -> list[str]:
        folder, name = os.path.split(photograph)
        present = self._listing(folder).json
        return (
            [os.path.join(folder, entry) for entry in dates.takeout_names(name) if entry in present][:1]
            if present
            else []
        )

    def _namesakes(self, photograph: str, suffixes: Collection[str]) -> list[str]:
        folder, name = os.path.split(photograph)
        alike = self._listing(folder).by_stem.get(_stem(name), ())
        return [other for other in alike if other != name and _suffix(other) in suffixes]

    def _rivals(self, photograph: str) -> list[str]:
        """The other photographs whose short sidecar would have the same name. A raw file and its JPEG are one."""
        is_raw = _suffix(photograph) in self._raw_suffixes
        return self._namesakes(photograph, self._raw_suffixes if is_raw else self._picture_suffixes)

    def _subject_suffix(self, packet: xmp.Packet, photograph: str) -> str:
        """The kind of file that a sidecar is about, by its name or its own word. Empty if neither says."""
        subject = os.path.basename(packet.source)[: -len(".xmp")].lower()
        if subject != _stem(photograph):
            return _suffix(subject)
        return f".{extension.lower()}" if (extension := packet.stated(xmp.FOR_EXTENSION)) else ""

    def _owns(self, packet: xmp.Packet, photograph: str) -> bool:
        suffix = self._subject_suffix(packet, photograph)
        return suffix == _suffix(photograph) if suffix else not self._rivals(photograph)

    def _describes(self, packet: xmp.Packet, photograph: str, orientation: int | None) -> bool:
        """Whether a sidecar fits this photograph. That of a raw file fits the JPEG that the camera saved with it."""
        if self._owns(packet, photograph):
            return True
        suffix, name = self._subject_suffix(packet, photograph), os.path.basename(photograph)
        if suffix in self._picture_suffixes:
            return False
        if rivals := self._rivals(photograph):
            doubt = f"may be about {' or '.join(sorted([name, *rivals]))}"
        elif orientation and packet.orientation() not in (None, orientation):
            doubt = f"is about a {suffix} file that is stored another way up"
        else:
            return True
        raise InputError(f"{packet.source}: {doubt}. To use it for {name}, copy it to {name}.xmp")


def _listing(folder: str) -> Listing:
    by_stem = defaultdict(list)
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        names = []  # opening the photograph reports the cause
    for name in names:
        by_stem[(name.rpartition(".")[0] or name).lower()].append(name)
    described = {name.partition(".")[0].lower() for name in names if name[-4:].lower() == ".xmp"}
    return Listing(by_stem, {name for name in names if name.endswith(".json")}, described)


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0].lower()


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _load(path: str) -> xmp.Packet:
    """The packet in a file, or an empty one where there is no file yet."""
    return xmp.Packet(_read(path) if os.path.lexists(path) else b"", path)


def _read(path: str) -> bytes:
    if not os.path.isfile(path):
        raise InputError(f"{path}: not a regular file")
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MOST_BYTES:
                raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 2**20} MB for a sidecar")
            return file.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
