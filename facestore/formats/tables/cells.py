"""Columns of cells as text, numbers and vectors, in the spellings that people and programs use.

A column that is already numeric passes straight through. Any other goes cell by cell, so an error can name its row.
"""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

import numpy as np
import orjson

from facestore.errors import InputError
from facestore.formats.tables.columns import Column, Place
from facestore.records import Array

T = TypeVar("T")

# How databases, R and pandas spell an empty number, date or vector. Never applied to text: "NA" is a fine name.
NOTHING = frozenset({"", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n"})
INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.0+)?")  # "007" is text, since a number would lose its zeros
COMMA_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
POINT_THOUSANDS = re.compile(r"[1-9]\.[0-9]{3}")  # 80.125 is not one: nothing is 80,125 pixels wide
GROUPED = re.compile(r"([1-9][0-9]{0,2})([.,])([0-9]{3}(?!\2)[.,][0-9]+)")  # 1,250.5 or 1.250,5
DECIMAL_POINT = re.compile(r"(?![1-9][0-9]?\.[0-9]{3}(,|$)).*\.")  # a point that cannot be a thousands separator
BRACKETED = re.compile(r"[\[({\s]*([^\[\](){}]*)[\])}\s]*")
TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}", "-", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")
FLAGS = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False, "no": False, "0": False}


def each(parse: Callable[[Any], T], column: Column, place: Place, field: str) -> list[T]:
    """Parse every cell. `parse` raises a ValueError whose text follows the value: "is not a number"."""
    results: list[T] = []
    for row, cell in enumerate(column.tolist() if isinstance(column, np.ndarray) else column):
        try:
            results.append(parse(cell.decode() if isinstance(cell, bytes) else cell))
        except UnicodeDecodeError:
            raise InputError(f"{place(row)}: the {field} is not UTF-8 text") from None
        except ValueError as error:
            raise InputError(f"{place(row)}: the {field} {reprlib.repr(cell)} {error}") from None
    return results


def is_nothing(cell: Any) -> bool:
    if isinstance(cell, str):
        return len(cell) < 20 and cell.strip().lower() in NOTHING
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def exact_text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell or None
    if is_nothing(cell):
        return None
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:  # integers beside a gap, from pandas
        return str(int(cell))
    if isinstance(cell, int | UUID | Decimal) and not isinstance(cell, bool):
        return str(cell)
    raise ValueError("is neither text nor a whole number")


def text(cell: Any) -> str | None:
    return (cell if type(cell) is str else exact_text(cell) or "").strip() or None


def identifier(cell: Any) -> str | int | None:
    """A key or path. Text that spells an integer is that integer, so every format gives the same key."""
    if type(cell) is int:
        return cell
    spelt = text(cell)
    match = INTEGER.fullmatch(spelt or "")
    return int(match[1]) if match and -(2**63) <= int(match[1]) < 2**63 else spelt


def flag(cell: Any) -> bool:
    spelt = "0" if is_nothing(cell) else str(cell).strip().lower().removesuffix(".0")
    if spelt not in FLAGS:
        raise ValueError("is neither true nor false")
    return FLAGS[spelt]


