"""Giving some of a person's faces, or of an unnamed cluster's, to someone else.

The user says who the moved faces are. That they are not the faces left behind is inferred, and stored as such.
"""

from __future__ import annotations

from facestore.catalog.decisions import showing
from facestore.catalog.decisions.clusters import give_name, parts_of_unnamed
from facestore.catalog.decisions.faces import confirm_faces
from facestore.catalog.decisions.history import Draft, deciding
from facestore.catalog.decisions.marks import add_mark, marks_of, part, unite
from facestore.catalog.decisions.merging import give_back
from facestore.catalog.decisions.representatives import eligible, representatives
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import Ids, Person, find_faces, find_person, name_of
from facestore.catalog.results import Decision
from facestore.common.words import counted, sample
from facestore.errors import ConflictError, InputError


def apply_split(file: Database, person: Person | None, face_ids: Ids, name: Person) -> Decision:
    with deciding(file, "apply_split") as draft:
        ids = find_faces(draft.db, face_ids)
        parties = _split_unnamed(draft, ids, name) if person is None else _split_person(draft, person, ids, name)
        draft.summary = f"Split {counted(len(ids), 'face')} from {parties}."
    return draft.result


def _split_unnamed(draft: Draft, ids: list[int], name: Person) -> str:
    if not ids:
        raise InputError("a split needs at least one face to move")
    db, parts = draft.db, parts_of_unnamed(draft, ids)
    target, cluster = find_person(db, name, create=True), showing.move_faces(db, ids, None)
    give_name(draft, cluster, target, all_faces=False)
    for leaving, staying in parts.values():
        add_mark(db, "different", staying, leaving, person_id=target, inferred=True)
    return f"cluster {sample(list(parts))} as {name_of(db, target)}"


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
    moving, confirmed = set(ids), {face for face in status if status[face] == "confirmed"}
    part(draft, moving, status.keys() - moving)
    parts, left_behind = _cut_clusters(draft, moving, confirmed, source)
    _hand_over_marks(draft, moving, source, target)
    unite(draft, moving, target)
    chosen = moving & confirmed
    for faces in parts.values():
        if confirmed.isdisjoint(faces):
            chosen.update(representatives(db, eligible(db, faces, target)))
    if not chosen:
        raise ConflictError(f"earlier decisions rule out every one of these faces as {name_of(db, target)}")
    confirm_faces(draft, sorted(chosen), target)
    for cluster in parts:
        showing.show_as(db, cluster, target)
    add_mark(db, "different", moving, left_behind, person_id=source, inferred=True)
    give_back(draft, moving, confirmed, source, target)
    return f"{name_of(db, source)} as {name_of(db, target)}"


def _cut_clusters(
    draft: Draft, moving: set[int], confirmed: set[int], source: int
) -> tuple[dict[int, list[int]], list[int]]:
    """Put the moving faces in clusters of their own. Gives those, and the faces left in the clusters that were cut."""
    db, parts, left_behind = draft.db, {}, []
    before = showing.by_cluster(db, moving, "status <> 'withheld'")
    shown = {cluster: showing.members(db, cluster) for cluster in before}  # now, since a move may free withheld faces
    for cluster, faces in before.items():
        staying = [face for face in shown[cluster] if face not in moving]
        if staying and confirmed.isdisjoint(staying):
            confirm_faces(draft, representatives(db, staying), source)
        parts[showing.move_faces(db, faces, None) if staying else cluster] = faces
        left_behind += staying
    return parts, left_behind


def _hand_over_marks(draft: Draft, moving: set[int], source: int, target: int) -> None:
    """A mark against faces of the first person is against the second, if most of those faces move."""
    for mark in marks_of(draft.db, moving, f"person_id = {source}"):
        if 2 * len(mark.other & moving) > len(mark.other):
            draft.db.execute("UPDATE marks SET person_id = ? WHERE id = ?", [target, mark.id])
