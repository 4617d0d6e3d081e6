"""Commands that show what the catalog holds."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click

import facestore
from facestore.cli.arguments import ID, PERSON_HELP, at_paths, limit_option, page_size, who
from facestore.cli.output import (
    json_option,
    note,
    pass_catalog,
    print_csv,
    print_grid,
    print_json,
    print_page,
    print_record,
    say,
)
from facestore.records import STATUSES, Order, Status

person_option = click.option("--person", metavar="PERSON", help="Only this person's.")
status_option = click.option("--status", type=click.Choice(STATUSES, case_sensitive=False))


@click.command()
@pass_catalog
@json_option
def info(catalog: facestore.Catalog, as_json: bool) -> None:
    """Count what is there, and say whether a regroup is due."""
    facts = dict(catalog.info())
    if not as_json:
        facts = {"path": facts["path"], "size": f"{facts.pop('bytes') / 1e6:,.1f} MB"} | facts
        facts = {name: f"{value:,}" if type(value) is int else value for name, value in facts.items()}
    print_record(facts, as_json)


@click.command()
@pass_catalog
@click.argument("search", metavar="[PART_OF_NAME]", required=False)
@click.option("--hidden", is_flag=True, help="Include hidden people.")
@limit_option
@json_option
def people(catalog: facestore.Catalog, search: str | None, hidden: bool, limit: int | None, as_json: bool) -> None:
    """List named people, those with most faces first."""
    rows = catalog.people(hidden, search, page_size(limit, as_json))
    columns = ["id", "name", "faces", "confirmed", "suggested", "clusters", "born", *["hidden"] * hidden]
    empty = "No name matches." if search else "Nobody to list. See `facestore clusters` and `facestore name-cluster`."
    print_page(rows, limit, as_json, columns, empty)


@click.command(epilog=PERSON_HELP)
@pass_catalog
@person_option
@click.option("--named/--unnamed", default=None, help="Only those with a name, or only those without.")
@limit_option
@json_option
def clusters(
    catalog: facestore.Catalog, person: str | None, named: bool | None, limit: int | None, as_json: bool
) -> None:
    """List clusters of faces, largest first."""
    rows = catalog.clusters(who(catalog, person), named, page_size(limit, as_json))
    due = not rows and catalog.info().needs_regroup
    empty = "No clusters." + " The catalog has changed: run `facestore regroup`." * due
    print_page(rows, limit, as_json, ["id", "size", "cover_face_id", "person_id", "name"], empty)


@click.command(epilog=PERSON_HELP)
@pass_catalog
@person_option
@click.option("--cluster", type=ID, metavar="ID", help="Only this cluster's.")
@click.option("--image", metavar="PATH", help="Only those in this photograph.")
@status_option
@click.option("--order", type=click.Choice(["best", "uncertain", "id"]), default="best", show_default=True)
@limit_option
@click.option("--ids", is_flag=True, help="Print only the ids, to pipe into a decision.")
@json_option
def faces(
    catalog: facestore.Catalog,
    person: str | None,
    cluster: int | None,
    image: str | None,
    status: Status | None,
    order: Order,
    limit: int | None,
    ids: bool,
    as_json: bool,
) -> None:
    """List faces, with whose they are and how surely."""
    owner, size = who(catalog, person), page_size(limit, as_json or ids)
    rows = at_paths([image], lambda path: catalog.faces(owner, cluster, path, status, order, size))
    if ids and as_json:
        print_json([row.face_id for row in rows])
    elif ids:
        click.echo("".join(f"{row.face_id}\n" for row in rows), nl=False)
    else:
        columns = ["face_id", "cluster_id", "name", "status", "confidence", "runner_up", "path"]
        print_page(rows, limit, as_json, columns, "No faces.")


@click.command(epilog=PERSON_HELP)
@pass_catalog
@click.argument("face", type=ID)
@click.option("-k", "--k", "k", type=int, default=10, show_default=True, metavar="N", help="How many.")
@person_option
@status_option
@click.option("--exact", is_flag=True, help="Compare with every face instead of asking the index.")
@json_option
def neighbours(
    catalog: facestore.Catalog, face: int, k: int, person: str | None, status: Status | None, exact: bool, as_json: bool
) -> None:
    """List the faces most like one face."""
    rows = catalog.neighbours(face, k, who(catalog, person), status, exact)
    columns = ["face_id", "cosine", "probability", "cluster_id", "name", "status", "path"]
    print_page(rows, k, as_json, columns, "No faces.")


@click.command()
@pass_catalog
@click.argument("query")
@click.argument("parameters", metavar="[PARAMETER]...", nargs=-1)
@click.option("--write", is_flag=True, help="Let it change the catalog. `undo` does not cover such changes.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV: a header, then the rows.")
@json_option
def sql(
    catalog: facestore.Catalog, query: str, parameters: tuple[str, ...], write: bool, as_csv: bool, as_json: bool
) -> None:
    """Run SQL on the catalog, read-only unless --write is given.

    Each PARAMETER fills one ? in the QUERY. A QUERY of - is read from standard input. A result whose one
    column is face_id can be piped into a decision, such as `confirm CATALOG - PERSON`.
    """
    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both")
    rows = catalog.sql(sys.stdin.read() if query == "-" else query, list(map(typed, parameters)), write)
    if as_json:
        print_json([dict(zip(distinct(rows.columns), row, strict=True)) for row in rows])
    elif not rows.columns:
        (note if as_csv else say)("Done.")
    elif as_csv:
        print_csv(rows.columns, rows)
    else:
        print_grid(rows.columns, rows, decimals=6)


def typed(text: str) -> str | int | float:
    """A number if that is how a number is written, so that 5 compares with counts and 007 stays text."""
    for kind in (int, float):
        try:
            number = kind(text)
        except ValueError:
            continue
        return number if str(number) == text and abs(number) < 2**63 else text
    return text


def distinct(names: Sequence[str]) -> list[str]:
    """Make column names unique for JSON: a repeated one becomes `id:1`, as in SQLite's own subqueries."""
    return [f"{name}:{repeat}" if (repeat := names[:index].count(name)) else name for index, name in enumerate(names)]
