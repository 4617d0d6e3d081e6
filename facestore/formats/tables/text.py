"""The lines of a text file, for the CSV and JSON Lines readers."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

from facestore.errors import InputError
from facestore.formats.tables.columns import LONGEST_TEXT


def lines_of(path: Path) -> Generator[str, None, None]:
    """The lines of a UTF-8 file, with their endings."""
    number = 1
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            while line := file.readline(LONGEST_TEXT + 1):
                if len(line) > LONGEST_TEXT:
                    raise InputError(f"{path} line {number} is longer than {LONGEST_TEXT:,} characters")
                yield line
                number += 1
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)  # the file is decoded a block ahead
            fix = 'save the file as UTF-8 (in Excel, "CSV UTF-8")'
            raise InputError(f"{path} line {number} is not UTF-8 text; {fix}") from None
