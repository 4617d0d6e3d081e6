"""The command that serves the review page."""

from __future__ import annotations

import click

import facestore
from facestore.cli.output import note, pass_catalog, say


@click.command()
@pass_catalog
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: any free one]")
def review(catalog: facestore.Catalog, port: int) -> None:
    """Name people and check suggestions in a browser.

    It prints a link that works on this computer alone, and serves the page until Ctrl-C. Decisions are saved at once.
    """
    from facestore.review import serve

    def announce(link: str) -> None:
        note("Open this link, and press Ctrl-C here when you are done:")
        say(link)

    serve(catalog, port, announce)
