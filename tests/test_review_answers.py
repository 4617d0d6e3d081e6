"""What the page is told and what its answers do, with no browser and no regroup behind the tests' backs."""

import math
import os
import shutil
from io import BytesIO
from unittest.mock import Mock

import pytest
from reviewing import BOX, Image, cluster_of, decisions, doubt_suggestion, look_alike, make_library, vectors_of
from reviewing import catalog as catalog

import facestore
from facestore.review import views
from facestore.review.app import create_app


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with make_library(tmp_path_factory.mktemp("answers")) as catalog:
        return catalog.path


class Page:
    def __init__(self, catalog):
        self.catalog, self.background = catalog, Mock()
        self.client = create_app(catalog, self.background, "token").test_client()

    def get(self, path):
        return self.client.get(f"/token/api/{path}").json

    def do(self, action, **arguments):
        return self.client.post(f"/token/api/do/{action}", json=arguments)

    def cluster(self, face_id):
        return self.get(f"cluster/{cluster_of(self.catalog, face_id)}")

    def queue(self):
        asked = []
        while True:
            answer = self.client.post("/token/api/question", json={"skipped": [each["key"] for each in asked]}).json
            if not answer["question"]:
                return asked
            asked.append(answer["question"] | {"remaining": answer["remaining"]})


@pytest.fixture
def page(catalog):
    return Page(catalog)


def test_questions_come_in_order_of_the_faces_that_they_settle(page, catalog):
    catalog.name_cluster(cluster_of(catalog, 34), "Grandma")
    grandpa = catalog.name_cluster(cluster_of(catalog, 29), "Grandpa").person_id
    face_id = doubt_suggestion(catalog, grandpa)
    catalog.sql("INSERT INTO runners_up VALUES (37, ?, 0.7)", [grandpa], write=True)
    look_alike(catalog, 13, 34, 0.5)
    look_alike(catalog, 1, 22, 0.9)
    look_alike(catalog, 1, 34, 0.01)
    queue = page.queue()
    order = [("who", 12), ("same", 9), ("who", 9), ("who", 7), ("same", 7), ("face", 1), ("face", 1)]
    assert [(question["kind"], question["settles"]) for question in queue] == order
    assert [question["remaining"] for question in queue] == [7, 6, 5, 4, 3, 2, 1]
    assert queue[1]["other"]["name"] == "Grandma"
    assert [question["face"]["face_id"] for question in queue[-2:]] == [37, face_id]


@pytest.mark.parametrize("answer", ["mark_same", "mark_different"])
@pytest.mark.parametrize("named", [False, True])
def test_an_answer_rests_on_faces_that_were_shown_and_is_not_asked_again(page, catalog, answer, named):
    if named:
        catalog.name_cluster(cluster_of(catalog, 13), "Grandma")
    look_alike(catalog, 1, 13, 0.5)
    (question,) = [question for question in page.queue() if question["kind"] == "same"]
    assert page.do(answer, cluster=question["cluster"], other=question["other"]).json["history_id"]
    shown = question["cluster"]["sample"][:3] + question["other"]["sample"][:3]
    assert {row[0] for row in catalog.sql("SELECT face_id FROM confirmations")} <= set(shown)
    if answer == "mark_different" or not named:
        marked = catalog.sql("SELECT count(*) FROM marked_faces")[0][0]
        assert marked == question["cluster"]["size"] + question["other"]["size"]
    assert "same" not in [question["kind"] for question in page.queue()]


def gain_a_face(catalog):
    catalog.add_faces(vectors_of([0], seed=1), ["new.png"])
    catalog.regroup(quick=True)


def change_the_surest(catalog):
    members = catalog.review.cluster(cluster_of(catalog, 1))[2]
    for place, face_id in enumerate(members):  # the faces beyond the sample become the surest, and the sample doubtful
        confidence = 0.5 + place / 100
        catalog.sql("UPDATE suggestions SET confidence = ? WHERE face_id = ?", [confidence, face_id], write=True)


def be_named(catalog):
    catalog.name_cluster(cluster_of(catalog, 1), "Grandpa")


def vanish(catalog):
    catalog.ignore_cluster(cluster_of(catalog, 1))
    catalog.regroup(quick=True)


