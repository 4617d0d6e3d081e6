#!/usr/bin/env python
"""Check, back up and regroup catalogs, for cron. Prints one line for each, and exits with 1 if any failed.

30 3 * * * /path/to/venv/bin/python /path/to/tools/regroup.py --backup /backups /photos/library.db
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import click

import facestore

_WASTE_WORTH_COMPACTING = 0.25


@click.command(help=__doc__.splitlines()[0])
@click.argument("catalogs", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--backup", type=click.Path(file_okay=False, path_type=Path), help="Back up into this folder first.")
@click.option("--keep", type=click.IntRange(min=1), help="Keep only this many backups of each catalog.")
@click.option("--quick", is_flag=True, help="Rework only what has changed, and check only before a backup.")
@click.option("--threads", type=click.IntRange(min=1), help="Use at most this many cores.")
def main(catalogs: tuple[Path, ...], backup: Path | None, keep: int | None, quick: bool, threads: int | None) -> None:
    if keep and not backup:
        raise click.UsageError("--keep needs --backup")
    failed = False
    for path in catalogs:
        try:
            with facestore.open(path) as catalog:
                say(f"{path}: {'; '.join(maintain(catalog, backup, keep, quick, threads))}")
        except Exception as error:  # one catalog's trouble must not cost the others their turn
            failed = True
            known = isinstance(error, facestore.FacestoreError | OSError)
            say(f"{path}: FAILED: {error if known else repr(error)}", err=True)
    sys.exit(int(failed))


def maintain(
    catalog: facestore.Catalog, folder: Path | None, keep: int | None, quick: bool, threads: int | None
) -> list[str]:
    """Do the work, and say what was done. The check comes first, so that a damaged copy never displaces a good one."""
    notes = [] if quick and not folder else check(catalog)
    if folder:
        notes.append(f"backed up to {back_up(catalog, folder, keep)}")
    notes.insert(0, str(catalog.regroup(quick=quick, threads=threads)).rstrip("."))
    free, pages = (catalog.sql(f"PRAGMA {pragma}")[0][0] for pragma in ("freelist_count", "page_count"))
    if not quick and free > _WASTE_WORTH_COMPACTING * pages:
        notes.append(str(catalog.compact()).rstrip("."))
    return notes


def check(catalog: facestore.Catalog) -> list[str]:
    report = catalog.check(repair=True)
    if serious := [problem.message for problem in report.problems if problem.kind != "user"]:
        raise facestore.CatalogError("; ".join(serious))
    return [*(f"repaired {problem}" for problem in report.repaired), *map(str, report.problems)]


def back_up(catalog: facestore.Catalog, folder: Path, keep: int | None) -> Path:
    """The name holds a digest of the catalog's path, since several may be called library.db."""
    folder.mkdir(parents=True, exist_ok=True)
    prefix = f"{catalog.path.stem}-{hashlib.sha256(os.fsencode(catalog.path.resolve())).hexdigest()[:8]}-"
    copy = catalog.backup(folder / f"{prefix}{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.db")
    if keep:
        pattern = re.compile(re.escape(prefix) + r"\d{8}T\d{6}\.\d{6}Z\.db")
        older = sorted(file for file in folder.iterdir() if pattern.fullmatch(file.name) and file.name != copy.name)
        for file in older[: max(0, len(older) - keep + 1)]:
            file.unlink()
    return copy


def say(line: str, err: bool = False) -> None:
    click.echo(" ".join(line.splitlines()), err=err)


if __name__ == "__main__":
    main()
