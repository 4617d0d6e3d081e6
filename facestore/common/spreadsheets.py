"""Keeping text as text in a spreadsheet."""

import re

FORMULA = re.compile(r"['\s]*[=+\-@]")


def defused(text: str) -> str:
    """The text behind an apostrophe if a spreadsheet would run it. Taking one apostrophe off is then always right."""
    return f"'{text}" if FORMULA.match(text) else text
