"""Decisions about clusters. Clusters are derived, so each is stored against a few of their surest faces."""

from __future__ import annotations

from collections import defaultdict
from itertools import cycle, islice

import apsw

from facestore.catalog.decisions.faces import confirm_faces, ignore_faces, reject_faces, withdraw_splits
from facestore.catalog.decisions.history import Draft, deciding, move_faces
from facestore.catalog.decisions.pairs import drop_pairs, insert_pairs, withdraw_differences
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Ids, Person, column, find_cluster, find_faces, find_person, given, name_of
from facestore.catalog.results import Decision
from facestore.common.words import counted, sample
from facestore.errors import ConflictError, InputError

REPRESENTATIVES = 3
"""How many faces stand for a cluster: few enough to check at a glance, and deleting one photograph loses nothing."""


def name_cluster(file: Database, cluster_id: int, person: Person, all_faces: bool) -> Decision:
    with deciding(file, "name_cluster") as draft:
        cluster, owner = find_cluster(draft.db, cluster_id)
        person_id = find_person(draft.db, person, create=True)
        if owner not in (None, person_id) and not all_faces:
            raise ConflictError(
                f"cluster {cluster} holds faces confirmed as {name_of(draft.db, owner)}: rename or merge that"
                " person, or move every face with all_faces=True (--all-faces)"
            )
        _name(draft, cluster, person_id, all_faces)
    return draft.result


def ignore_cluster(file: Database, cluster_id: int) -> Decision:
    with deciding(file, "ignore_cluster") as draft:
        cluster, _ = find_cluster(draft.db, cluster_id)
        query = "SELECT face_id FROM suggestions WHERE cluster_id = ? AND status IN ('grouped', 'suggested')"
        ids = column(draft.db, query, [cluster])
        ignore_faces(draft.db, ids)
        draft.summary = f"Ignored {counted(len(ids), 'face')} of cluster {cluster}."
    return draft.result


def detach(file: Database, face_ids: Ids, person: Person | None) -> Decision:
    with deciding(file, "detach") as draft:
        ids = find_faces(draft.db, face_ids)
        clusters = _detach(draft.db, ids)
        draft.summary = f"Took {counted(len(ids), 'face')} out of cluster {sample(clusters)}"
        if ids and person is not None:
            draft.person_id = find_person(draft.db, person, create=True)
            _reject_rest(draft.db, clusters, draft.person_id)
            confirm_faces(draft.db, ids, draft.person_id)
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
            _name(draft, other if person else one, named, all_faces=False)
        elif one != other:
            members = {cluster: _members(db, cluster) for cluster in (one, other)}
            small, large = sorted(members, key=lambda cluster: (len(members[cluster]), -cluster))
            _pair(db, members[small], members[large], "same")
            move_faces(db, members[small], large)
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
        _pair(db, _members(db, one), _members(db, other), "different")
        draft.summary = f"Marked clusters {one} and {other} as different people."
    return draft.result


def apply_split(file: Database, person: Person | None, face_ids: Ids, name: Person) -> Decision:
    with deciding(file, "apply_split") as draft:
        ids = find_faces(draft.db, face_ids)
        parties = _split_unnamed(draft, ids, name) if person is None else _split_person(draft, person, ids, name)
        draft.summary = f"Split {counted(len(ids), 'face')} from {parties}."
    return draft.result


def _split_person(draft: Draft, person: Person, ids: list[int], name: Person) -> str:
    db, source = draft.db, find_person(draft.db, person)
    status = dict(db.execute("SELECT face_id, status FROM face_identities WHERE person_id = ?", [source]))
    if strangers := [face for face in ids if face not in status]:
        raise ConflictError(f"face {sample(strangers)} does not belong to {name_of(db, source)}")
    if not 0 < len(ids) < len(status):
        raise InputError("a split moves some of a person's faces and leaves some; to move all, rename or merge")
    target = find_person(db, name, create=True)
    draft.from_person_id, draft.person_id = source, target
    if target == source:
        raise InputError(f"the faces already belong to {name_of(db, source)}: name someone else")
    _split(db, ids, {face for face in status if status[face] == "confirmed"}, source, target)
    return f"{name_of(db, source)} as {name_of(db, target)}"


def _split_unnamed(draft: Draft, ids: list[int], name: Person) -> str:
    if not ids:
        raise InputError("a split needs at least one face to move")
    db, clusters = draft.db, _detach(draft.db, ids)
    target = find_person(db, name, create=True)
    _reject_rest(db, clusters, target)
    _name(draft, move_faces(db, ids, None), target, all_faces=False)
    return f"cluster {sample(clusters)} as {name_of(db, target)}"


def _members(db: apsw.Connection, cluster: int) -> list[int]:
    """The faces shown in a cluster: the confirmed first, then from the surest down."""
    query = """SELECT face_id FROM suggestions WHERE cluster_id = ? AND status <> 'withheld'
               ORDER BY status <> 'confirmed', confidence DESC, face_id"""
    return column(db, query, [cluster])


