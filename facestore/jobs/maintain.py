"""The night's work on one catalog: check, back up, scan, regroup, compact, and write XMP."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from facestore.catalog.contents.folders import folders, free_share, is_within, scan_facts
from facestore.catalog.contents.xmp_names import paths_to_write
from facestore.catalog.file.backups import note_backups
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import whole_number
from facestore.catalog.maintenance import tasks
from facestore.catalog.results import CompactReport
from facestore.common.paths import checked_path
from facestore.engine.arguments import checked_progress
from facestore.errors import BusyError, CatalogError, FacestoreError, InputError
from facestore.jobs.regroup import RegroupReport, regroup
from facestore.jobs.scan import scan_folder
from facestore.jobs.sidecars import SidecarReport, confidence_to_write, write_names
from facestore.jobs.stock import ScanReport
from facestore.records import Progress

WASTE_WORTH_COMPACTING = 0.25


@dataclass
class MaintainReport:
    """What was done. A step that was not due is None or empty."""

    backup: Path | None = None
    scans: list[ScanReport] = field(default_factory=list)
    regroup: RegroupReport | None = None
    compacted: CompactReport | None = None
    xmp: list[SidecarReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # repairs, and faults in the user's own rows
    failures: list[str] = field(default_factory=list)  # each left the other steps to go ahead

    @property
    def ok(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        parts = [f"FAILED: {failure}" for failure in self.failures]
        parts += [str(self.regroup)] if self.regroup else []
        parts += [f"scanned {scan.folder}, {scan}" for scan in self.scans] + self.notes
        parts += [f"backed up to {self.backup}"] if self.backup else []
        parts += [str(self.compacted)] if self.compacted else []
        parts += [f"XMP of {written}" for written in self.xmp]
        return "; ".join(part.rstrip(".") for part in parts)


def maintain(
    file: Database,
    backup: str | os.PathLike[str] | None,
    keep: int | None,
    quick: bool,
    threads: int | None,
    write_xmp: bool,
    min_confidence: float | None,
    progress: Progress | None,
) -> MaintainReport:
    from filelock import FileLock, Timeout

    if keep is not None and (not backup or whole_number(keep, "keep (--keep)") < 1):
        raise InputError("keep (--keep) is at least 1, and needs backup (--backup)")
    min_confidence = confidence_to_write(min_confidence, write_xmp)
    file.require_no_transaction("maintain")
    report, progress, may_skip = MaintainReport(), checked_progress(progress), quick and not backup
    try:
        lock = FileLock(f"{file.path.resolve()}.maintain.lock").acquire(timeout=0 if may_skip else file.timeout)
    except Timeout:
        if may_skip:
            return MaintainReport(notes=["skipped, since another maintain is running"])
        raise BusyError("another maintain is still running on this catalog") from None
    with lock:
        if backup or not quick:  # first, so that a damaged copy never displaces a good one
            report.notes += _check(file)
        if backup:
            report.backup = _back_up(file, Path(checked_path(backup, "backup")), keep)
        unreachable = [] if quick else _scan(file, report, progress, threads)
        report.regroup = regroup(file, quick, progress=progress, threads=threads)
        if not quick and free_share(file) > WASTE_WORTH_COMPACTING:
            report.compacted = tasks.compact(file)
        if write_xmp or not quick:
            with _noting_failure(report):
                _write_xmp(file, write_xmp, min_confidence, unreachable, report, progress)
    return report


@contextmanager
def _noting_failure(report: MaintainReport) -> Iterator[None]:
    try:
        yield
    except (FacestoreError, OSError) as error:
        if isinstance(error, CatalogError):
            raise
        if str(error) not in report.failures:
            report.failures.append(str(error))


def _check(file: Database) -> list[str]:
    report = tasks.check(file, repair=True)
    if serious := [problem.message for problem in report.problems if problem.kind != "user"]:
        raise CatalogError("; ".join(serious))
    return [*(f"repaired {problem}" for problem in report.repaired), *map(str, report.problems)]


def _back_up(file: Database, folder: Path, keep: int | None) -> Path:
    """The name holds a digest of the catalog's path, since several may be called library.db."""
    folder.mkdir(parents=True, exist_ok=True)
    prefix = f"{file.path.stem}-{hashlib.sha256(os.fsencode(file.path.resolve())).hexdigest()[:8]}-"
    copy = tasks.backup(file, folder / f"{prefix}{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.db", overwrite=False)
    pattern = re.compile(re.escape(prefix) + r"\d{8}T\d{6}\.\d{6}Z\.db")
    older = sorted(old for old in copy.parent.iterdir() if pattern.fullmatch(old.name) and old.name != copy.name)
    while keep and len(older) >= keep:
        older.pop(0).unlink()
    note_backups(file.path, [*older, copy])
    return copy


def _scan(file: Database, report: MaintainReport, progress: Progress, threads: int | None) -> list[str]:
    """Scan each remembered folder. Gives those that are not there."""
    paths = [folder.path for folder in folders(file)]
    if not paths and scan_facts(file)[1]:
        report.notes.append("no folder is remembered: scan each one once to have it scanned here")
    for path in filter(os.path.isdir, paths):
        with _noting_failure(report):
            report.scans.append(scan_folder(file, path, None, None, progress, threads))
            report.failures += report.scans[-1].failures
    absent = [folder.path for folder in folders(file) if not os.path.isdir(folder.path)]  # a scan may have followed one
    report.failures += [f"cannot reach {path}: connect its drive, or use move-images or drop-folder" for path in absent]
    return absent + [scan.folder for scan in report.scans if not scan.photographs]


def _write_xmp(
    file: Database,
    everywhere: bool,
    min_confidence: float | None,
    unreachable: list[str],
    report: MaintainReport,
    progress: Progress,
) -> None:
    """Write the sidecars of every photograph, or of those in the folders that ask for them."""
    known = folders(file)[::-1]  # a folder comes before those above it

    def asked_for(path: str, least: float | None) -> bool:
        if any(is_within(path, folder) for folder in unreachable):
            return False
        nearest = next((folder for folder in known if folder.write_xmp and is_within(path, folder.path)), None)
        if nearest and not (everywhere and min_confidence is not None):
            return least == nearest.min_confidence
        return everywhere and least == min_confidence

    levels = [folder.min_confidence for folder in known if folder.write_xmp] + ([min_confidence] if everywhere else [])
    for least in dict.fromkeys(levels):
        if paths := [path for path in paths_to_write(file, None, least) if asked_for(path, least)]:
            written = write_names(file, paths, False, progress, least, overwrite=False)
            report.xmp.append(written)
            if not written.ok:
                cause = written.problems[0] if written.problems else "every photograph is missing"
                report.failures.append(f"could not write all the XMP ({cause})")
