"""Commands that bring faces in from files and take them out again."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

import facestore
from facestore.cli.output import catalog_argument, json_option, note, pass_catalog, print_result, progress_bar
from facestore.common.words import counted
from facestore.errors import FacestoreError

MOST_LISTED = 20


@contextmanager
def open_or_create(path: Path) -> Iterator[facestore.Catalog]:
    """A catalog that is created here goes again if the block fails, unless another program has put something in it."""
    is_new = not path.exists()
    try:
        with facestore.open(path, create=True) as catalog:
            yield catalog
    except BaseException:
        with suppress(FacestoreError, OSError):
            if is_new and is_empty(path):
                path.resolve().unlink()
        raise


def is_empty(path: Path) -> bool:
    if path.stat().st_size == 0:
        return True
    with facestore.open(path) as catalog:
        info = catalog.info()
    return not (info.images or info.people)


@click.command("import")
@catalog_argument
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--append", is_flag=True, help="Admit faces with neither key nor box to images from an earlier import.")
@click.option("--model", metavar="NAME", help="The embedding model, for files that do not name it.")
@json_option
def import_files(path: Path, files: tuple[Path, ...], append: bool, model: str | None, as_json: bool) -> None:
    """Add faces from .npz, .npy, CSV, TSV, JSON Lines or Parquet files.

    A file has a row for each face, with `image` and `embedding`, and optionally `name` (confirmed), `key`, `box`,
    `taken`, `crop_px` and `model`. A missing CATALOG is created. If any row is bad, nothing is kept.
    """
    with open_or_create(path) as catalog, progress_bar() as progress:
        report = catalog.import_files(*files, append=append, model=model, progress=progress)
    print_result(report, as_json)
    if not as_json:
        list_some([f"Conflict: {conflict}" for conflict in report.conflicts])
        list_some([f"Not used: {name}" for name in report.unused])


def list_some(lines: list[str]) -> None:
    for line in lines[:MOST_LISTED]:
        note(line)
    if len(lines) > MOST_LISTED:
        note(f"... and {len(lines) - MOST_LISTED:,} more; --json lists them all")


@click.command()
@pass_catalog
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def export(catalog: facestore.Catalog, file: Path, as_json: bool) -> None:
    """Write every face, with its vector and confirmed name, to a file.

    FILE ends in .npz, .npy, .csv, .tsv, .jsonl or .parquet, and is replaced if it exists. Suggestions, rejections
    and history are not exported: `facestore backup` copies everything.
    """
    with progress_bar() as progress:
        faces = catalog.export(file, progress=progress)
    print_result({"faces": faces, "path": file}, as_json, f"Exported {counted(faces, 'face')} to {file}.")
