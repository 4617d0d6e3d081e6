"""Commands that look after the file."""

from __future__ import annotations

from pathlib import Path

import click

import facestore
from facestore.cli.output import json_option, jsonable, pass_catalog, print_json, print_result, progress_bar, say


@click.command()
@pass_catalog
@click.option("--repair", is_flag=True, help="Rebuild derived data that is wrong. Nothing of yours is changed.")
@json_option
def check(catalog: facestore.Catalog, repair: bool, as_json: bool) -> None:
    """Verify the file, its rules and its neighbour index.

    The exit status is 1 if a problem remains.
    """
    with progress_bar() as progress:
        progress("Checking", 0, 0)
        report = catalog.check(repair)
    if as_json:
        print_json({"ok": report.ok} | jsonable(report))
    else:
        for line in str(report).split("\n"):
            say(line)
    if not report.ok:
        raise click.exceptions.Exit(1)


@click.command()
@pass_catalog
@click.argument("destination", type=click.Path(path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace DESTINATION if it is a catalog.")
@json_option
def backup(catalog: facestore.Catalog, destination: Path, overwrite: bool, as_json: bool) -> None:
    """Copy the catalog, even while it is in use."""
    with progress_bar() as progress:
        progress("Copying", 0, 0)
        copy = catalog.backup(destination, overwrite)
    print_result({"path": copy}, as_json, f"Backed up to {copy}")


@click.command()
@pass_catalog
@json_option
def compact(catalog: facestore.Catalog, as_json: bool) -> None:
    """Give freed space back to the disk."""
    with progress_bar() as progress:
        progress("Compacting", 0, 0)
        report = catalog.compact()
    print_result(report, as_json)
