"""The time a photograph was taken, from the ways people and programs write it to ISO 8601."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any

from dateutil.parser import parse

from facestore.formats.tables.cells import is_nothing

ISO = re.compile(r"\d{4}-(\d\d-\d\d|W\d\d-\d)([T ]\d\d:\d\d[-+:.\dZ]*)?")
YEAR_FIRST = re.compile(r"^(\d{4})[:/.](\d\d?)[:/.](\d\d?)(?!\d)")  # includes EXIF's 2024:02:01
YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d+)(.*)")
COMPACT = re.compile(r"(19|20)[0-9]{10}([0-9]{2})?")  # 202402011430
WORD = re.compile(r"[^\W\d]{3}")
UNSET = re.compile(r"0000[-:]00[-:]00.*|0001-01-01.*")  # what cameras, MySQL and Go write for no date
TICKS = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 16: 10**6, 19: 10**9}  # in a second of Unix time, by the number of digits
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SPREADSHEET_DAYS = re.compile(r"[0-9]{5}([.,][0-9]+)?")
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
NOT_A_DATE = "is not a date; write it as 2024-02-01 or 2024-02-01 14:30:00"


def is_day_first(cells: Iterable[Any]) -> bool | None:
    """Whether a file's 01/02/2024 is in February, going by its first date that can be read only one way."""
    for cell in cells:
        if isinstance(cell, str) and (match := YEAR_LAST.fullmatch(cell.strip())):
            first, second = int(match[1]), int(match[3])
            if max(first, second) > 12:
                return first > 12
    return None


def iso_time(cell: Any, day_first: Callable[[], bool | None]) -> str | None:
    """`day_first` is asked only about a date that does not start with its year."""
    if isinstance(cell, date):
        return cell.isoformat()
    if is_nothing(cell):
        return None
    spelt = str(cell).strip()
    if UNSET.fullmatch(spelt):
        return None
    if match := YEAR_LAST.fullmatch(spelt):
        spelt = year_first(match, day_first)
    try:
        return (from_number(spelt) or from_text(spelt)).isoformat()
    except (ValueError, OverflowError):
        raise ValueError(NOT_A_DATE) from None


def year_first(match: re.Match[str], day_first: Callable[[], bool | None]) -> str:
    first, separator, second, year, time = match.groups()
    if len(year) != 4:
        raise ValueError("needs a year of four digits; write it as 2024-02-01")
    order = True if int(first) == int(second) else day_first()
    if order is None and separator != ".":  # those who write dots put the day first
        raise ValueError("could have its day or its month first; write it as 2024-02-01")
    return f"{year}-{first}-{second}{time}" if order is False else f"{year}-{second}-{first}{time}"


def from_number(spelt: str) -> date | None:
    """A spreadsheet's day number or a Unix time. None for anything else."""
    if SPREADSHEET_DAYS.fullmatch(spelt):
        when = SPREADSHEET_EPOCH + timedelta(seconds=round(float(spelt.replace(",", ".")) * 86400))
        return when.date() if spelt.isdecimal() else when
    whole = spelt.partition(".")[0]
    if whole.isdecimal() and len(whole) in TICKS and not COMPACT.fullmatch(spelt):
        return EPOCH + timedelta(seconds=float(spelt) // TICKS[len(whole)])
    return None


def from_text(spelt: str) -> date:
    """A date such as "2024:02:01 14:30" or "1 Feb 2024". The parser fills gaps from a default, so two show the gaps."""
    spelt = YEAR_FIRST.sub(r"\1-\2-\3", spelt).replace("_", " ").removesuffix(".0")
    if ISO.fullmatch(spelt):  # most dates, at a fraction of the parser's cost
        return datetime.fromisoformat(spelt) if len(spelt) > 10 else date.fromisoformat(spelt)
    in_words = bool(WORD.search(spelt))  # its zone is dropped: "GMT+2" and "CST" each have several meanings
    if not (re.search(r"\d{4}", spelt) if in_words else re.match(r"\d{4}-|\d{8}", spelt)):
        raise ValueError(NOT_A_DATE)  # the parser would guess at the century, or at the order of day and month
    one, other = (parse(spelt, default=datetime(2000 + 4 * n, n, n, n), ignoretz=in_words) for n in (1, 3))
    if one.date() != other.date():
        raise ValueError(NOT_A_DATE)
    return one if one.hour == other.hour else one.date()
