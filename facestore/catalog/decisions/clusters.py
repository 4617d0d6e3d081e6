"""Decisions about clusters. Clusters are derived, so each decision is stored of faces."""

from __future__ import annotations

from facestore.catalog.decisions import showing
from facestore.catalog.decisions.faces import confirm_faces
from facestore.catalog.decisions.history import Draft, deciding
from facestore.catalog.decisions.ignoring import bring_back, ignored_members
from facestore.catalog.decisions.marks import add_mark, part, unite
from facestore.catalog.decisions.representatives import eligible, representatives
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import Ids, Person, find_cluster, find_faces, find_person, name_of
from facestore.catalog.results import Decision
from facestore.common.words import counted, sample
from facestore.errors import ConflictError, InputError


def name_cluster(file: Database, cluster_id: int, person: Person, all_faces: bool) -> Decision:
    with deciding(file, "name_cluster") as draft:
        cluster, owner = find_cluster(draft.db, cluster_id)
        person_id = find_person(draft.db, person, create=True)
        if owner not in (None, person_id) and not all_faces:
            raise ConflictError(
                f"cluster {cluster} holds faces confirmed as {name_of(draft.db, owner)}: rename or merge that"
                " person, or move every face with all_faces=True (--all-faces)"
            )
        give_name(draft, cluster, person_id, all_faces)
    return draft.result


def detach(file: Database, face_ids: Ids, person: Person | None) -> Decision:
    with deciding(file, "detach") as draft:
        draft.face_ids = ids = find_faces(draft.db, face_ids)
        parts = parts_of_unnamed(draft, ids)
        for leaving, staying in parts.values():
            add_mark(draft.db, "detached", leaving, staying)
        draft.summary = f"Took {counted(len(ids), 'face')} out of cluster {sample(list(parts))}"
        if ids and person is not None:
            draft.person_id = find_person(draft.db, person, create=True)
            confirm_faces(draft, ids, draft.person_id)
            draft.summary += f", confirmed as {name_of(draft.db, draft.person_id)}"
        draft.summary += "."
    return draft.result


def mark_same(file: Database, cluster_id: int, other_cluster_id: int) -> Decision:
    with deciding(file, "mark_same") as draft:
        db = draft.db
        (one, person), (other, other_person) = find_cluster(db, cluster_id), find_cluster(db, other_cluster_id)
        if person and other_person and person != other_person:
            raise ConflictError(f"these are {name_of(db, person)} and {name_of(db, other_person)}: merge the people")
        if named := person or other_person:
            give_name(draft, other if person else one, named, all_faces=False)
        elif one != other:
            members = {cluster: _some_members(draft, cluster) for cluster in (one, other)}
            small, large = sorted(members, key=lambda cluster: (len(members[cluster]), -cluster))
            _stop_ignoring(draft, small)
            _stop_ignoring(draft, large)
            unite(draft, members[small] + members[large])
            add_mark(db, "same", members[small], members[large])
            showing.move_faces(db, members[small], large)
            draft.summary = f"Marked clusters {one} and {other} as one person."
    return draft.result


def mark_different(file: Database, cluster_id: int, other_cluster_id: int) -> Decision:
    with deciding(file, "mark_different") as draft:
        db = draft.db
        (one, person), (other, other_person) = find_cluster(db, cluster_id), find_cluster(db, other_cluster_id)
        if one == other:
            raise InputError(f"cluster {one} cannot differ from itself: split it, or detach faces from it")
        if person and person == other_person:
            raise ConflictError(f"both clusters are {name_of(db, person)}: split that person")
        draft.summary = f"Marked clusters {one} and {other} as different people."
        if not other_person and person:
            one, other, other_person = other, one, person
        sides = _some_members(draft, one), _some_members(draft, other)
        part(draft, *sides)
        add_mark(db, "different", *sides, person_id=other_person)
    return draft.result


def give_name(draft: Draft, cluster: int, person_id: int, all_faces: bool) -> None:
    """Confirm a few of a cluster's faces, or all. Marks give way to that, and the user's own rejections stand."""
    db, draft.person_id = draft.db, person_id
    if find_cluster(db, cluster)[1] == person_id and not all_faces:
        return
    _stop_ignoring(draft, cluster)
    members, name = showing.members(db, cluster), name_of(db, person_id)
    unite(draft, members, person_id)
    chosen = eligible(db, members, person_id)
    if not chosen:
        raise ConflictError(
            f"no face of cluster {cluster} can be {name}: each was rejected, is dated before the birth, or shares a"
            " photograph with a confirmed face. To overrule that, confirm the faces themselves"
        )
    chosen = chosen if all_faces else representatives(db, chosen)
    confirm_faces(draft, chosen, person_id)
    showing.show_as(db, cluster, person_id)
    draft.summary = f"Named cluster {cluster} {name}, confirming {len(chosen):,} of {counted(len(members), 'face')}."


def parts_of_unnamed(draft: Draft, ids: list[int]) -> dict[int, tuple[list[int], list[int]]]:
    """The faces that leave and that stay, for each unnamed cluster that these faces are to leave."""
    leaving, by_cluster = set(ids), showing.by_cluster(draft.db, ids, "status = 'grouped'")
    if others := sorted(leaving.difference(*by_cluster.values())):
        raise ConflictError(f"face {sample(others)} is in no unnamed cluster; to say who it is not, reject it")
    parts = {}
    for cluster, faces in by_cluster.items():
        staying = [face for face in showing.members(draft.db, cluster) if face not in leaving]
        if not staying:
            raise InputError(
                f"that would leave nothing of cluster {cluster}: keep at least one face in it, or ignore it"
            )
        part(draft, faces, staying)
        parts[cluster] = faces, staying
    return parts


def _some_members(draft: Draft, cluster: int) -> list[int]:
    if members := showing.members(draft.db, cluster):
        return members
    raise ConflictError("decisions have emptied one of the two clusters")


def _stop_ignoring(draft: Draft, cluster: int) -> None:
    if ignored := ignored_members(draft.db, cluster):
        bring_back(draft.db, ignored)
        draft.overrule("an earlier decision to ignore", ignored)
