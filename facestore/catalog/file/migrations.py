"""The schema, and the steps from each older format version to the next."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

MIGRATIONS: dict[int, str] = {}
"""The SQL that turns format version N into N + 1, by N. Opening an older catalog backs it up, then runs each step in
one transaction with its new version number. Raise `user_version` in schema.sql together with adding a step."""


@cache
def schema() -> str:
    """The text of schema.sql, which is inside the package when installed and beside it in a checkout."""
    package = Path(__file__).parents[2]
    installed = package / "schema.sql"
    return (installed if installed.exists() else package.parent / "schema.sql").read_text(encoding="utf-8")


def declared(pragma: str) -> int:
    """The number that schema.sql gives to `application_id`, `user_version` or `page_size`."""
    return int(re.findall(rf"PRAGMA {pragma} *= *(\w+)", schema())[0], 0)
