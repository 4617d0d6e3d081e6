"""Random sequences of imports, decisions, regroups and undos, held against a simple model."""

import copy
import sqlite3
import tempfile
import warnings
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
from decision_model import Model
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from stored import user_rows

import facestore
from facestore import ConflictError, InputError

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
        self.model, self.stack, self.inherited = Model(), [], set()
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
        before = copy.deepcopy(self.model)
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
        assert (decision.history_id is None) == (actual == before)
        if decision.history_id:
            self.stack.append((before, actual))

    def adopt_pairs(self, faces, actual):
        """The catalog chooses which faces stand for a cluster, but only pairs with one of these faces may change."""
        assert all(set(pair) & set(faces) for pair, _ in self.model.pairs.items() ^ actual.pairs.items())
        self.model.pairs = dict(actual.pairs)

    def adopt_confirmations(self, faces, person, actual, at_most):
        new = actual.confirmations.keys() - self.model.confirmations.keys()
        assert new <= set(faces) and len(new) <= at_most
        for face in new:
            assert (
                actual.confirmations[face] in person and (face, actual.confirmations[face]) not in self.model.rejections
            )
            self.model.confirmations[face] = actual.confirmations[face]

    def withdraw_splits(self, one, other, faces):
        query = """SELECT id FROM history WHERE action = 'apply_split'
                   AND (person_id, from_person_id) IN (VALUES (?1, ?2), (?2, ?1))"""
        splits = {row.id for row in self.catalog.sql(query, [one, other])}
        for entry, (before, after) in zip(self.catalog.history()[::-1], self.stack, strict=False):
            for face, person in after.rejections.keys() - before.rejections.keys():
                if entry.id in splits and face in faces:
                    self.model.rejections.pop((face, person), None)

    def members(self, *clusters):
        return [row.face_id for cluster in clusters for row in self.catalog.faces(cluster=cluster)]

    def adopt_heirs(self, faces, actual):
        """Other faces may take the place of these in their pairs, one for one. Gives the new pairs."""
        heirs = {pair: verdict for pair, verdict in actual.pairs.items() if pair not in self.model.pairs}
        assert Counter(heirs.values()) <= Counter(v for pair, v in self.model.pairs.items() if set(pair) & set(faces))
        self.model.pairs |= heirs
        return heirs

    def lose(self, faces):
        self.inherited |= self.adopt_heirs(faces, Model.read(self.catalog)).keys()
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
            self.adopt_pairs(faces, actual)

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
            self.adopt_heirs(self.faces(chosen), actual)
            for face in self.faces(chosen):
                self.model.ignored[face] = True
                self.model.confirmations.pop(face, None)

        self.decide("ignore", self.faces(chosen), expect=expect)

    @precondition(lambda self: self.model.ignored)
    @rule()
    def unignore(self):
        face = min(self.model.ignored)
        self.decide("unignore", face, expect=lambda *_: self.model.ignored.pop(face))

    @precondition(has_clusters)
    @rule(pick=picks)
    def ignore_cluster(self, pick):
        guesses = {face: True for face in self.members(self.cluster(pick)) if face not in self.model.confirmations}

        def expect(_, actual):
            self.adopt_heirs(guesses, actual)
            self.model.ignored.update(guesses)

        self.decide("ignore_cluster", self.cluster(pick), expect=expect)

    @precondition(has_clusters)
    @rule(pick=picks, name=names)
    def name_cluster(self, pick, name):
        members = self.members(self.cluster(pick))

        def expect(person, actual):
            self.adopt_confirmations(members, [person], actual, at_most=3)
            self.adopt_pairs(members, actual)

        self.decide("name_cluster", self.cluster(pick), self.named(name), expect=expect, may_refuse=True)

    @precondition(has_clusters)
    @rule(one=picks, other=picks, action=st.sampled_from(["mark_same", "mark_different"]))
    def mark(self, one, other, action):
        clusters = self.cluster(one), self.cluster(other)
        members = self.members(*clusters)

        def expect(person, actual):
            self.adopt_confirmations(members, [person], actual, at_most=3 if action == "mark_same" else 0)
            self.adopt_pairs(members, actual)

        self.decide(action, *clusters, expect=expect, may_refuse=True)

    @precondition(has_clusters)
    @rule(pick=picks)
    def detach(self, pick):
        face = self.members(self.cluster(pick))[-1]
        self.decide("detach", face, expect=lambda _, actual: self.adopt_pairs([face], actual), may_refuse=True)

    @precondition(has_people)
    @rule(pick=picks, name=names)
    def apply_split(self, pick, name):
        source = self.person(pick)
        faces = [row.face_id for row in self.catalog.faces(source, order="id")]

        def expect(target, actual):
            self.withdraw_splits(source, target, faces[::2])
            self.model.confirmations.update({face: target for face in faces[::2] if face in self.model.confirmations})
            self.adopt_confirmations(faces, [source, target], actual, at_most=len(faces))
            self.adopt_pairs(faces, actual)
            self.model.rejections |= {(face, source): True for face in faces[::2] if face not in actual.confirmations}

        self.decide("apply_split", source, faces[::2], self.named(name), expect=expect, may_refuse=True)

    @precondition(has_people)
    @rule(one=picks, other=picks)
    def merge(self, one, other):
        source, target, model = self.person(one), self.person(other), self.model
        both = {source, target}
        contradicted = any(
            person in both and model.confirmations.get(face) in both for face, person in model.rejections
        )

        def expect(*_):
            if source != target:
                self.withdraw_splits(source, target, self.rows.values())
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
            for pair in self.inherited - Model.read(self.catalog).pairs.keys():
                self.model.pairs.pop(pair, None)  # an heir goes with the decision that it serves

    @rule(quick=st.booleans())
    def regroup(self, quick):
        before = user_rows(self.catalog)
        self.catalog.regroup(quick=quick)
        assert user_rows(self.catalog) == before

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
        for face, row in rows.items():
            assert (row.status == "ignored") == (face in model.ignored)
            assert model.confirmations.get(face) == (row.person_id if row.status == "confirmed" else None)
            if row.status == "suggested":
                assert (face, row.person_id) not in model.rejections
                assert row.person_id in model.confirmations.values()
                assert people[row.image_id, row.person_id] == 1
                assert (row.taken or "9") >= (model.people[row.person_id][1] or "0")
            if row.status == "grouped":
                assert clusters[row.image_id, row.cluster_id] == 1
        for pair, verdict in model.pairs.items():
            one, other = (rows[face] for face in pair)
            if verdict != "same" and {one.status, other.status} & {"suggested", "grouped"}:
                assert (one.person_id or -(one.cluster_id or 0)) != (other.person_id or -(other.cluster_id or 0))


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
