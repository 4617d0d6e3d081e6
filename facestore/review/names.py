"""Names as people type them: searching for one, and whom a typed one means."""

from __future__ import annotations

import unicodedata
from typing import Any

from facestore import Catalog, InputError
from facestore.common.words import fold

APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼʻ′´`", "'"))
UNMARKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})


def spelling(name: str) -> str:
    """A name without its case, spacing and kind of apostrophe. Names of one spelling are the same name."""
    return fold(name.translate(APOSTROPHES))


def letters(name: str) -> str:
    """Its spelling without accents too. Rene and René may be two people, but a search for one finds both."""
    decomposed = unicodedata.normalize("NFKD", spelling(name))
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter)).translate(UNMARKED)


def search(catalog: Catalog, text: str, hidden: bool) -> list[dict[str, Any]]:
    """The people whose name holds the text. Those whose whole name it is are `exact`, and come first."""
    part, whole = letters(text), spelling(text)
    found = [person for person in catalog.people(hidden) if part in letters(person.name)]
    marked = [{**dict(person), "exact": spelling(person.name) == whole} for person in found]
    return sorted(marked, key=lambda person: not person["exact"])


def meant(catalog: Catalog, person: Any) -> Any:
    """The id of the person whose name was typed, or the text if it is a new name. An id stays as it is."""
    if not isinstance(person, str):
        return person
    name = spelling(person)
    known = [each for each in catalog.review.names() if spelling(each.name) == name]
    if len(known) > 1:
        raise InputError(f"{len(known)} people are named {known[0].name}: choose one from the list")
    if not known and name.isdecimal():
        raise InputError(f"{name:.60} is a number, not a name: type a name, and choose from the list if two share it")
    return known[0].id if known else person