@pytest.mark.parametrize("change", [gain_a_face, change_the_surest, be_named, vanish])
def test_no_answer_reaches_a_cluster_that_has_changed_since_it_was_shown(page, catalog, change):
    cluster, other = page.cluster(1), page.cluster(13)
    change(catalog)
    before = decisions(catalog)
    for response in (
        page.do("name_cluster", cluster=cluster, person="Grandma"),
        page.do("ignore_cluster", cluster=cluster),
        page.do("mark_same", cluster=cluster, other=other),
        page.do("mark_different", cluster=other, other=cluster),
        page.do("detach", cluster=cluster, face_ids=[2]),
        page.do("detach", cluster=cluster, face_ids=[2], person="Grandma"),
    ):
        assert response.status_code == 409 and response.json["stale"]
    assert decisions(catalog) == before


DECISIONS = {
    "confirm": lambda catalog: catalog.confirm(2, "Grandpa"),
    "unconfirm": lambda catalog: catalog.unconfirm(1),
    "reject": lambda catalog: catalog.reject(2, "Grandma"),
    "ignore": lambda catalog: catalog.ignore(2),
}


@pytest.mark.parametrize("other", DECISIONS)
def test_no_answer_reaches_a_face_that_was_decided_about_since_it_was_shown(page, catalog, other):
    person = catalog.confirm(1, "Grandma").person_id
    shown = {"face_ids": [1, 2], "stamps": page.get(f"faces?person={person}")["stamps"]}
    DECISIONS[other](catalog)
    before = decisions(catalog)
    responses = [page.do(action, **shown) for action in ("unconfirm", "ignore", "unignore")]
    responses += [page.do(action, person=person, **shown) for action in ("confirm", "reject")]
    responses += [page.do("apply_split", source=person, person="Aunt", **shown)]
    assert all(response.json["stale"] for response in responses) and decisions(catalog) == before


@pytest.mark.parametrize("named", [False, True])
def test_a_stale_yes_does_not_overwrite_a_no(page, catalog, named):
    if named:
        catalog.name_cluster(cluster_of(catalog, 13), "Grandma")
    pair = {"cluster": page.cluster(1), "other": page.cluster(13)}
    assert page.do("mark_different", **pair).json["history_id"]
    assert page.do("mark_same", **pair).json["stale"]


def test_no_change_reaches_a_person_who_has_changed_since_they_were_shown(page, catalog):
    person, other = catalog.confirm(1, "Grandma").person_id, catalog.confirm(13, "Aunt").person_id
    shown = {"person": person, "stamps": page.get(f"person/{person}")["stamps"]}
    assert page.do("rename", name="Granny", **shown).json["history_id"]
    changes = {"rename": {"name": "Nan"}, "merge": {"into": other}, "set_birth_date": {"born": None}}
    for action, arguments in (changes | {"hide": {}, "delete_person": {}}).items():
        assert page.do(action, **arguments, **shown).json["stale"]


def test_a_regroup_that_leaves_a_cluster_as_it_was_does_not_spoil_the_answer(page, catalog):
    cluster = page.cluster(13)
    gain_a_face(catalog)
    assert page.do("name_cluster", cluster=cluster, person="Grandma").status_code == 200
    assert sorted(face.face_id for face in catalog.faces("Grandma")) == list(range(13, 22))


def test_undo_takes_back_only_the_decision_that_was_shown(page, catalog):
    shown = page.do("ignore", face_ids=[1]).json["history_id"]
    catalog.ignore(2)
    assert page.do("undo", history_id=shown).status_code == 409
    assert decisions(catalog) == {"ignored_faces": [(1,), (2,)]}


def test_a_move_names_only_its_faces_and_one_undo_takes_it_all_back(page, catalog):
    page.do("ignore", face_ids=[37])
    moved = page.do("detach", cluster=page.cluster(1), face_ids=[1, 2], person="Grandma").json
    assert sorted(face.face_id for face in catalog.faces("Grandma")) == [1, 2]
    page.do("undo", history_id=moved["history_id"])
    assert decisions(catalog) == {"ignored_faces": [(37,)]}


def test_a_regroup_is_requested_for_each_decision_that_changes_something(page):
    for _ in range(2):
        assert page.do("ignore", face_ids=[1], stamps=page.get("face/1")["stamps"]).status_code == 200
    page.do("ignore", face_ids=[999])
    page.background.regrouper.request.assert_called_once_with()


