"""Random sequences of imports, decisions, regroups and undos, held against a simple model."""

import copy
import sqlite3
import tempfile
import warnings
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
from decision_model import Model
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from sharing import outside
from stored import user_rows

import facestore
from facestore import ConflictError, InputError
from facestore.catalog.file.definitions import DERIVED_TABLES
from facestore.catalog.suggestions.library import read_library
from facestore.engine.people.decisions import ruled_out

NAMES = ["Grandma", "Uncle", "Cousin", "Neighbour"]
FACES, PHOTOS = 44, 26
_random = np.random.default_rng(5)
_centres = _random.standard_normal((5, 32))
_centres[1] += 1.3 * _centres[0]  # two of the five look alike
VECTORS = _centres[np.arange(FACES) % 5] + 0.45 * _random.standard_normal((FACES, 32))
PHOTO = _random.integers(0, PHOTOS, FACES).tolist()

picks = st.integers(0, 10_000)
some = st.lists(picks, min_size=1, max_size=3)
names = st.sampled_from(NAMES)


class LivingLibrary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.catalog = facestore.open(Path(self.folder.name) / "library.db", create=True)
        self.catalog.calibrate(pin=facestore.Calibration(16.2, -7.0, 0.0))
        self.model, self.stack = Model(), []
        self.rows, self.forgotten, self.root = {}, set(), "/photos"
        self.bring(range(34))
        self.catalog.regroup()
        self.baseline = user_rows(self.catalog)

    def teardown(self):
        try:
            assert self.catalog.check().problems == ()
            while self.stack:
                self.undo()
            assert Model.read(self.catalog) == self.model
            if self.baseline:
                assert user_rows(self.catalog) == self.baseline
        finally:
            self.catalog.close()
            self.folder.cleanup()

    def bring(self, rows, shift=0.0, name=None):
        rows = list(rows)
        with warnings.catch_warnings(action="ignore"):
            ids = self.catalog.add_faces(
                VECTORS[rows] + shift,
                [f"{self.root}/{PHOTO[row]}.jpg" for row in rows],
                boxes=[(row % 8 / 8 + shift, row // 8 / 8, 0.1, 0.1) for row in rows],
                taken=[f"{1990 + PHOTO[row]}-06-01" if PHOTO[row] % 3 else None for row in rows],
                names=[name] * len(rows),
            )
        for row, face in zip(rows, ids, strict=True):
            assert (face is None) == (row in self.forgotten)
            if face is not None:
                assert self.rows.setdefault(row, face) == face
        return ids

    def faces(self, chosen):
        ids = sorted(self.rows.values())
        return list({ids[pick % len(ids)] for pick in chosen})

    def person(self, pick):
        return sorted(self.model.people)[pick % len(self.model.people)]

    def cluster(self, pick):
        clusters = self.catalog.sql("SELECT cluster_id FROM cluster_summaries")
        return clusters[pick % len(clusters)].cluster_id

    def named(self, name):
        """A new name, or the id of the first person who has it."""
        return next((person for person, row in self.model.people.items() if row[0] == name), name)

    def decide(self, action, *arguments, expect=None, may_refuse=False):
        """Make a decision. `expect` changes the model; whatever it leaves alone must have stayed as it was."""
        before, rows = copy.deepcopy(self.model), user_rows(self.catalog)
        try:
            decision = getattr(self.catalog, action)(*arguments)
        except (ConflictError, InputError):
            assert may_refuse
            return
        actual = Model.read(self.catalog)
        if decision.person_id in actual.people.keys() - before.people.keys():
            self.model.people[decision.person_id] = (arguments[-1 if action != "name_cluster" else 1], None, 0)
        if expect:
            expect(decision.person_id, actual)
        assert decision.history_id or actual == before
        assert (decision.history_id is None) == (user_rows(self.catalog) == rows)
        if decision.history_id:
            self.stack.append((before, actual))

    def adopt_marks(self, faces, actual):
        """Only marks that hold one of these faces may be made, or lose faces. No other gains one."""
        old, new = self.model.marked, actual.marked
        touched = {mark for mark, face in old.keys() | new.keys() if face in faces}
        assert {mark for (mark, _), _ in old.items() ^ new.items()} <= touched
        assert not {mark for mark, _ in new.keys() - old.keys()} & {mark for mark, _ in old}
        self.model.marked = dict(new)

    def adopt_confirmations(self, faces, person, actual, at_most):
        new = actual.confirmations.keys() - self.model.confirmations.keys()
        assert new <= set(faces) and len(new) <= at_most
        for face in new:
            assert (
                actual.confirmations[face] in person and (face, actual.confirmations[face]) not in self.model.rejections
            )
            self.model.confirmations[face] = actual.confirmations[face]

    def members(self, *clusters):
        return [row.face_id for cluster in clusters for row in self.catalog.faces(cluster=cluster)]

    def lose(self, faces):
        self.rows = {row: face for row, face in self.rows.items() if face not in faces}
        for model in (self.model, *(model for entry in self.stack for model in entry)):
            model.drop_faces(faces)
        self.baseline = None

    def has_people(self):
        return bool(self.model.people)

    def has_clusters(self):
        return bool(self.catalog.sql("SELECT 1 FROM cluster_summaries"))

    @rule(chosen=some, name=names)
    def confirm(self, chosen, name):
        faces = self.faces(chosen)

        def expect(person, actual):
            for face in faces:
                self.model.confirm(face, person)
            self.adopt_marks(faces, actual)

        self.decide("confirm", faces, self.named(name), expect=expect)

    @precondition(lambda self: self.model.confirmations)
    @rule(pick=picks)
    def unconfirm(self, pick):
        face = sorted(self.model.confirmations)[pick % len(self.model.confirmations)]
        self.decide("unconfirm", face, expect=lambda *_: self.model.confirmations.pop(face))

    @precondition(has_people)
    @rule(pick=picks, which=picks)
    def reject(self, pick, which):
        theirs = [row.face_id for row in self.catalog.faces(self.person(pick))] + self.faces([which])
        face = theirs[which % len(theirs)]

        def expect(person, _):
            self.model.rejections[face, person] = True
            if self.model.confirmations.get(face) == person:
                del self.model.confirmations[face]

        self.decide("reject", face, self.person(pick), expect=expect)

    @rule(chosen=some)
    def ignore(self, chosen):
        def expect(_, actual):
            for face in self.faces(chosen):
                self.model.ignored[face] = True
                self.model.confirmations.pop(face, None)

        self.decide("ignore", self.faces(chosen), expect=expect)

    @precondition(lambda self: self.model.ignored)
    @rule()
    def unignore(self):
        face = min(self.model.ignored)

        def expect(_, actual):
            del self.model.ignored[face]
            self.adopt_marks([face], actual)

        self.decide("unignore", face, expect=expect)

    @precondition(has_clusters)
    @rule(pick=picks)
    def ignore_cluster(self, pick):
        guesses = {face: True for face in self.members(self.cluster(pick)) if face not in self.model.confirmations}

        def expect(_, actual):
            self.model.ignored.update(guesses)

        self.decide("ignore_cluster", self.cluster(pick), expect=expect)

    @precondition(has_clusters)
    @rule(pick=picks, name=names)
    def name_cluster(self, pick, name):
        members = self.members(self.cluster(pick))

        def expect(person, actual):
            self.adopt_confirmations(members, [person], actual, at_most=3)
            self.adopt_marks(members, actual)

        self.decide("name_cluster", self.cluster(pick), self.named(name), expect=expect, may_refuse=True)

    @precondition(has_clusters)
    @rule(one=picks, other=picks, action=st.sampled_from(["mark_same", "mark_different"]))
    def mark(self, one, other, action):
        clusters = self.cluster(one), self.cluster(other)
        members = self.members(*clusters)

        def expect(person, actual):
            self.adopt_confirmations(members, [person], actual, at_most=3 if action == "mark_same" else 0)
            self.adopt_marks(members, actual)

        self.decide(action, *clusters, expect=expect, may_refuse=True)

    @precondition(has_clusters)
    @rule(pick=picks)
    def detach(self, pick):
        face = self.members(self.cluster(pick))[-1]
        self.decide("detach", face, expect=lambda _, actual: self.adopt_marks([face], actual), may_refuse=True)

    @precondition(has_people)
    @rule(pick=picks, name=names)
    def apply_split(self, pick, name):
        source = self.person(pick)
        faces = [row.face_id for row in self.catalog.faces(source, order="id")]

        merged = bool(self.catalog.sql("SELECT 1 FROM merges WHERE person_id = ?", [source]))

        def expect(target, actual):
            for face in set(faces[::2]) & self.model.confirmations.keys():
                self.model.confirm(face, target)
            self.adopt_confirmations(faces, [source, target], actual, at_most=len(faces))
            self.adopt_marks(faces, actual)
            if merged:  # rejections and the birth date may pass from one of the two to the other
                assert {person for _, person in self.model.rejections.keys() ^ actual.rejections.keys()} <= {
                    source,
                    target,
                }
                assert {face for face, _ in self.model.rejections} - {face for face, _ in actual.rejections} <= {
                    face for face, person in actual.confirmations.items() if person == target
                }
                self.model.rejections = dict(actual.rejections)
                self.model.people.update({person: actual.people[person] for person in (source, target)})

        self.decide("apply_split", source, faces[::2], self.named(name), expect=expect, may_refuse=True)

    @precondition(has_people)
    @rule(one=picks, other=picks)
    def merge(self, one, other):
        source, target, model = self.person(one), self.person(other), self.model
        both = {source, target}
        contradicted = any(
            person in both and model.confirmations.get(face) in both for face, person in model.rejections
        )

        theirs = [row.face_id for person in both for row in self.catalog.faces(person)]

        def expect(_, actual):
            if source != target:
                self.adopt_marks(theirs, actual)
                model.confirmations = {face: target if p == source else p for face, p in model.confirmations.items()}
                model.rejections = {(face, target if p == source else p): True for face, p in model.rejections}
                name, born, hidden = model.people[target]
                model.people[target] = (name, born or model.people[source][1], hidden)
                del model.people[source]

        self.decide("merge", source, target, expect=expect, may_refuse=contradicted)

    @precondition(has_people)
    @rule(
        pick=picks,
        change=st.sampled_from(
            [
                *(("rename", 0, name) for name in NAMES[:2]),
                *(("set_birth_date", 1, born) for born in ("2000-01-01", "2010-01-01", None)),
                ("hide", 2, True),
            ]
        ),
    )
    def describe(self, pick, change):
        person, (action, place, value) = self.person(pick), change
        row = tuple(value if column == place else old for column, old in enumerate(self.model.people[person]))
        self.decide(action, person, value, expect=lambda *_: self.model.people.update({person: row}))

    @precondition(has_people)
    @rule(pick=picks)
    def delete_person(self, pick):
        self.decide("delete_person", self.person(pick), expect=lambda person, _: self.model.drop_person(person))

    @precondition(lambda self: self.stack)
    @rule()
    def undo(self):
        before, after = self.stack.pop()
        try:
            self.catalog.undo()
        except ConflictError:
            assert self.baseline is None, "only an import, a removal or another program can stand in the way"
            self.catalog.undo(discard=True)
        else:
            self.model.take_back(before, after)

    @rule(quick=st.booleans())
    def regroup(self, quick):
        before = user_rows(self.catalog)
        self.catalog.regroup(quick=quick)
        assert user_rows(self.catalog) == before

    @rule()
    def regroup_with_no_derived_row_and_no_history(self):
        """The user's decisions alone must give the same people."""
        bare = self.catalog.backup(Path(self.folder.name) / "bare.db")
        outside(bare, "".join(f"DELETE FROM {table};" for table in ("history", *sorted(DERIVED_TABLES))))
        self.catalog.regroup()
        with facestore.open(bare) as other:
            other.regroup()
            assert people_in(other) == people_in(self.catalog)
        bare.unlink()

    @rule()
    def reopen(self):
        self.catalog.close()
        self.catalog = facestore.open(self.catalog.path)

    @invariant()
    def no_decision_is_lost_or_changed(self):
        assert Model.read(self.catalog) == self.model
        assert len(self.catalog.history()) == len(self.stack)

    @invariant()
    def no_suggestion_contradicts_a_decision(self):
        model, rows = self.model, {row.face_id: row for row in self.catalog.faces()}
        assert sorted(row.face_id for row in self.catalog.faces()) == sorted(self.rows.values())
        people = Counter((row.image_id, row.person_id) for row in rows.values())
        clusters = Counter((row.image_id, row.cluster_id) for row in rows.values())
        aside = {row.id for row in self.catalog.sql("SELECT id FROM clusters WHERE ignored")}
        assert aside <= {rows[face].cluster_id for face in model.ignored}
        for face, row in rows.items():
            assert (row.status == "ignored") == (face in model.ignored or row.cluster_id in aside)
            assert model.confirmations.get(face) == (row.person_id if row.status == "confirmed" else None)
            if row.status == "suggested":
                assert (face, row.person_id) not in model.rejections
                assert row.person_id in model.confirmations.values()
                assert people[row.image_id, row.person_id] == 1
                assert (row.taken or "9") >= (model.people[row.person_id][1] or "0")
            if row.status == "grouped":
                assert clusters[row.image_id, row.cluster_id] == 1
        sides = defaultdict(list)
        for (mark, face), (verdict, side) in model.marked.items():
            if verdict != "same" and (who := rows[face].person_id or -(rows[face].cluster_id or 0)):
                sides[mark, who].append((side, rows[face].status))
        for faces in sides.values():
            if len({side for side, _ in faces}) == 2:  # only confirmations on both sides outrank a mark
                assert {side for side, status in faces if status == "confirmed"} == {1, 2}

    @invariant()
    def sql_and_the_engine_rule_out_the_same(self):
        with self.catalog._file.reading() as db:
            face_ids, library, _ = read_library(db)
        free = np.flatnonzero(library.confirmed < 0)
        for person in self.model.people:
            engine = face_ids[free[ruled_out(library, free, np.full(len(free), person))]]
            sql = {row.face_id for row in self.catalog.sql("SELECT * FROM ruled_out WHERE person_id = ?", [person])}
            assert set(engine.tolist()) == sql & set(face_ids[free].tolist())


def people_in(catalog):
    """Each face's status and person, and the first face of its cluster."""
    rows = catalog.faces(order="id")
    first = {row.cluster_id: row.face_id for row in reversed(rows) if row.cluster_id}
    return [(row.face_id, row.status, row.person_id, first.get(row.cluster_id)) for row in rows]


class ChangingLibrary(LivingLibrary):
    """With the changes that are no decisions, and that undo must leave alone."""

    @rule(chosen=some, shift=st.sampled_from([0.0, 0.01]), name=st.sampled_from([None, *NAMES]))
    def import_faces(self, chosen, shift, name):
        self.baseline = None
        ids = self.bring({pick % FACES for pick in chosen}, shift, name)
        actual = Model.read(self.catalog)
        self.adopt_confirmations(ids, actual.people, actual, at_most=len(ids) if name else 0)
        self.model.people.update({new: (name, None, 0) for new in actual.people.keys() - self.model.people.keys()})

    @precondition(lambda self: len(self.rows) > 20)
    @rule(pick=picks)
    def remove_image(self, pick):
        photo = PHOTO[sorted(self.rows)[pick % len(self.rows)]]
        self.catalog.remove_images(f"{self.root}/{photo}.jpg")
        self.lose({face for row, face in self.rows.items() if PHOTO[row] == photo})

    @rule()
    def move_folder(self):
        self.catalog.move_images(self.root, f"{self.root}/moved")
        self.root, self.baseline = f"{self.root}/moved", None

    @rule()
    def change_model(self):
        self.catalog.change_model(None)
        self.catalog.calibrate(pin=facestore.Calibration(16.2, -7.0, 0.0))
        self.bring(self.rows)
        self.baseline = None

    @precondition(lambda self: self.model.people)
    @rule(pick=picks, chosen=some)
    def reject_from_outside(self, pick, chosen):
        person, face = self.person(pick), self.faces(chosen)[0]
        if self.model.confirmations.get(face) != person:
            with closing(sqlite3.connect(self.catalog.path)) as other, other:
                other.execute("INSERT OR IGNORE INTO rejections VALUES (?, ?)", [face, person])
            self.model.rejections[face, person], self.baseline = True, None

    @precondition(lambda self: self.model.people and len(self.rows) > 25)
    @rule(pick=picks)
    def forget(self, pick):
        person = self.person(pick)
        faces = {face for face, owner in self.model.confirmations.items() if owner == person}
        assert set(self.catalog.forget(person).face_ids) == faces
        self.forgotten |= {row for row, face in self.rows.items() if face in faces}
        self.lose(faces)
        self.model.drop_person(person)
        assert Model.read(self.catalog) == self.model
        while self.catalog.history():  # what is left of the history must not bring the person back
            try:
                self.catalog.undo()
            except ConflictError:
                self.catalog.undo(discard=True)
        self.model, self.stack = Model.read(self.catalog), []
        assert person not in self.model.people


SETTINGS = settings(
    max_examples=20,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


def test_decisions_stick_and_undoing_them_all_restores_the_users_tables():
    run_state_machine_as_test(LivingLibrary, settings=SETTINGS)


def test_decisions_outlast_imports_removals_and_other_programs():
    run_state_machine_as_test(ChangingLibrary, settings=SETTINGS)
