"""Commands that change people."""

from __future__ import annotations

import click

import facestore
from facestore.cli.arguments import ID, PERSON_HELP, new_name, who
from facestore.cli.output import json_option, pass_catalog, print_result


@click.command("add-person")
@pass_catalog
@click.argument("name")
@json_option
def add_person(catalog: facestore.Catalog, name: str, as_json: bool) -> None:
    """Create a person, even if another has this name."""
    print_result(catalog.add_person(new_name(name)), as_json)


@click.command(epilog=PERSON_HELP)
@pass_catalog
@click.argument("person")
@click.argument("name")
@json_option
def rename(catalog: facestore.Catalog, person: str, name: str, as_json: bool) -> None:
    """Change a person's name."""
    print_result(catalog.rename(who(catalog, person), new_name(name)), as_json)


@click.command(epilog=PERSON_HELP)
@pass_catalog
@click.argument("person")
@click.argument("into", metavar="INTO_PERSON")
@json_option
def merge(catalog: facestore.Catalog, person: str, into: str, as_json: bool) -> None:
    """Make two people one. The second keeps their name."""
    print_result(catalog.merge(who(catalog, person), who(catalog, into)), as_json)


@click.command(epilog=PERSON_HELP)
@pass_catalog
@click.argument("person")
@click.option("--show", is_flag=True, help="Stop hiding them.")
@json_option
def hide(catalog: facestore.Catalog, person: str, show: bool, as_json: bool) -> None:
    """Leave a person out of listings. Their faces stay theirs."""
    print_result(catalog.hide(who(catalog, person), not show), as_json)


@click.command("set-birth-date", epilog=PERSON_HELP)
@pass_catalog
@click.argument("person")
@click.argument("date")
@json_option
def set_birth_date(catalog: facestore.Catalog, person: str, date: str, as_json: bool) -> None:
    """Keep a person out of photographs from before their birth.

    DATE is like 1950-03-21, or `none` to clear it.
    """
    print_result(catalog.set_birth_date(who(catalog, person), None if date.lower() == "none" else date), as_json)


@click.command("set-cover", epilog=PERSON_HELP)
@pass_catalog
@click.argument("person")
@click.argument("face", type=ID, required=False)
@json_option
def set_cover(catalog: facestore.Catalog, person: str, face: int | None, as_json: bool) -> None:
    """Choose the face that stands for a person.

    It is confirmed as them. With no FACE, facestore chooses again.
    """
    print_result(catalog.set_cover(who(catalog, person), face), as_json)


@click.command("delete-person", epilog=PERSON_HELP)
@pass_catalog
@click.argument("person")
@json_option
def delete_person(catalog: facestore.Catalog, person: str, as_json: bool) -> None:
    """Delete a person and keep their faces, unnamed. It can be undone."""
    print_result(catalog.delete_person(who(catalog, person)), as_json)
