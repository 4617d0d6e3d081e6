"""Which folders a catalog remembers, and which of their choices a scan takes over."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping

from facestore.catalog.contents import images as image_contents
from facestore.catalog.contents.folders import (
    Folder,
    drop_folder,
    find_folder,
    folders,
    is_within,
    move_folders,
    remember,
    scan_facts,
)
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import Image, several
from facestore.common.paths import checked_path
from facestore.errors import InputError
from facestore.jobs.sidecars import confidence_to_write


def set_folder(
    file: Database,
    path: str | os.PathLike[str],
    exclude: str | Iterable[str] | None,
    write_xmp: bool | None,
    min_confidence: float | None,
) -> Folder:
    min_confidence = confidence_to_write(min_confidence, write_xmp)
    with file.writing():
        folder = find_folder(file, path)
        if exclude is not None:
            folder = folder._replace(exclude=_patterns(exclude, folder.path))
        if write_xmp is not None:
            folder = folder._replace(write_xmp=bool(write_xmp), min_confidence=min_confidence)
        remember(file, folder)
    return folder


def move_images(file: Database, old: Image, new: Image) -> int:
    with file.writing():
        moved = image_contents.move_images(file, old, new)
        move_folders(file, os.path.normpath(str(old)), str(new))
    return moved


def choices_for(
    file: Database,
    root: str,
    recogniser: str | os.PathLike[str] | None,
    models: str | os.PathLike[str] | None,
    exclude: str | Iterable[str],
) -> Folder:
    """The folder's row, with a scan's arguments. A catalog has one model, so any folder's files stand in for those."""
    from facestore.photos.models import DEFAULT_NAME, FOLDER_VARIABLE

    known = folders(file)
    own = next((folder for folder in known if folder.path == root), Folder(root))
    models = models or os.environ.get(FOLDER_VARIABLE)
    if known and not recogniser and scan_facts(file)[0] != DEFAULT_NAME:
        recogniser = known[0].recogniser
    if known and not models and os.path.isdir(known[0].models or ""):
        models = known[0].models
    return own._replace(
        exclude=tuple(dict.fromkeys(own.exclude + _patterns(exclude, root))),
        recogniser=os.path.abspath(checked_path(recogniser, "recogniser")) if recogniser else None,
        models=os.path.abspath(checked_path(models, "models")) if models else None,
    )


def excluder(file: Database, choices: Folder) -> Callable[[str], object]:
    from facestore.photos import survey

    return survey.excluder({folder.path: folder.exclude for folder in [*folders(file), choices]})


def keep(file: Database, choices: Folder) -> None:
    """Remember a scan's model files, and its folder unless that has nothing to add to a remembered one above it."""
    known, root = folders(file), choices.path
    for folder in known:
        remember(file, folder._replace(recogniser=choices.recogniser, models=choices.models))
    excluded = excluder(file, choices)
    reached = any(_reaches(folder.path, root, excluded) for folder in known)
    if os.path.isdir(root) and (choices.exclude or choices.write_xmp or not reached):
        remember(file, choices)


def follow(file: Database, choices: Folder, moves: Mapping[str, str], images: Iterable[str]) -> Folder:
    """Let a folder whose photographs have moved away be remembered where they went. Gives the scan's choices."""
    for folder in folders(file):
        gone = {old: new for old, new in moves.items() if is_within(old, folder.path)}
        if folder.path == choices.path or not gone:
            continue
        staying = sum(is_within(path, folder.path) for path in images)  # deleted on the way, perhaps
        if staying and (os.path.exists(folder.path) or staying > len(gone)):
            continue
        old, new = next(iter(gone.items()))
        arrived = new.removesuffix(old[len(folder.path) :])
        if arrived == choices.path:
            drop_folder(file, folder.path)
            exclude = tuple(dict.fromkeys(folder.exclude + choices.exclude))
            choices = choices._replace(
                exclude=exclude, write_xmp=folder.write_xmp, min_confidence=folder.min_confidence
            )
        elif arrived != new and not any(other.path == arrived for other in folders(file)):
            move_folders(file, folder.path, arrived)
        elif not os.path.exists(folder.path):
            drop_folder(file, folder.path)
    return choices


def _reaches(ancestor: str, path: str, excluded: Callable[[str], object]) -> bool:
    """Whether a walk from `ancestor` enters the folder `path`."""
    from facestore.photos.survey import reason_to_pass_over

    if path == ancestor or not is_within(path, ancestor):
        return False
    while path != ancestor and not reason_to_pass_over(path, excluded):
        path = os.path.dirname(path)
    return path == ancestor


def _patterns(exclude: str | Iterable[str], root: str) -> tuple[str, ...]:
    """Patterns as they are stored: with forward slashes, and a path from the folder in place of an absolute one."""
    patterns = []
    for pattern in (checked_path(each, "an exclusion") for each in several(exclude)):
        if os.path.isabs(pattern) and is_within(os.path.normpath(pattern), root):
            pattern = "/" + os.path.relpath(pattern, root)
        elif os.path.isabs(pattern) and os.path.exists(pattern):
            raise InputError(f"cannot exclude {pattern}, which is not under {root}")
        pattern = pattern.replace(os.sep, "/")
        pattern = pattern[1:] if pattern.startswith("./") else pattern
        if not pattern.strip("/. "):
            raise InputError(f"the exclusion {pattern!r} names nothing under {root}")
        patterns.append(pattern)
    return tuple(patterns)
