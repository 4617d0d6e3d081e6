"""Commands that say whose faces and clusters are."""

from __future__ import annotations

import click

import facestore
from facestore.cli.arguments import FACES_HELP, ID, PERSON_HELP, faces_argument, who
from facestore.cli.output import json_option, pass_catalog, print_result


@click.command(epilog=f"{FACES_HELP} {PERSON_HELP}")
@pass_catalog
@faces_argument
@click.argument("person")
@json_option
def confirm(catalog: facestore.Catalog, face_ids: list[int], person: str, as_json: bool) -> None:
    """Say that faces are this person. A new name creates the person."""
    print_result(catalog.confirm(face_ids, who(catalog, person)), as_json)


@click.command(epilog=FACES_HELP)
@pass_catalog
@faces_argument
@json_option
def unconfirm(catalog: facestore.Catalog, face_ids: list[int], as_json: bool) -> None:
    """Withdraw the confirmations of faces."""
    print_result(catalog.unconfirm(face_ids), as_json)


@click.command(epilog=f"{FACES_HELP} {PERSON_HELP}")
@pass_catalog
@faces_argument
@click.argument("person")
@json_option
def reject(catalog: facestore.Catalog, face_ids: list[int], person: str, as_json: bool) -> None:
    """Say that faces are not this person, for good."""
    print_result(catalog.reject(face_ids, who(catalog, person)), as_json)


@click.command("name-cluster", epilog=PERSON_HELP)
@pass_catalog
@click.argument("cluster", type=ID)
@click.argument("person")
@click.option("--all-faces", is_flag=True, help="Confirm every face in it.")
@json_option
def name_cluster(catalog: facestore.Catalog, cluster: int, person: str, all_faces: bool, as_json: bool) -> None:
    """Name a cluster by confirming three faces that span it.

    The rest become suggestions. A new name creates the person.
    """
    print_result(catalog.name_cluster(cluster, who(catalog, person), all_faces), as_json)


@click.command(epilog=FACES_HELP)
@pass_catalog
@faces_argument
@json_option
def detach(catalog: facestore.Catalog, face_ids: list[int], as_json: bool) -> None:
    """Take faces out of their unnamed cluster, for good."""
    print_result(catalog.detach(face_ids), as_json)


@click.command("mark-same")
@pass_catalog
@click.argument("clusters", metavar="CLUSTER CLUSTER", nargs=2, type=ID)
@json_option
def mark_same(catalog: facestore.Catalog, clusters: tuple[int, int], as_json: bool) -> None:
    """Say that two clusters are one person."""
    print_result(catalog.mark_same(*clusters), as_json)


@click.command("mark-different")
@pass_catalog
@click.argument("clusters", metavar="CLUSTER CLUSTER", nargs=2, type=ID)
@json_option
def mark_different(catalog: facestore.Catalog, clusters: tuple[int, int], as_json: bool) -> None:
    """Say that two clusters are different people."""
    print_result(catalog.mark_different(*clusters), as_json)


@click.command(epilog=FACES_HELP)
@pass_catalog
@faces_argument
@json_option
def ignore(catalog: facestore.Catalog, face_ids: list[int], as_json: bool) -> None:
    """Keep strangers, posters and non-faces out of every group."""
    print_result(catalog.ignore(face_ids), as_json)


@click.command("ignore-cluster")
@pass_catalog
@click.argument("cluster", type=ID)
@json_option
def ignore_cluster(catalog: facestore.Catalog, cluster: int, as_json: bool) -> None:
    """Ignore a cluster's unconfirmed faces.

    If the cluster is unnamed, later photographs of that person are ignored too.
    """
    print_result(catalog.ignore_cluster(cluster), as_json)


@click.command(epilog=FACES_HELP)
@pass_catalog
@faces_argument
@json_option
def unignore(catalog: facestore.Catalog, face_ids: list[int], as_json: bool) -> None:
    """Let ignored faces be grouped again."""
    print_result(catalog.unignore(face_ids), as_json)


@click.command("unignore-cluster")
@pass_catalog
@click.argument("cluster", type=ID)
@json_option
def unignore_cluster(catalog: facestore.Catalog, cluster: int, as_json: bool) -> None:
    """Bring back an ignored cluster.

    `faces --status ignored` shows its id.
    """
    print_result(catalog.unignore_cluster(cluster), as_json)
