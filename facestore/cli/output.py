"""What commands share: the catalog argument, `--json`, tables, messages and progress bars.

Results go to standard output; notes, questions and progress go to standard error. Names and paths come from files
that anyone may have written, so all text passes through `plain` and none of it is read as markup.
"""

from __future__ import annotations

import csv
import dataclasses
import functools
import io
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import facestore
from facestore.common.spreadsheets import defused
from facestore.common.words import counted
from facestore.records import COMPILING, Progress

# Terminal controls, line breaks, overrides of the writing direction, and the undecodable bytes of a file name.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

SCREENFUL = 50

catalog_argument = click.argument("path", metavar="CATALOG", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def pass_catalog(command: Callable[..., None]) -> Callable[..., None]:
    """Add the CATALOG argument, and call the command with that existing catalog open as its first parameter."""

    @catalog_argument
    @functools.wraps(command)
    def run(path: Path, **arguments: Any) -> None:
        with facestore.open(path) as catalog:
            command(catalog, **arguments)

    return run


def plain(text: str) -> str:
    """The text on one line, with what a terminal would act on spelt out, as in `\\x1b`."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(line: str = "") -> None:
    """Print one line of a result."""
    click.echo(plain(line))


def note(line: str) -> None:
    """Print one line that is not part of the result."""
    click.echo(plain(line), err=True)


def jsonable(value: Any) -> Any:
    """Rows, named tuples and dataclasses as objects, bytes as hexadecimal, and numbers that JSON lacks as null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.hex()
    if dataclasses.is_dataclass(value):
        return {field.name: jsonable(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(name): jsonable(item) for name, item in value.items()}
    if hasattr(type(value), "keys"):
        return dict(zip(value.keys(), map(jsonable, value), strict=True))
    if hasattr(value, "_asdict"):
        return jsonable(value._asdict())
    if isinstance(value, Iterable):
        return [jsonable(item) for item in value]
    return str(value)


def print_json(value: Any) -> None:
    """Print a list with an item to a line, or an object with a field to a line."""
    data = jsonable(value)
    if data and isinstance(data, list):
        click.echo("[\n  " + ",\n  ".join(map(json.dumps, data)) + "\n]")
    elif data and isinstance(data, dict):
        click.echo("{\n  " + ",\n  ".join(json.dumps({name: item})[1:-1] for name, item in data.items()) + "\n}")
    else:
        click.echo(json.dumps(data))


def print_result(result: Any, as_json: bool, line: str | None = None) -> None:
    """Print a report as JSON, or as `line`, which defaults to `str(result)`."""
    if as_json:
        print_json(result)
    else:
        say(str(result) if line is None else line)


def cell(value: Any, decimals: int = 3) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.{decimals}f}" if abs(value) < 1e15 else repr(value)
    if isinstance(value, bytes):
        return f"<{counted(len(value), 'byte')}>"
    if isinstance(value, Mapping):
        return ", ".join(f"{cell(name)} {cell(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    return plain(str(value))


def width(text: str) -> int:
    """How many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def aligned(heading: str, values: Sequence[Any], decimals: int) -> list[str]:
    """One column of a table with its heading and rule. Numbers go to the right."""
    texts = [plain(heading), *(cell(value, decimals) for value in values)]
    widest = max(map(width, texts))
    texts.insert(1, "-" * widest)
    if all(value is None or type(value) in (int, float, facestore.ImageId) for value in values):
        return [" " * (widest - width(text)) + text for text in texts]
    return [text + " " * (widest - width(text)) for text in texts]


def print_grid(headings: Sequence[str], rows: Sequence[Sequence[Any]], decimals: int = 3) -> None:
    """Print aligned columns. Nothing is cut or wrapped, so a row is a line that `grep` can find."""
    columns = [aligned(heading, [row[index] for row in rows], decimals) for index, heading in enumerate(headings)]
    click.echo("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


def print_csv(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a header and the rows, with numbers in full, NULL as nothing and bytes as hexadecimal."""
    shown = plain if sys.stdout.isatty() else str

    def field(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.hex()
        return shown(defused(value)) if isinstance(value, str) else value

    for row in [headings, *rows]:
        line = io.StringIO()
        csv.writer(line).writerow(map(field, row))  # with its own line ending, it quotes both kinds of line break
        sys.stdout.write(line.getvalue().removesuffix("\r\n") + "\n")


def print_table(
    rows: Sequence[Any], as_json: bool = False, columns: Sequence[str] | None = None, empty: str = "No rows."
) -> None:
    """Print rows or dictionaries. `columns` chooses what the table shows; JSON has every field."""
    if as_json:
        print_json(rows)
    elif not rows:
        note(empty)
    else:
        headings = columns or list(rows[0].keys())
        print_grid(headings, [[row[heading] for heading in headings] for row in rows])


def print_page(rows: Sequence[Any], limit: int | None, as_json: bool, columns: Sequence[str], empty: str) -> None:
    """Print the rows that `page_size` asked for, without the columns that none of them fills."""
    more = limit is None and not as_json and len(rows) > SCREENFUL
    shown = rows[:SCREENFUL] if more else rows
    print_table(shown, as_json, [name for name in columns if any(row[name] is not None for row in shown)], empty)
    if more:
        note(f"These are the first {SCREENFUL}; --limit 0 shows them all.")


def print_record(record: Any, as_json: bool = False) -> None:
    """Print one row, dictionary or dataclass, a field to a line."""
    if as_json:
        print_json(record)
        return
    fields = {name.replace("_", " "): cell(value) for name, value in jsonable(record).items()}
    widest = max(map(len, fields), default=0)
    for name, text in fields.items():
        say(f"{name:<{widest}}  {text or '-'}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws the current phase on a terminal. Elsewhere it mentions only compiling, once."""
    if not sys.stderr.isatty():
        say_once = functools.cache(note)
        yield lambda phase, done, total: say_once(phase) if phase == COMPILING else None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        tasks: dict[str, bars.TaskID] = {}

        def show(phase: str, done: int, total: int) -> None:
            if phase not in tasks:
                while tasks:
                    display.remove_task(tasks.popitem()[1])
                tasks[phase] = display.add_task(plain(phase), total=total or None)
            display.update(tasks[phase], completed=done, total=total or None)

        yield show
