"""Keeping text as text in a spreadsheet."""

import re

_FORMULA = re.compile(r"['\s]*[=+\-@]")


def defused(text: str) -> str:
    """The text behind an apostrophe if a spreadsheet would run it. Taking one apostrophe off is then always right."""
    return f"'{text}" if _FORMULA.match(text) else text


def restored(cell: str) -> str:
    """The text that `defused` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
