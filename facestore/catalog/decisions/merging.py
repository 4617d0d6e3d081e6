"""Making two people one, and keeping what each brought so that a split can give it back."""

from __future__ import annotations

from typing import NamedTuple

import apsw

from facestore.catalog.decisions import showing
from facestore.catalog.decisions.history import Draft, deciding
from facestore.catalog.decisions.marks import unite
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Person, column, find_person, given, name_of
from facestore.catalog.results import Decision
from facestore.common.words import counted, fold, sample
from facestore.errors import ConflictError

_CONTRADICTED = """
    SELECT face_id FROM rejections JOIN confirmations USING (face_id)
    WHERE rejections.person_id IN (:source, :target) AND confirmations.person_id IN (:source, :target)"""
_MARKED = "SELECT DISTINCT face_id FROM mark_places WHERE person_id IN (:source, :target)"
_AFFIRM = "INSERT INTO affirmations (face_id, person_id) VALUES (?, ?)"
_NEW_MERGE = """
    INSERT INTO merges (person_id, born, gave_born)
    SELECT :target, born, born IS NOT NULL AND (SELECT born FROM people WHERE id = :target) IS NULL
    FROM people WHERE id = :source"""
# What the person had from earlier merges is already kept with those.
_BROUGHT = """
    INSERT INTO merged_faces (merge_id, face_id, fact)
    SELECT :merge, face_id, fact FROM (
        SELECT face_id, 'confirmed' AS fact FROM confirmations WHERE person_id = :source
        UNION ALL
        SELECT face_id, iif(face_id IN (SELECT face_id FROM rejections WHERE person_id = :target),
                            'rejected by both', 'rejected')
        FROM rejections WHERE person_id = :source)
    WHERE face_id NOT IN (SELECT face_id FROM merges CROSS JOIN merged_faces ON merge_id = merges.id
                          WHERE merges.person_id = :source AND fact <> 'rejected by both')"""
_MERGE = """
    INSERT INTO rejections (face_id, person_id)
        SELECT face_id, :target FROM rejections WHERE person_id = :source ON CONFLICT DO NOTHING;
    INSERT INTO former_names (person_id, name) SELECT :target, name FROM former_names WHERE person_id = :source
        UNION SELECT :target, name FROM people WHERE id = :source ON CONFLICT DO NOTHING;
    UPDATE people SET born = (SELECT born FROM people WHERE id = :source) WHERE id = :target AND born IS NULL;
    UPDATE people SET cover_face_id = (SELECT cover_face_id FROM people WHERE id = :source)
        WHERE id = :target AND cover_face_id IS NULL;
    UPDATE merges SET person_id = :target WHERE person_id = :source;
    UPDATE marks SET person_id = :target WHERE person_id = :source;
    UPDATE xmp_names SET person_id = :target, how = 'read' WHERE person_id = :source AND how IN ('read', 'written');
    UPDATE confirmations SET person_id = :target WHERE person_id = :source;
    DELETE FROM people WHERE id = :source"""


class Party(NamedTuple):
    """One of the people whom merges made one, with what is theirs."""

    merge_id: int | None  # None for the person whom the others were merged into
    confirmed: set[int]
    rejected: set[int]
    born: str | None


def merge(file: Database, person: Person, into: Person) -> Decision:
    with deciding(file, "merge") as draft:
        db = draft.db
        source, target = find_person(db, person), find_person(db, into)
        draft.from_person_id, draft.person_id, both = source, target, {"source": source, "target": target}
        if source != target:
            if faces := column(db, _CONTRADICTED, both):
                raise ConflictError(
                    f"face {sample(faces)} is confirmed as one of {name_of(db, source)} and {name_of(db, target)}"
                    " and rejected as the other: confirm or reject it as the other too, then merge"
                )
            draft.summary = f"Merged {name_of(db, source)} into {name_of(db, target)}."
            clusters = column(db, "SELECT id FROM clusters WHERE person_id = ?", [source])
            affirmed = column(db, "SELECT face_id FROM affirmations WHERE person_id = ?", [source])
            unite(draft, column(db, _MARKED, both), source, target)
            db.execute(_NEW_MERGE, both)
            db.execute(f"{_BROUGHT}; {_MERGE}", both | {"merge": db.last_insert_rowid()})
            db.executemany(_AFFIRM, [(face, target) for face in affirmed])
            for cluster in clusters:
                showing.show_as(db, cluster, target)
    return draft.result


def give_back(draft: Draft, moving: set[int], confirmed: set[int], source: int, target: int) -> None:
    """If a split parts people who were merged, let each have their own rejections and birth date again.

    `confirmed` are the faces that were confirmed as `source`. Someone leaves if most of their confirmed faces move.
    """
    db, parties = draft.db, _parties(draft.db, source, confirmed)
    leaving = [party for party in parties if 2 * len(party.confirmed & moving) > len(party.confirmed)]
    staying = [party for party in parties if party not in leaving]
    if not leaving or not staying:
        return
    theirs, kept = (set().union(*(party.rejected for party in side)) for side in (leaving, staying))
    db.execute(
        f"""INSERT INTO rejections (face_id, person_id) SELECT value, :target FROM {GIVEN}
            WHERE value NOT IN (SELECT face_id FROM confirmations WHERE person_id = :target) ON CONFLICT DO NOTHING""",
        given(theirs, target=target),
    )
    query = f"DELETE FROM rejections WHERE face_id IN {GIVEN} AND +person_id = :source"
    db.execute(query, given(theirs - kept, source=source))
    born, own = (next((party.born for party in side if party.born), None) for side in (leaving, staying))
    db.execute("UPDATE people SET born = coalesce(born, ?) WHERE id = ?", [born, target])
    query = f"UPDATE people SET born = :own WHERE id = :source AND born IN {GIVEN}"
    db.execute(query, given((party.born for party in leaving), own=own, source=source))
    db.execute(f"DELETE FROM merges WHERE id IN {GIVEN}", given(party.merge_id for party in leaving))
    name = name_of(db, target)
    for former in column(db, "SELECT name FROM former_names WHERE person_id = ?", [source]):
        if fold(former) == fold(name):
            db.execute("DELETE FROM former_names WHERE person_id = ? AND name = ?", [source, former])
    if returned := [counted(len(theirs), "rejection")] * bool(theirs) + ["the birth date"] * bool(born):
        draft.notices.append(f"That parts people who were merged, and {name} takes {' and '.join(returned)} along.")


def _parties(db: apsw.Connection, person_id: int, confirmed: set[int]) -> list[Party]:
    """The person as they were before any merge, then each who was merged into them."""
    rejected = set(column(db, "SELECT face_id FROM rejections WHERE person_id = ?", [person_id]))
    own_born = db.execute("SELECT born FROM people WHERE id = ?", [person_id]).get
    own_confirmed, own_rejected, merged = set(confirmed), set(rejected), []
    merges = db.execute("SELECT id, born, gave_born FROM merges WHERE person_id = ? ORDER BY id", [person_id])
    for merge_id, born, gave_born in list(merges):
        facts = dict(db.execute("SELECT face_id, fact FROM merged_faces WHERE merge_id = ?", [merge_id]))
        theirs = {face for face, fact in facts.items() if fact == "confirmed"}
        merged.append(Party(merge_id, theirs & confirmed, (facts.keys() - theirs) & rejected, born))
        own_confirmed -= theirs
        own_rejected -= {face for face, fact in facts.items() if fact == "rejected"}
        if gave_born and born == own_born:
            own_born = None
    return [Party(None, own_confirmed, own_rejected, own_born), *merged]