def _by_cluster(db: apsw.Connection, ids: list[int], condition: str) -> dict[int, list[int]]:
    clusters = defaultdict(list)
    query = f"SELECT cluster_id, face_id FROM suggestions WHERE face_id IN {GIVEN} AND {condition}"
    for cluster, face in db.execute(f"{query} ORDER BY confidence DESC, face_id", given(ids)):
        clusters[cluster].append(face)
    return clusters


def _eligible(db: apsw.Connection, ids: list[int], person_id: int, at_most: int | None = REPRESENTATIVES) -> list[int]:
    """The first of these faces that nothing rules out as this person."""
    query = "SELECT 1 FROM ruled_out WHERE face_id = ? AND person_id = ?"
    return list(islice((face for face in ids if not db.execute(query, [face, person_id]).get), at_most))


def _name(draft: Draft, cluster: int, person_id: int, all_faces: bool) -> None:
    db, draft.person_id = draft.db, person_id
    if find_cluster(db, cluster)[1] == person_id and not all_faces:
        return
    members, name = _members(db, cluster), name_of(db, person_id)
    withdraw_differences(db, members, person_id)
    withdraw_splits(db, person_id, None, members)
    chosen = _eligible(db, members, person_id, None if all_faces else REPRESENTATIVES)
    if not chosen:
        raise ConflictError(
            f"no face of cluster {cluster} can be {name}: each was rejected, is dated before the birth, or shares a"
            " photograph with a confirmed face. To overrule that, confirm the faces themselves"
        )
    confirm_faces(db, chosen, person_id)
    draft.summary = f"Named cluster {cluster} {name}, confirming {len(chosen):,} of {counted(len(members), 'face')}."


def _pair(db: apsw.Connection, ids: list[int], other_ids: list[int], verdict: str) -> None:
    """Give a verdict on two clusters' representatives, in place of the opposite one."""
    if not ids or not other_ids:
        raise ConflictError("decisions have emptied one of the two clusters")
    drop_pairs(db, ids, other_ids, "verdict <> 'same'" if verdict == "same" else "verdict = 'same'")
    pairs = zip(cycle(ids[:REPRESENTATIVES]), cycle(other_ids[:REPRESENTATIVES]))
    insert_pairs(db, list(islice(pairs, REPRESENTATIVES)), verdict)


def _detach(db: apsw.Connection, ids: list[int]) -> list[int]:
    """Gives the clusters that the faces leave."""
    leaving, by_cluster = set(ids), _by_cluster(db, ids, "status = 'grouped'")
    if others := sorted(leaving.difference(*by_cluster.values())):
        raise ConflictError(f"face {sample(others)} is in no unnamed cluster; to say who it is not, reject it")
    for cluster, faces in by_cluster.items():
        staying = [face for face in _members(db, cluster) if face not in leaving]
        if not staying:
            raise InputError(
                f"that would leave nothing of cluster {cluster}: keep at least one face in it, or ignore it"
            )
        drop_pairs(db, faces, staying, "verdict = 'same'")
        insert_pairs(db, [(face, other) for face in faces for other in staying[:REPRESENTATIVES]], "detached")
    return list(by_cluster)


def _reject_rest(db: apsw.Connection, clusters: list[int], person_id: int) -> None:
    """Or the next regroup would find that the rest look like the faces that left, and name them too."""
    reject_faces(db, [face for cluster in clusters for face in _members(db, cluster)], person_id)


def _split(db: apsw.Connection, ids: list[int], confirmed: set[int], source: int, target: int) -> None:
    withdraw_splits(db, source, target, ids)
    moving = set(ids)
    parts = _by_cluster(db, ids, "status <> 'withheld'")
    shown = {cluster: _members(db, cluster) for cluster in parts}  # now, since a move may free withheld faces
    for cluster, faces in parts.items():
        staying = [face for face in shown[cluster] if face not in moving]
        if staying:
            if confirmed.isdisjoint(staying):
                confirm_faces(db, staying[:REPRESENTATIVES], source)
            drop_pairs(db, faces, staying, "verdict = 'same'")
            move_faces(db, faces, None)
    chosen = moving & confirmed
    rejected = set(column(db, "SELECT face_id FROM rejections WHERE person_id = ?", [target]))
    if barred := sorted(chosen & rejected):
        raise ConflictError(f"face {sample(barred)} was rejected as {name_of(db, target)}: confirm it to overrule that")
    for faces in parts.values():
        chosen.update(_eligible(db, faces, target) if confirmed.isdisjoint(faces) else ())
    if not chosen:
        raise ConflictError(f"earlier decisions rule out every one of these faces as {name_of(db, target)}")
    confirm_faces(db, sorted(chosen), target)
    reject_faces(db, sorted(moving - chosen), source)
