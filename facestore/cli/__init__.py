"""The `facestore` command: the list of its families of commands, and the one place where errors are reported."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from facestore.cli.output import note
from facestore.errors import FacestoreError

# Each module's heading in `--help`. Every click command that a module defines is a command of `facestore`.
FAMILIES: dict[str, str] = {
    "demo": "Start here",
    "exchange": "Bring faces in and take them out",
    "photos": "Bring faces in and take them out",
    "grouping": "Group",
    "listing": "Look",
    "albums": "Look",
    "review": "Look",
    "naming": "Decide about faces and clusters",
    "people": "Decide about people",
    "splitting": "Decide about people",
    "history": "Take decisions back",
    "removal": "Move and remove (beyond undo)",
    "maintenance": "Look after the file",
    "nightly": "Keep it up to date",
}

INTERRUPTED = 130  # what a shell reports for a program that Ctrl-C ended


def family(module: str) -> list[click.Command]:
    members = vars(import_module(f"{__name__}.{module}")).values()
    return [member for member in members if isinstance(member, click.Command)]


def fail(cause: str, status: int = 1) -> NoReturn:
    note(f"Error: {cause}")
    raise click.exceptions.Exit(status)


@contextmanager
def errors_reported() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does: click exits with status 1 and adds no noise
    except FacestoreError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except UnicodeError as error:
        fail(f"some text cannot be represented: {error}")
    except MemoryError:
        fail("out of memory")
    except KeyboardInterrupt:
        fail("interrupted", INTERRUPTED)


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with errors_reported():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with errors_reported():
            return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands), default=0)
        for module, heading in FAMILIES.items():
            rows = [(str(command.name).ljust(width), command.get_short_help_str(100)) for command in family(module)]
            sections.setdefault(heading, []).extend(rows)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


@click.group(
    "facestore",
    cls=Commands,
    commands=[command for module in FAMILIES for command in family(module)],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="facestore")
def main() -> None:
    """Keep a photo library's faces and people in one SQLite file, the CATALOG, and group them.

    New here? Run `facestore demo`.
    """