@pytest.mark.parametrize(
    ("action", "arguments", "cause"),
    [
        ("forget", {"person": 1}, "no action"),
        ("sql", {"query": "DELETE FROM faces", "write": True}, "no action"),
        ("confirm", {"face_ids": [1]}, "person"),
        ("confirm", {"face_ids": [1], "person": " "}, "a name has"),
        ("confirm", {"face_ids": ["1"], "person": "Grandma"}, "whole number"),
        ("confirm", {"face_ids": [1, 999], "person": "Grandma"}, "999"),
        ("confirm", {"face_ids": 1, "person": "Grandma"}, "must be a list"),
        ("confirm", {"face_ids": [1], "person": "12"}, "not a name"),
        ("name_cluster", {"cluster": 1, "person": "Grandma"}, "as it was shown"),
        ("undo", {"history_id": None}, "nothing to undo"),
    ],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(page, catalog, action, arguments, cause):
    response = page.do(action, **arguments)
    assert response.status_code in (400, 404) and cause in response.json["error"]
    assert decisions(catalog) == {} and catalog.info().faces == 37


def test_a_move_that_fails_halfway_changes_nothing(page, catalog):
    assert page.do("detach", cluster=page.cluster(1), face_ids=[1], person="").status_code == 400
    assert decisions(catalog) == {}


@pytest.mark.parametrize(
    "path", ["person/9", f"cluster/{10**30}", "face/99", "faces?status=odd", "faces?person=x", "people?offset=-1"]
)
def test_a_bad_address_gets_a_message(page, path):
    assert page.get(path)["error"]


def test_pages_hold_every_face_once_with_the_least_certain_first_on_request(page, catalog, monkeypatch):
    monkeypatch.setattr(views, "PAGE", 5)
    catalog.sql("UPDATE suggestions SET confidence = 1.0 / face_id", write=True)
    pages = [page.get(f"faces?cluster={cluster_of(catalog, 1)}&order=uncertain&offset={at}") for at in (0, 5, 10)]
    assert [face["face_id"] for each in pages for face in each["items"]] == list(range(12, 0, -1))
    assert [each["more"] for each in pages] == [True, True, False]


def test_a_person_s_possible_faces_are_the_plausible_runners_up(page, catalog):
    person = catalog.confirm([1], "Grandma").person_id
    catalog.sql("INSERT INTO runners_up VALUES (37, ?1, 0.4), (13, ?1, 0.2), (14, ?1, 0.01)", [person], write=True)
    assert page.get(f"person/{person}")["possible"] == 2
    assert [face["face_id"] for face in page.get(f"faces?person={person}&status=possible")["items"]] == [37, 13]


def test_similar_faces_stop_where_they_stop_being_plausible(page):
    assert sorted(face["face_id"] for face in page.get("face/1/similar")["items"]) == list(range(2, 13))


@pytest.mark.parametrize("sizes", ["NULL, NULL", "200, NULL", "200, 30", "NULL, 30", "iif(id < 9, 200, NULL), NULL"])
def test_the_calibration_in_words_gives_the_cosines_that_the_engine_uses(page, catalog, sizes):
    catalog.sql(f"UPDATE faces SET (crop_px, sharp_px) = ({sizes})", write=True)
    catalog.calibrate(pin=facestore.Calibration(16.2, -8.0, 0.3))
    (row,) = catalog.tune([0.8])
    assert math.isclose(page.get("settings")["calibration"]["cosines"]["0.8"], row.cosine, abs_tol=1e-4)


def test_every_view_answers_for_an_empty_catalog(tmp_path):
    with facestore.open(tmp_path / "empty.db", create=True) as catalog:
        page = Page(catalog)
        assert page.get("overview")["faces"] == 0 and page.get("settings")["calibration"] is None
        assert page.get("people")["items"] == page.get("clusters")["items"] == page.queue() == []


def test_a_crop_is_cut_around_its_box_until_the_face_is_forgotten(page, catalog):
    crop = Image.open(BytesIO(page.client.get("/token/crop/1").data))
    assert crop.getpixel((120, 120))[0] > 200 and crop.getpixel((2, 2))[2] > 200
    catalog.confirm([1], "Grandma")
    catalog.forget("Grandma")
    assert page.client.get("/token/crop/1").status_code == 404


def test_a_photograph_stands_for_a_face_with_no_box_only_if_it_has_no_other(page, catalog, tmp_path):
    single, group = (os.fspath(shutil.copy(catalog.faces()[0].path, tmp_path / name)) for name in ("a.png", "b.png"))
    face_ids = catalog.add_faces(vectors_of([7, 8, 9]), [single, group, group])
    face_ids += catalog.add_faces(None, [str(tmp_path / "missing.png")], boxes=[BOX])
    assert [page.client.get(f"/token/crop/{face_id}").status_code for face_id in face_ids] == [200, 404, 404, 404]
