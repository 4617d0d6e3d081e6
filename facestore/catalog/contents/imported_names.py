"""Names that come with an import. They become confirmations, but never override what was decided in the catalog."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TypeAlias

import apsw

from facestore.catalog.lookup import GIVEN, column, given, insert_person
from facestore.catalog.results import Conflict
from facestore.catalog.rows import insert_rows
from facestore.common.words import fold, sample

Names: TypeAlias = dict[tuple[str, str | None], list[int]]
"""Face ids by name and person's key, which tells apart the people of one import who share a name."""


class Decided:
    """What the catalog already says about some faces, and what its people are and were called."""

    def __init__(self, db: apsw.Connection, face_ids: list[int]) -> None:
        among, ids = f"WHERE face_id IN {GIVEN}", given(face_ids)
        self.confirmed: dict[int, int] = dict(db.execute(f"SELECT face_id, person_id FROM confirmations {among}", ids))
        self.rejected = set(db.execute(f"SELECT face_id, person_id FROM rejections {among}", ids))
        self.ignored = set(column(db, "SELECT face_id FROM ignored_faces"))
        self.unconfirmed = set(column(db, "SELECT face_id FROM unconfirmed_faces"))
        self.names: dict[int, str] = dict(db.execute("SELECT id, name FROM people"))
        self.called: dict[str, set[int]] = defaultdict(set)
        self.once_called: dict[str, set[int]] = defaultdict(set)
        for person, name in self.names.items():
            self.called[fold(name)].add(person)
        for person, name in db.execute("SELECT person_id, name FROM former_names"):
            self.once_called[fold(name)].add(person)

    def meant(self, name: str, faces: list[tuple[int, str]], has_namesakes: bool) -> list[int]:
        """Whom a folded name may mean on these faces. None of the catalog's people, if it is a new person."""
        bearers = self.called[name] | self.once_called[name]
        shown = bearers & {self.confirmed.get(face_id) for face_id, _ in faces}
        return sorted(shown if shown or has_namesakes else self.called[name] or bearers)

    def objection(self, face_id: int, people: list[int]) -> str | None:
        if face_id in self.confirmed:
            return f"it is confirmed as {self.names[self.confirmed[face_id]]}"
        if face_id in self.ignored:
            return "it is ignored"
        if len(people) == 1 and (face_id, people[0]) in self.rejected:
            return f"it was rejected as {self.names[people[0]]}"
        if face_id in self.unconfirmed:
            return "its confirmation was withdrawn"
        return f"the name could mean any of the people with ids {sample(people)}" if len(people) > 1 else None


def apply_names(db: apsw.Connection, named: Names) -> tuple[int, list[Conflict]]:
    """Confirm what can be confirmed. Gives how many that were, and the rest with the reason."""
    if not named:
        return 0, []
    decided = Decided(db, [face_id for face_ids in named.values() for face_id in face_ids])
    groups: dict[tuple[str, str | None], list[tuple[int, str]]] = defaultdict(list)
    for (spelling, key), face_ids in named.items():
        groups[fold(spelling), key] += [(face_id, spelling) for face_id in face_ids]
    keys_per_name = Counter(name for name, key in groups if key is not None)
    rows, conflicts = [], []
    for (name, key), faces in groups.items():
        people = decided.meant(name, faces, has_namesakes=key is not None and keys_per_name[name] > 1)
        for face_id, spelling in faces:
            if decided.confirmed.get(face_id) in decided.called[name]:
                continue
            if reason := decided.objection(face_id, people):
                conflicts.append(Conflict(face_id, spelling, reason))
                continue
            if not people:
                people = [insert_person(db, spelling)]
                if keys_per_name[name] <= 1:
                    decided.called[name].add(people[0])
            rows.append((face_id, people[0]))
    insert_rows(db, "confirmations", ["face_id", "person_id"], sorted(rows))
    return len(rows), sorted(conflicts, key=lambda conflict: conflict.face_id)
