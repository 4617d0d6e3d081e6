"""Commands that take apart a person or a cluster that holds two people."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import facestore
from facestore.cli.arguments import FACES_HELP, ID, PERSON_HELP, faces_argument, min_probability_option, who
from facestore.cli.output import (
    json_option,
    note,
    pass_catalog,
    print_json,
    print_result,
    print_table,
    progress_bar,
    say,
)
from facestore.common.words import counted
from facestore.errors import InputError

EXAMPLES = 3
MOST_GROUPS = 12


@click.command(epilog=PERSON_HELP)
@pass_catalog
@click.argument("person", required=False)
@click.option("--cluster", type=ID, metavar="ID", help="Split this cluster instead of a person.")
@min_probability_option
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw a dendrogram: .png, .svg or .pdf.")
@click.option("--apply", "receiver", metavar="PERSON", help="Give one group to this person, who may be new.")
@click.option("--group", type=ID, metavar="N", help="The group that --apply gives, if not the one marked 'moves'.")
@json_option
def split(
    catalog: facestore.Catalog,
    person: str | None,
    cluster: int | None,
    min_probability: float | None,
    plot: Path | None,
    receiver: str | None,
    group: int | None,
    as_json: bool,
) -> None:
    """Propose how to take two fused people apart.

    It writes nothing unless --apply is given. Someone whose faces hold together gets no proposal.
    """
    if (person is None) == (cluster is None):
        raise click.UsageError("give either a PERSON or --cluster")
    if group and receiver is None:
        raise click.UsageError("--group needs --apply")
    if plot:
        from facestore.cli import dendrogram

        dendrogram.check_path(plot)
    source, target = who(catalog, person), who(catalog, receiver)
    subject = f"Cluster {cluster}" if source is None else "{0.name} (person {0.id})".format(catalog.person(source))
    faces = catalog.faces(source, cluster)
    with progress_bar() as progress:
        proposal = catalog.split(source, cluster, min_probability, progress)
        groups = proposal.groups if proposal else []
        if plot:
            dendrogram.save(dendrogram.dendrogram(*catalog.hierarchy(source, cluster, progress), groups, subject), plot)
    parts = described(groups, faces)
    if target is not None:
        part = chosen(parts, group, subject)
        print_result(catalog.apply_split(part[0].person_id, [face.face_id for face in part], target), as_json)
    elif as_json:
        print_json(proposal)
    elif proposal:
        print_proposal(f"{subject} comes apart at probability {proposal.min_probability:g}:", parts)
    else:
        say(f"{subject} holds together: there is no split to propose.")
    if plot:
        note(f"Drew {plot}")


def described(groups: list[list[int]], faces: list[Any]) -> list[list[Any]]:
    """Each group's rows, in the order of `faces`: surest first."""
    number = {face: index for index, group in enumerate(groups) for face in group}
    parts: list[list[Any]] = [[] for _ in groups]
    for face in faces:
        if face.face_id in number:
            parts[number[face.face_id]].append(face)
    return parts


def confirmed(part: list[Any]) -> int:
    return sum(face.status == "confirmed" for face in part)


def moving(parts: list[list[Any]]) -> list[Any]:
    """Choose the group to move: the largest but for the one with most confirmations, which keeps the name."""
    return parts[1] if max(parts, key=confirmed) is parts[0] else parts[0]


def chosen(parts: list[list[Any]], group: int | None, subject: str) -> list[Any]:
    if not parts:
        raise InputError(f"{subject} holds together, so there is no split to apply")
    if group and group > len(parts):
        raise InputError(f"there is no group {group}: the split has {len(parts)}")
    return parts[group - 1] if group else moving(parts)


def print_proposal(heading: str, parts: list[list[Any]]) -> None:
    say(heading)
    leaving = moving(parts)
    print_table(
        [
            {
                "group": number,
                "faces": len(part),
                "confirmed": confirmed(part),
                "on --apply": "moves" if part is leaving else "stays",
                "surest faces": [face.face_id for face in part[:EXAMPLES]],
                "first of them in": part[0].path,
            }
            for number, part in enumerate(parts[:MOST_GROUPS], 1)
        ]
    )
    if rest := parts[MOST_GROUPS:]:
        faces = counted(sum(map(len, rest)), "face")
        say(f"... and {counted(len(rest), 'more group')} with {faces}; --json lists them.")
    note("Nothing was written. To give a group to someone else, add --apply NAME.")


@click.command("apply-split", epilog=f"{FACES_HELP} {PERSON_HELP}")
@pass_catalog
@click.argument("person")
@faces_argument
@click.argument("receiver", metavar="TO_PERSON")
@json_option
def apply_split(catalog: facestore.Catalog, person: str, face_ids: list[int], receiver: str, as_json: bool) -> None:
    """Give some of a person's faces to someone else."""
    print_result(catalog.apply_split(who(catalog, person), face_ids, who(catalog, receiver)), as_json)
