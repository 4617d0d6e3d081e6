"""Running SQL that the user wrote."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import apsw

from facestore.catalog.file import guards
from facestore.catalog.rows import Parameters, Rows, fetch
from facestore.errors import InputError

_NOT_READING = "that SQL does more than read; to change the catalog, pass write=True (--write)"
_NOT_EVEN_WRITING = "sql runs in one transaction on this file alone: it cannot ATTACH, BEGIN, COMMIT or set a PRAGMA"


def run(db: apsw.Connection, query: str, parameters: Parameters, write: bool) -> Rows:
    with guards.guarded(db, guards.this_file if write else guards.read_only):
        try:
            return fetch(db, query, _plain(parameters))
        except apsw.AuthError as error:
            raise InputError(_NOT_EVEN_WRITING if write else _NOT_READING) from error
        except (TypeError, OverflowError, KeyError, ValueError) as error:
            raise InputError(f"the query or its parameters cannot be used: {error}") from error


def _plain(parameters: Any) -> Parameters:
    """Parameters with numpy numbers as Python's, which apsw would bind as BLOBs, and vectors as float32 BLOBs."""
    if isinstance(parameters, str | bytes):
        raise InputError("parameters must be a list or a dict; put a single value in a list")
    if isinstance(parameters, Mapping):
        return {name: _plain_value(value) for name, value in parameters.items()}
    return [_plain_value(value) for value in parameters]


def _plain_value(value: Any) -> Any:
    if hasattr(value, "dtype"):
        return value.astype("<f4").tobytes() if value.ndim else value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value
