"""Commands that `undo` does not cover. Those that lose something show what it is, and ask."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

import facestore
from facestore.cli.arguments import FACES_HELP, PERSON_HELP, at_paths, faces_argument, who
from facestore.cli.output import json_option, note, pass_catalog, print_result, progress_bar
from facestore.common.paths import is_relative
from facestore.common.words import counted
from facestore.errors import ConflictError, InputError

yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


class Rehearsed(Exception):
    """Ends a transaction that was only run to see what it does."""


def ask(warning: str) -> None:
    note(warning)
    try:
        agreed = click.confirm("Go ahead?", err=True)
    except click.Abort:
        note("")
        agreed = False
    if not agreed:
        raise InputError("not confirmed, so nothing was changed; --yes skips the question")


def remove(catalog: facestore.Catalog, action: Callable[[], Any], yes: bool, as_json: bool) -> None:
    if not yes:
        with suppress(Rehearsed), catalog.transaction():
            removal = action()
            raise Rehearsed
        if not removal.images and not removal.faces:
            print_result(removal, as_json)
            return
        images = f"{counted(removal.images, 'image')} and " if removal.images else ""
        ask(
            f"This would remove {images}{counted(removal.faces, 'face')} from the catalog, with the decisions"
            " about them. It cannot be undone. No photograph is deleted."
        )
    print_result(action(), as_json)


@click.command("move-images")
@pass_catalog
@click.argument("old")
@click.argument("new")
@json_option
def move_images(catalog: facestore.Catalog, old: str, new: str, as_json: bool) -> None:
    """Record that a photograph or a folder has moved. No file is moved."""

    def move(source: str) -> tuple[int, str]:
        target = os.path.abspath(new) if os.path.isabs(source) and is_relative(new) else new
        return catalog.move_images(source, target), target

    moved, target = at_paths([old], move)
    print_result({"images": moved, "path": target}, as_json, f"Recorded {counted(moved, 'image')} as moved to {target}")


@click.command("remove-images")
@pass_catalog
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--missing", is_flag=True, help="Only those whose files were deleted: all, or those under each PATH.")
@yes_option
@json_option
def remove_images(catalog: facestore.Catalog, paths: tuple[str, ...], missing: bool, yes: bool, as_json: bool) -> None:
    """Remove photographs or folders from the catalog.

    --missing keeps the photographs of a folder that may only be out of reach, as on an unplugged drive. Scan first if
    files have moved, so that they keep their decisions.
    """
    if not paths and not missing:
        raise click.UsageError("give a PATH, or --missing")

    def remove_at(*found: str) -> facestore.Removal:
        return catalog.remove_images(found or None, missing, strict=True)

    remove(catalog, lambda: at_paths(paths, remove_at), yes, as_json)


@click.command("remove-faces", epilog=FACES_HELP)
@pass_catalog
@faces_argument
@yes_option
@json_option
def remove_faces(catalog: facestore.Catalog, face_ids: list[int], yes: bool, as_json: bool) -> None:
    """Remove faces from the catalog.

    An import or a scan may bring them back; `ignore` lasts.
    """
    remove(catalog, lambda: catalog.remove_faces(face_ids), yes, as_json)


@click.command("change-model")
@pass_catalog
@click.argument("model")
@yes_option
@json_option
def change_model(catalog: facestore.Catalog, model: str, yes: bool, as_json: bool) -> None:
    """Drop the vectors, to move to another embedding model.

    Faces, people and decisions stay. The next import or scan gives each face its new vector, by key or by box.
    """
    current = catalog.info().model
    if current and current.casefold() == model.casefold():
        print_result({"model": current, "dropped": 0}, as_json, f"The model is {current} already.")
        return
    if not yes:
        ask(
            f"This would drop every vector{f' of {current}' if current else ''} and every suggestion. It cannot be"
            " undone. Faces, people and decisions stay; new vectors find their faces by key or by box."
        )
    dropped = catalog.change_model(model)
    line = f"Dropped {counted(dropped, 'vector')}. Now import or scan with {model}, then regroup."
    print_result({"model": model, "dropped": dropped}, as_json, line)


@click.command(epilog=PERSON_HELP)
@pass_catalog
@click.argument("person")
@click.option("--suggested", is_flag=True, help="Also erase the faces that are only suggested to be them.")
@click.option("--dry-run", is_flag=True, help="Only show what would be erased.")
@yes_option
@json_option
def forget(catalog: facestore.Catalog, person: str, suggested: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Erase a person's name, faces and history for good.

    No import or scan brings those faces back. Backups, exports and XMP sidecars remain: see to those yourself.
    Only the copy that a format upgrade made is deleted.
    """
    erasure = catalog.forget(who(catalog, person), suggested, dry_run=True)
    if not dry_run:
        if not yes:
            ask(str(erasure))
            if catalog.forget(erasure.person_id, suggested, dry_run=True) != erasure:
                raise ConflictError("the catalog changed while the question stood, so nothing was erased; try again")
        with progress_bar() as progress:
            progress("Erasing", 0, 0)
            erasure = catalog.forget(erasure.person_id, suggested)
    print_result(erasure, as_json)
