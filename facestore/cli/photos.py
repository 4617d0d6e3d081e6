"""Commands that work on the photographs themselves: scanning them, and their names in XMP."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import click

import facestore
from facestore.cli.exchange import list_some, open_or_create
from facestore.cli.output import catalog_argument, json_option, note, pass_catalog, print_result, progress_bar, say

optional_folder = click.argument("folder", required=False, type=click.Path(path_type=Path))


def quiet_pillow() -> None:
    """Silence Pillow's warnings of odd metadata. They name no file, and unreadable files are listed anyway."""
    warnings.filterwarnings("ignore", module="PIL")


def print_report(report: Any, as_json: bool) -> None:
    print_result(report, as_json)
    if not as_json:
        for problem in report.problems:
            note(f"Problem: {problem}")
        list_some([f"Missing: {path}" for path in report.missing])
        list_some([f"Conflict: {conflict}" for conflict in getattr(report, "conflicts", ())])


@click.command()
@catalog_argument
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--recogniser", metavar="FILE.onnx", help="An ArcFace-style model to use in place of SFace.")
@click.option("--models", metavar="FOLDER", help="Where the default model files are, so that none is downloaded.")
@click.option("--threads", type=click.IntRange(1), metavar="N", help="Use at most this many cores.")
@json_option
def scan(
    path: Path, folder: Path, recogniser: str | None, models: str | None, threads: int | None, as_json: bool
) -> None:
    """Find the faces in a folder of photographs, and group them.

    Names in XMP face regions become confirmations. Run it again at any time: it takes up where it was stopped, skips
    unchanged files and follows moved ones. It deletes nothing when a file is gone. A missing CATALOG is created.
    """
    quiet_pillow()
    with open_or_create(path) as catalog, progress_bar() as progress:
        report = catalog.scan(folder, recogniser, models, progress, threads)
    print_report(report, as_json)
    if not as_json:
        say(str(report.regroup))


@click.command("read-xmp")
@pass_catalog
@optional_folder
@json_option
def read_xmp(catalog: facestore.Catalog, folder: Path | None, as_json: bool) -> None:
    """Confirm the names in the XMP of the catalog's photographs.

    Face regions are read from sidecars and from the photographs, under FOLDER if it is given. A name never overrides
    a decision made in the catalog.
    """
    quiet_pillow()
    with progress_bar() as progress:
        report = catalog.read_xmp(folder, progress)
    print_report(report, as_json)


@click.command("write-xmp")
@pass_catalog
@optional_folder
@click.option("--dry-run", is_flag=True, help="Say what would be written.")
@json_option
def write_xmp(catalog: facestore.Catalog, folder: Path | None, dry_run: bool, as_json: bool) -> None:
    """Write confirmed names to XMP sidecars, for other photo managers.

    Suggestions are never written, all else in a sidecar is kept, and no photograph is changed. With FOLDER, only the
    photographs under it get sidecars. The exit status is 1 if a file gave a problem.
    """
    quiet_pillow()
    with progress_bar() as progress:
        report = catalog.write_xmp(folder, dry_run, progress)
    print_report(report, as_json)
    if not as_json:
        list_some(report.replaced)
    if report.problems:
        raise click.exceptions.Exit(1)