def number(cell: Any) -> float:
    """A number with a decimal point or comma, or NaN for an empty cell."""
    if is_nothing(cell):
        return math.nan
    try:
        return float(cell.translate(TYPOGRAPHY).replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("is not a number") from None


def is_numeric(column: Column, dimensions: int) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "fiu" and column.ndim == dimensions


def numbers(column: Column, place: Place, field: str, parse: Callable[[Any], float] = number) -> Array:
    """(n,) floats, NaN where a cell is empty."""
    if not is_numeric(column, 1):
        return np.array(each(parse, column, place, field), np.float64)
    return np.ma.filled(column if column.dtype.kind == "f" else column.astype(np.float64), np.nan)


def measures(columns: Sequence[Column], place: Place, field: str) -> list[Array]:
    """Columns of pixels. 1,250 has two readings, and so has 1.250 unless another cell has a plain decimal point."""
    texts = (cell for column in columns if not is_numeric(column, 1) for cell in column if isinstance(cell, str))
    has_decimal_points = any(DECIMAL_POINT.match(cell.strip()) for cell in texts)

    def measure(cell: Any) -> float:
        spelt = cell.strip() if isinstance(cell, str) else ""
        if COMMA_THOUSANDS.fullmatch(spelt) or (not has_decimal_points and POINT_THOUSANDS.fullmatch(spelt)):
            whole, fraction = re.split("[.,]", spelt)
            raise ValueError(f"is ambiguous: write {whole}{fraction} or {whole}.{fraction}0")
        grouped = GROUPED.fullmatch(spelt)
        return number(grouped[1] + grouped[3] if grouped else cell)

    return [numbers(column, place, field, measure) for column in columns]


def split_vector(spelt: str) -> Any:
    """The items of "[1,2]", "[[1, 2]]", "{1,2}", "(1, 2)", "[1 2]" or "[1,5; 2,5]"."""
    if ";" in spelt:
        spelt = spelt.replace(",", ".").replace(";", ",")
    with suppress(orjson.JSONDecodeError):  # the usual spelling, and by far the quickest to parse
        return orjson.loads(spelt)
    if "..." in spelt:
        raise ValueError("was shortened with '...' when it was written; write it as a list, with tolist()")
    match = BRACKETED.fullmatch(spelt.translate(TYPOGRAPHY))
    if not match or sum(map(spelt.count, "[({")) != sum(map(spelt.count, "])}")):
        raise ValueError("is not a list of numbers in matching brackets")
    return match[1].strip().removesuffix(",").split(",") if "," in match[1] else match[1].split()


def vector(cell: Any) -> Array | None:
    items = split_vector(cell) if isinstance(cell, str) and not is_nothing(cell) else cell
    if is_nothing(items):
        return None
    try:
        values = np.asarray(items.tolist() if getattr(items, "dtype", None) == np.object_ else items, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"is not a list of numbers ({error!s:.80})") from None
    if values.ndim == 0:
        raise ValueError("is not a list of numbers")
    if values.size != values.shape[-1]:
        raise ValueError("holds several lists, and a face has one")
    return values.ravel() if values.size else None


def stack(rows: Sequence[Array | None], place: Place, field: str, width: int | None) -> tuple[Array, Array]:
    lengths = np.array([0 if row is None else len(row) for row in rows], np.int64)
    present = lengths > 0
    expected = width or (int(np.bincount(lengths[present]).argmax()) if present.any() else 0)
    for odd in np.flatnonzero(present & (lengths != expected))[:1].tolist():
        raise InputError(f"{place(odd)}: the {field} has {lengths[odd]} numbers instead of {expected}")
    gap = np.full(expected, np.nan)
    return np.stack([gap if row is None else row for row in rows]), present


def matrix(columns: Sequence[Column], place: Place, field: str, width: int | None = None) -> tuple[Array, Array]:
    """A field of several numbers, from one column of lists or a column for each: (n, width), and which rows have it."""
    if len(columns) > 1:
        parts = measures(columns, place, field) if width else [numbers(column, place, field) for column in columns]
        values = np.array(parts).T
        gaps = np.flatnonzero(np.isnan(values).all(axis=1)).tolist()
        present = np.ones(len(values), bool)
        present[gaps] = [not all(is_empty(column[row]) for column in columns) for row in gaps]
        return values, present
    (column,) = columns
    if is_numeric(column, 3) and column.shape[1] == 1:
        column = column[:, 0]
    if is_numeric(column, 2) and width in (None, column.shape[1]):
        return column, np.full(len(column), column.shape[1] > 0)
    return stack(each(vector, column, place, field), place, field, width)


def is_empty(cell: Any) -> bool:
    """Whether the cell was left out. A NaN was computed, and a vector of them is a fault to report."""
    return cell is np.ma.masked or (is_nothing(cell) and str(cell).strip().lower() != "nan")
