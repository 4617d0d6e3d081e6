"""The command that lists the photographs of people, or gathers them in a folder."""

from __future__ import annotations

import filecmp
import os
import shutil
from itertools import count
from pathlib import Path

import click

import facestore
from facestore.cli.arguments import PERSON_HELP, who
from facestore.cli.output import json_option, note, pass_catalog, print_json, print_result, progress_bar, say
from facestore.common.words import counted, sample
from facestore.errors import NotFoundError

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(epilog=PERSON_HELP)
@pass_catalog
@click.argument("people", metavar="PERSON...", nargs=-1, required=True)
@click.option("--without", metavar="PERSON", multiple=True, help="Leave out this person's. It may be repeated.")
@click.option("--min-confidence", type=float, default=0.0, metavar="P", help="How sure each PERSON must be.")
@click.option("--since", metavar="DATE", help="From this year, month or day on, such as 2019 or 2019-07-14.")
@click.option("--until", metavar="DATE", help="Up to the end of this year, month or day.")
@click.option("--copy-to", type=FOLDER, metavar="FOLDER", help="Copy them into a folder.")
@click.option("--link-to", type=FOLDER, metavar="FOLDER", help="Make symbolic links to them in a folder.")
@json_option
def photos(
    catalog: facestore.Catalog,
    people: tuple[str, ...],
    without: tuple[str, ...],
    min_confidence: float,
    since: str | None,
    until: str | None,
    copy_to: Path | None,
    link_to: Path | None,
    as_json: bool,
) -> None:
    """List the photographs that show all of these people, oldest first.

    In a FOLDER nothing is overwritten: a second beach.jpg becomes beach-2.jpg, and one that is there already is left.
    """
    if copy_to and link_to:
        raise click.UsageError("give --copy-to or --link-to, not both")
    wanted, unwanted = ([who(catalog, person) for person in group] for group in (people, without))
    rows = catalog.photos(wanted, unwanted, min_confidence, since, until)
    if folder := copy_to or link_to:
        gather([row.path for row in rows], folder, link_to is not None, as_json)
    elif as_json:
        print_json(rows)
    elif not rows:
        note("No photographs.")
    else:
        for row in rows:
            say(row.path)


def gather(paths: list[str], folder: Path, link: bool, as_json: bool) -> None:
    """Copy or link the files into a folder. Those that are not there are an error, once the rest are done."""
    folder.mkdir(parents=True, exist_ok=True)
    targets: set[Path] = set()
    added, absent = 0, []
    with progress_bar() as progress:
        for done, path in enumerate(paths):
            progress("Linking" if link else "Copying", done, len(paths))
            if not os.path.isfile(path):
                absent.append(path)
                continue
            source = Path(path).absolute()
            target = place_for(source, folder, targets)
            targets.add(target)
            if not target.exists():
                (os.symlink if link else copy_new)(source, target)
                added += 1
    there = len(targets) - added
    line = f"{'Linked' if link else 'Copied'} {counted(added, 'photograph')} into {folder}."
    result = {"folder": folder, "added": added, "already_there": there, "missing": absent}
    print_result(result, as_json, line + f" Already there: {there:,}." * bool(there))
    if absent:
        raise NotFoundError(f"no file is at {sample(absent)}")


def place_for(source: Path, folder: Path, taken: set[Path]) -> Path:
    """The first of name.jpg, name-2.jpg and so on that is free, or that holds this file from an earlier run."""
    names = (folder / f"{source.stem}{f'-{number}' if number > 1 else ''}{source.suffix}" for number in count(1))
    return next(name for name in names if name not in taken and (not os.path.lexists(name) or holds(name, source)))


def holds(target: Path, source: Path) -> bool:
    return target.is_file() and (target.samefile(source) or filecmp.cmp(source, target, shallow=False))


def copy_new(source: Path, target: Path) -> None:
    """Copy a file with its times to a name that must be free, and leave no part of it after a failure."""
    target.touch(exist_ok=False)
    try:
        shutil.copy2(source, target)
    except BaseException:
        target.unlink()
        raise
