"""Query results: tuples that also answer to their columns' names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import apsw

Parameters = Sequence[Any] | Mapping[str, Any]

BOX_COLUMNS = ("box_left", "box_top", "box_width", "box_height")
BOX = ", ".join(BOX_COLUMNS)
NO_BOX = (None,) * 4
_CACHED_STATEMENT = 16_000  # characters. apsw compiles a statement of over 16 KB anew each time


class ImageId(int):
    """The catalog's id of an image, as rows give it. A plain number in place of a path is the app's own key."""

    __slots__ = ()


class BaseRow(tuple[Any, ...]):
    """One result row. `row.name`, `row["name"]`, `row[0]` and `dict(row)` all work."""

    __slots__ = ()
    _positions: ClassVar[dict[str, int]] = {}
    _columns: ClassVar[tuple[str, ...]] = ()

    def keys(self) -> tuple[str, ...]:
        return self._columns

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._positions[key] if isinstance(key, str) else key)

    if not TYPE_CHECKING:  # or a type checker would take any misspelt name for a column

        def __getattr__(self, name: str) -> Any:
            if name not in self._positions:
                raise AttributeError(f"the row has no column {name!r}; it has {', '.join(self._columns)}")
            return self[name]

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self._columns, self, strict=True))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._columns, tuple(self), type(self).__base__)


class Row(BaseRow):
    """A row of any query, whose columns only the query knows."""

    __slots__ = ()
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


Kind = TypeVar("Kind", bound=BaseRow)
if TYPE_CHECKING:  # before Python 3.13, only type checkers know a default
    import typing_extensions

    Item = typing_extensions.TypeVar("Item", bound=BaseRow, default=Row)
else:
    Item = Kind


class Rows(list[Item]):
    """A list of rows that knows its columns even when it is empty."""

    def __init__(self, columns: Iterable[str] = (), values: Iterable[Iterable[Any]] = ()) -> None:
        self.columns = tuple(columns)
        if "image_id" in self.columns:
            values = with_image_ids(values, self.columns.index("image_id"))
        super().__init__(map(_row_type(self.columns, Row), values))

    def of(self, kind: type[Kind]) -> Rows[Kind]:
        """The same rows, as the type that declares their columns."""
        typed: Rows[Kind] = Rows(self.columns)
        typed.extend(map(_row_type(self.columns, kind), self))
        return typed


def with_image_ids(rows: Iterable[Iterable[Any]], position: int) -> Iterator[list[Any]]:
    """The rows, with the number at that position marked as an image's id."""
    for row in map(list, rows):
        if type(row[position]) is int:
            row[position] = ImageId(row[position])
        yield row


def _restore(columns: tuple[str, ...], values: tuple[Any, ...], kind: type[BaseRow]) -> BaseRow:
    return _row_type(columns, kind)(values)


@lru_cache(maxsize=256)
def _row_type(columns: tuple[str, ...], kind: type[BaseRow]) -> Any:
    positions = {name: columns.index(name) for name in columns}
    shadowed: dict[str, Any] = {
        name: property(itemgetter(positions[name])) for name in ("count", "index") if name in positions
    }
    return type(kind.__name__, (kind,), {"__slots__": (), "_columns": columns, "_positions": positions, **shadowed})


def fetch(db: apsw.Connection, query: str, parameters: Parameters = ()) -> Rows:
    """Run SQL and give the rows of its last statement that has columns."""
    columns: list[str] = []
    values: list[Any] = []

    def starting(cursor: apsw.Cursor, statement: str, bindings: Any) -> bool:
        if description := cursor.get_description():
            columns[:] = [column[0] for column in description]
            values.clear()
        return True

    cursor = db.cursor()
    cursor.exec_trace = starting
    try:
        for row in cursor.execute(query, parameters):
            values.append(row)
    finally:
        cursor.close(force=True)
    return Rows(columns, values)


def insert_rows(db: apsw.Connection, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert many rows to a statement. SQLite copies each page that a statement with a trigger or a foreign key
    changes, in case it must be undone, and for a single row that is most of the work."""
    marks = f"({','.join('?' * len(columns))})"
    at_once = _CACHED_STATEMENT // (len(marks) + 1)
    for start in range(0, len(rows), at_once):
        block = rows[start : start + at_once]
        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES {','.join([marks] * len(block))}"
        db.execute(statement, list(chain.from_iterable(block)))


def make_regroup_due(db: apsw.Connection) -> None:
    """Record a change that concerns no one face."""
    db.execute("INSERT INTO changes (face_id) VALUES (NULL)")
