"""Commands that list decisions and take them back."""

from __future__ import annotations

import click

import facestore
from facestore.cli.arguments import ID, limit_option, page_size
from facestore.cli.output import json_option, pass_catalog, print_page, print_result


@click.command()
@pass_catalog
@limit_option
@json_option
def history(catalog: facestore.Catalog, limit: int | None, as_json: bool) -> None:
    """List the decisions that can be undone, newest first."""
    print_page(catalog.history(page_size(limit, as_json)), limit, as_json, ["id", "made", "summary"], "No decisions.")


@click.command()
@pass_catalog
@click.option("--discard", is_flag=True, help="Leave it standing and drop it from the history, to reach earlier ones.")
@click.option("--id", "history_id", type=ID, metavar="ID", help="Refuse unless this entry is still the latest.")
@json_option
def undo(catalog: facestore.Catalog, discard: bool, history_id: int | None, as_json: bool) -> None:
    """Take back the latest decision.

    It refuses, changing nothing, if another program has changed the same rows since.
    """
    print_result(catalog.undo(discard, history_id), as_json)
