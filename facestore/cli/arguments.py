"""How commands read people, face ids and probabilities."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

import click

import facestore
from facestore.cli.output import SCREENFUL
from facestore.common.paths import is_relative
from facestore.errors import InputError, NotFoundError

PERSON_HELP = "A PERSON is a name or an id. Write name:2 or id:2 when it could be either."
FACES_HELP = "FACE ids are separated by spaces or commas; - reads them from standard input."

Result = TypeVar("Result")

ID = click.IntRange(1, 2**63 - 1)
DIGITS = re.compile("[0-9]{1,18}")
ID_HEADING = re.compile(r" *(id|\w*face_id)\r?\n(-+\r?\n)?", re.IGNORECASE)

min_probability_option = click.option(
    "--min-probability", type=float, metavar="P", help="How likely two groups must be one person to merge."
)


limit_option = click.option(
    "--limit",
    type=click.IntRange(0, 2**31),
    metavar="N",
    help=f"At most N rows, or 0 for all.  [default: {SCREENFUL} in a table, otherwise all]",
)


def page_size(limit: int | None, everything: bool) -> int | None:
    """What to ask the catalog for. Without a limit, a table gets one row more than it shows and a program gets all."""
    return (limit or None) if limit is not None or everything else SCREENFUL + 1


def piped_ids() -> str:
    """Standard input, without the heading that `sql` prints above a single column of face ids."""
    text = sys.stdin.read()
    heading = ID_HEADING.match(text)
    return text[heading.end() :] if heading else text


def read_face_ids(context: click.Context, argument: click.Parameter, given: tuple[str, ...]) -> list[int]:
    words = " ".join(piped_ids() if word == "-" else word for word in given).replace(",", " ").split()
    for word in words:
        if not DIGITS.fullmatch(word):
            raise click.BadParameter(f"{word[:40]!r} is not a face id")
    if not words:
        raise click.BadParameter("no face id was given")
    return [int(word) for word in words]


faces_argument = click.argument("face_ids", metavar="FACE...", nargs=-1, required=True, callback=read_face_ids)


@overload
def who(catalog: facestore.Catalog, text: str) -> str | int: ...
@overload
def who(catalog: facestore.Catalog, text: None) -> None: ...
def who(catalog: facestore.Catalog, text: str | None) -> str | int | None:
    """A PERSON as the library takes one: a name (str) or an id (int). Bare digits never create a person."""
    if text is None:
        return None
    if text.startswith("name:"):
        return new_name(text)
    digits = text.removeprefix("id:").strip()
    if not DIGITS.fullmatch(digits):
        if text.startswith("id:"):
            raise InputError(f"{text!r} is not an id; for a person of that name, write name:{text}")
        return text
    if text.startswith("id:"):
        return int(digits)
    meanings = {found.id for person in (digits, int(digits)) if (found := known(catalog, person))}
    if not meanings:
        raise NotFoundError(
            f"no person has the id or the name {digits}; to give someone that name, write name:{digits}"
        )
    if len(meanings) > 1:
        raise InputError(f"{digits} is one person's id and another's name: write id:{digits} or name:{digits}")
    return meanings.pop()


def known(catalog: facestore.Catalog, person: str | int) -> Any:
    try:
        return catalog.person(person)
    except NotFoundError:
        return None


def new_name(text: str) -> str:
    """A name without its prefix, which is not needed where only a name can stand but may be typed from habit."""
    return text.removeprefix("name:")


def at_paths(paths: Sequence[str | None], action: Callable[..., Result]) -> Result:
    """Call with images' paths as typed, since an app may store relative ones; failing that, from the current folder."""
    try:
        return action(*paths)
    except NotFoundError:
        return action(*(os.path.abspath(path) if path and is_relative(path) else path for path in paths))
