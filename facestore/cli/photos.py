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
threads_option = click.option("--threads", type=click.IntRange(1), metavar="N", help="Use at most this many cores.")
min_confidence_option = click.option(
    "--min-confidence", type=click.FloatRange(0, 1), metavar="P", help="Also write suggestions that are this sure."
)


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
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Pass over these names or paths, from now on.")
@click.option("--again", is_flag=True, help="Search unchanged photographs too. FOLDER may be a single one.")
@click.option("--copies", is_flag=True, help="Take in a second copy of the library as photographs of its own.")
@threads_option
@json_option
def scan(path: Path, folder: Path, as_json: bool, **options: Any) -> None:
    """Find the faces in a folder of photographs, and group them.

    Names in XMP face regions become confirmations. Run it again at any time: it takes up where it was stopped, skips
    unchanged files and follows moved ones. It deletes nothing when a file is gone. A missing CATALOG is created.

    The folder is remembered for `maintain`, with its exclusions and model files. The exit status is 1 if it has lost
    all its photographs, or holds a second copy of the library.
    """
    quiet_pillow()
    with open_or_create(path) as catalog, progress_bar() as progress:
        report = catalog.scan(folder, progress=progress, **options)
    print_report(report, as_json)
    if not as_json:
        list_some([f"Passed over, as a {kind}: {path}" for path, kind in report.folders_passed_over.items()])
        list_some(
            [f"Passed over, but still in the catalog until remove-images: {path}" for path in report.left_in_catalog]
        )
        say(str(report.regroup))
    for failure in report.failures:
        note(f"Error: {failure}")
    if report.failures:
        raise click.exceptions.Exit(1)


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
@min_confidence_option
@click.option("--overwrite", is_flag=True, help="Also replace names that were corrected in the sidecars.")
@click.option("--dry-run", is_flag=True, help="Say what would be written.")
@json_option
def write_xmp(catalog: facestore.Catalog, folder: Path | None, as_json: bool, **options: Any) -> None:
    """Write confirmed names to XMP sidecars, for other photo managers.

    All else in a sidecar is kept, and no photograph is changed. Suggestions are written only with --min-confidence,
    and are never read back as confirmations. With FOLDER, only the photographs under it get sidecars. The exit status
    is 1 if a file gave a problem, or if every one is missing.
    """
    quiet_pillow()
    with progress_bar() as progress:
        report = catalog.write_xmp(folder, progress=progress, **options)
    print_report(report, as_json)
    if not as_json:
        list_some(report.replaced)
        list_some([f"Left: {line}" for line in report.disputed])
        if report.disputed:
            note("To settle these, confirm or reject the faces in the catalog, or write again with --overwrite.")
    if not report.ok:
        raise click.exceptions.Exit(1)
