"""The nightly job, and the folders that it scans."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import facestore
from facestore.cli.output import json_option, jsonable, note, pass_catalog, print_json, print_result, progress_bar, say
from facestore.cli.photos import min_confidence_option, quiet_pillow, threads_option

folder_argument = click.argument("folder", type=click.Path(path_type=Path))


@click.command()
@click.argument("paths", metavar="CATALOG...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--backup", type=click.Path(file_okay=False, path_type=Path), help="Back up into this folder first.")
@click.option("--keep", type=click.IntRange(1), metavar="N", help="Keep only this many backups of each catalog.")
@click.option("--quick", is_flag=True, help="Only regroup what has changed, and check only before a backup.")
@click.option("--write-xmp", is_flag=True, help="Write sidecars for every photograph, whatever its folder's choice.")
@min_confidence_option
@threads_option
@json_option
def maintain(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Do the night's work: check, back up, scan, regroup, compact, write XMP.

    It scans the folders that each catalog remembers, and prints one line for each catalog. The exit status is 1 if
    anything failed, as when a folder is unreachable or empty. Two runs never work on one catalog at once.
    """
    if options["keep"] and not options["backup"]:
        raise click.UsageError("--keep needs --backup")
    quiet_pillow()
    results = []
    for path in paths:
        try:
            with facestore.open(path) as catalog, progress_bar() as progress:
                report = catalog.maintain(progress=progress, **options)
            line, result = str(report), {"ok": report.ok} | jsonable(report)
        except Exception as error:  # one catalog's trouble must not cost the others their turn
            cause = str(error) if isinstance(error, facestore.FacestoreError | OSError) else repr(error)
            line, result = f"FAILED: {cause}", {"ok": False, "failures": [cause]}
        results.append({"catalog": str(path)} | result)
        if not as_json:
            (say if result["ok"] else note)(f"{path}: {' '.join(line.splitlines())}")
    if as_json:
        print_json(results)
    if not all(result["ok"] for result in results):
        raise click.exceptions.Exit(1)


def described(folder: Any) -> str:
    parts = [f"without {', '.join(folder.exclude)}"] if folder.exclude else []
    parts += [f"with the recogniser {folder.recogniser}"] if folder.recogniser else []
    if folder.write_xmp:
        sure = "" if folder.min_confidence is None else f", with suggestions from {folder.min_confidence:g}"
        parts.append(f"writes XMP{sure}")
    return "; ".join([folder.path, *parts])


@click.command()
@pass_catalog
@json_option
def folders(catalog: facestore.Catalog, as_json: bool) -> None:
    """List the folders that `maintain` scans."""
    if as_json:
        print_json(catalog.folders())
        return
    for line in list(map(described, catalog.folders())) or ["No folder is remembered. `scan` remembers each one."]:
        say(line)


@click.command("set-folder")
@pass_catalog
@folder_argument
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Exclude these, in place of the earlier patterns.")
@click.option("--exclude-nothing", is_flag=True, help="Drop the earlier patterns.")
@click.option("--write-xmp/--no-write-xmp", default=None, help="Whether `maintain` writes the folder's sidecars.")
@min_confidence_option
@json_option
def set_folder(
    catalog: facestore.Catalog,
    folder: Path,
    exclude: tuple[str, ...],
    exclude_nothing: bool,
    write_xmp: bool | None,
    min_confidence: float | None,
    as_json: bool,
) -> None:
    """Change what a remembered folder excludes, or whether it gets XMP."""
    changed = catalog.set_folder(folder, exclude if exclude or exclude_nothing else None, write_xmp, min_confidence)
    print_result(changed, as_json, described(changed))


@click.command("drop-folder")
@pass_catalog
@folder_argument
@json_option
def drop_folder(catalog: facestore.Catalog, folder: Path, as_json: bool) -> None:
    """Stop scanning a folder at night. Its photographs stay in the catalog."""
    dropped = catalog.drop_folder(folder)
    print_result(dropped, as_json, f"{dropped.path} is no longer remembered.")
