"""Comparing names, and numbers and lists in messages."""

import unicodedata
from collections.abc import Sequence
from typing import Any


def fold(name: str) -> str:
    """What is left of a name without its case, Unicode form and spacing."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).casefold())
    return " ".join(name.casefold().split())


def counted(number: int, one: str, many: str = "") -> str:
    """A number with its noun: "1 face", "1,200 faces"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def sample(values: Sequence[Any]) -> str:
    """The first few, for a message."""
    return ", ".join(map(str, values[:8])) + (f" and {len(values) - 8:,} more" if len(values) > 8 else "")
