import datetime
from pathlib import Path

import numpy as np
import pytest
from small_library import shown, vectors
from stored import user_rows

from facestore import ConflictError, FaceBatch, InputError, NotFoundError

LEFT, RIGHT = (0.1, 0.1, 0.2, 0.2), (0.6, 0.1, 0.2, 0.2)
NEAR_LEFT = (0.12, 0.09, 0.21, 0.22)


def with_row(row, value):
    embeddings = vectors(4).astype(np.float64)
    embeddings[row] = value
    return embeddings


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"embeddings": with_row(2, 0)}, "row 2: the vector is all zeros"),
        ({"embeddings": with_row(3, np.nan)}, "row 3: .* NaN"),
        ({"embeddings": with_row(1, 1e300)}, "row 1: .* infinity"),
        ({"embeddings": [[1, 2], [3, 4], [5], [6, 7]]}, "row 2: .* 2 numbers"),
        ({"embeddings": np.ones((4, 4097))}, "2 to 4,096 dimensions"),
        ({"embeddings": np.ones(4)}, "shape"),
        ({"embeddings": np.ones((4, 16), complex)}, "real numbers"),
        ({"embeddings": vectors(3)}, "3 embeddings for 4 images"),
        ({"images": ["a", "b", "", "d"]}, "row 2: an image"),
        ({"images": ["a", None, "c", "d"]}, "row 1: an image"),
        ({"images": [1.5, 2, 3, 4]}, "row 0: an image is text or a whole number"),
        ({"images": ["a", "b", "c", "\udcff"]}, "row 3: .* Unicode"),
        ({"images": "abcd"}, "one path or key for each face"),
        ({"keys": [1, 2, "1", 3]}, "row 2: an earlier row has the same key"),
        ({"boxes": [LEFT, (10, 20, 90, 90), LEFT, LEFT]}, "row 1: a box .* fractions"),
        ({"boxes": [LEFT, LEFT, (0.1, np.nan, 0.1, 0.1), None]}, "row 2: a box"),
        ({"crop_px": [50, None, -1, 50]}, "row 2: crop_px"),
        ({"names": ["a", "", "x" * 201, None]}, "row 2: a name has 1 to 200"),
        ({"taken": [None, "2019-02-30", None, None]}, "row 1: the time taken"),
        ({"image_sizes": [(4, 3), (0, 3), None, None]}, "row 1: an image's size"),
    ],
)
def test_a_bad_row_is_named_and_nothing_of_the_import_is_kept(catalog, fault, message):
    before = user_rows(catalog)
    bad = FaceBatch(**{"images": list("abcd"), "embeddings": vectors(4)} | fault)
    with pytest.raises(InputError, match=message):
        catalog.add_batches([FaceBatch(["z"], vectors(1), names=["Uncle"]), bad])
    assert user_rows(catalog) == before


def test_ids_rise_in_row_order_and_are_never_reused(catalog):
    assert catalog.add_faces(vectors(3), ["b", "a", "b"]) == [1, 2, 3]
    catalog.remove_faces(3)
    assert catalog.add_faces(vectors(1, seed=1), ["c"]) == [4]
    assert catalog.add_faces([], []) == catalog.add_faces(np.empty((0, 16)), np.array([], int)) == []


def test_numpy_and_pathlib_values_are_taken_as_they_come(catalog):
    taken = np.array(["2019-07-14T16:30", "NaT"], "datetime64[ns]")
    catalog.add_faces(vectors(2).astype(np.float16), np.array([7, 8]), keys=np.array(["x", "y"]), taken=taken)
    catalog.add_faces([[1] * 16], [Path("/a.jpg")], keys=[np.int64(5)], taken=[datetime.date(2001, 2, 3)])
    assert [(row.path, row.key, row.taken) for row in catalog.faces()] == [
        ("7", "x", "2019-07-14T16:30:00"),
        ("8", "y", None),
        ("/a.jpg", "5", "2001-02-03"),
    ]
    assert next(catalog.face_batches()).images == [7, 8, "/a.jpg"]


@pytest.mark.parametrize("extra", [{}, {"keys": [1, 2, 3]}, {"boxes": [LEFT, LEFT, RIGHT]}])
def test_the_same_import_again_changes_nothing(catalog, extra):
    embeddings = vectors(3)[[0, 0, 1]]
    batch = FaceBatch(
        ["a", "a", "b"], embeddings, names=["Uncle", "", "Cousin"], taken=["2001-01-01", "2002-02-02", ""]
    )
    vars(batch).update(extra)
    first = catalog.add_batches([batch])
    before = catalog.path.read_bytes()
    second = catalog.add_batches([batch])
    assert (second.ids, second.unchanged, second.conflicts) == (first.ids, 3, ())
    assert catalog.path.read_bytes() == before


def test_a_key_outranks_a_box_and_a_box_outranks_a_vector(catalog):
    first, second = catalog.add_faces(vectors(2), ["a", "a"], keys=["k", None], boxes=[LEFT, RIGHT])
    assert catalog.add_faces(vectors(2)[1:], ["a"], boxes=[NEAR_LEFT]) == [first]
    assert catalog.add_faces(vectors(1, seed=3), ["a"], keys=["k"], boxes=[RIGHT]) == [first]
    assert catalog.add_faces(3 * vectors(2)[1:], ["a"]) == [second]


def test_matches_are_one_to_one_and_the_best_overlap_wins(catalog):
    (face,) = catalog.add_faces(vectors(1), ["a"], boxes=[LEFT])
    ids = catalog.add_faces(vectors(2, seed=1), ["a", "a"], boxes=[(0.14, 0.1, 0.2, 0.2), (0.11, 0.1, 0.2, 0.2)])
    assert ids == [face + 1, face]


def widened(box, times):
    left, top, width, height = box
    return left - width * (times - 1) / 2, top - height * (times - 1) / 2, width * times, height * times


@pytest.mark.parametrize("times", [0.5, 2, 3])
def test_head_sized_boxes_land_on_the_stored_faces_and_on_a_forgotten_one(catalog, times):
    images, boxes = [*"abcdef"] * 2, [(0.3, 0.4, 0.1, 0.1)] * 6 + [(0.42, 0.4, 0.1, 0.1)] * 6
    ids = catalog.add_faces(vectors(12), images, boxes=boxes, names=["Neighbour"] + [None] * 11)
    catalog.forget("Neighbour")
    assert catalog.add_faces(None, images, boxes=[widened(box, times) for box in boxes]) == [None, *ids[1:]]
    assert catalog.info().faces == 11


def test_a_face_beside_a_head_sized_box_is_another_face(catalog):
    (face,) = catalog.add_faces(None, ["a"], boxes=[widened((0.3, 0.4, 0.1, 0.1), 3)])
    assert catalog.add_faces(None, ["a"], boxes=[(0.39, 0.4, 0.1, 0.1)]) == [face + 1]


def test_a_redetected_face_is_updated_and_keeps_its_decisions(catalog):
    (face,) = catalog.add_faces(vectors(1), ["a"], boxes=[LEFT], names=["Uncle"], crop_px=[80])
    catalog.reject(face, catalog.add_person("Cousin").person_id)
    report = catalog.add_batches([FaceBatch(["a"], vectors(1, seed=1), boxes=[NEAR_LEFT])])
    (row,) = catalog.faces()
    assert (report.ids, report.updated, row.name, row.box_left, row.crop_px) == ([face], 1, "Uncle", 0.12, 80)
    assert catalog.sql("SELECT embedding, person_id FROM vectors, rejections") == [(vectors(1, seed=1).tobytes(), 2)]


def test_a_bare_face_in_an_earlier_image_needs_append_but_an_image_may_span_batches(catalog):
    assert catalog.add_batches([FaceBatch([7], vectors(1)), FaceBatch([7], vectors(1, seed=1))]).ids == [1, 2]
    with pytest.raises(ConflictError, match=r"row 1: image 7 is from an earlier import.*append"):
        catalog.add_faces(vectors(2, seed=2), [8, 7])
    assert catalog.add_faces(vectors(2, seed=2), [8, 7], append=True) == [3, 4]


def test_a_face_may_have_a_box_and_a_name_before_its_vector(catalog):
    (face,) = catalog.add_faces(None, ["a"], boxes=[LEFT], names=["Uncle"])
    assert shown(catalog, face) == ["confirmed Uncle"]
    assert catalog.add_faces(vectors(1), ["a"], boxes=[NEAR_LEFT]) == [face]
    assert catalog.add_faces(None, ["a"], boxes=[LEFT]) == [face]
    assert catalog.sql("SELECT face_id FROM vectors") == [(face,)]


def test_faces_known_only_by_their_keys_stay_apart(catalog):
    assert [catalog.add_faces(None, ["a"], keys=[key]) for key in "xyx"] == [[1], [2], [1]]


def test_vectors_of_another_model_or_dimension_are_refused(catalog):
    catalog.add_faces(vectors(1), ["a"], model="first")
    with pytest.raises(ConflictError, match="from second and the catalog's from first"):
        catalog.add_faces(vectors(1), ["b"], model="second")
    with pytest.raises(InputError, match="row 0: the vector has 8 dimensions, not 16"):
        catalog.add_faces(vectors(1, dimension=8), ["b"])


def test_moving_to_another_model_keeps_every_decision_and_no_old_vector(catalog):
    ids = catalog.add_faces(vectors(3), list("abc"), keys=["k", None, None], boxes=[None, LEFT, None], model="first")
    catalog.confirm(ids[:2], "Uncle")
    catalog.reject(ids[2], "Uncle")
    assert catalog.change_model("FIRST") == 0
    assert catalog.change_model("second") == 3
    new = vectors(3, dimension=8)
    assert catalog.add_faces(new[:2], ["a", "b"], keys=["k", None], boxes=[None, LEFT], model="second") == ids[:2]
    catalog.set_embeddings(ids[2:], new[2:])
    info = catalog.info()
    assert (info.model, info.dimension, info.confirmed, info.rejections) == ("second", 8, 2, 1)
    assert catalog.neighbours(new[2], k=1)[0].face_id == ids[2]


@pytest.mark.parametrize(
    ("decide", "reason"),
    [
        (lambda catalog: catalog.confirm(1, "Cousin"), "confirmed as Cousin"),
        (lambda catalog: catalog.reject(1, "Uncle"), "rejected as Uncle"),
        (lambda catalog: catalog.unconfirm(1), "withdrawn"),
        (lambda catalog: catalog.ignore(1), "ignored"),
        (lambda catalog: catalog.rename("Uncle", "Great-uncle"), "confirmed as Great-uncle"),
        (lambda catalog: catalog.delete_person("Uncle"), "withdrawn"),
        (lambda catalog: catalog.sql("DELETE FROM confirmations", write=True), "withdrawn"),
    ],
)
def test_an_imported_name_never_overrides_a_decision(catalog, decide, reason):
    batch = FaceBatch(["a"], vectors(1), names=["Uncle"])
    catalog.add_batches([batch])
    decide(catalog)
    before = user_rows(catalog)
    (conflict,) = catalog.add_batches([batch]).conflicts
    assert reason in str(conflict)
    with pytest.warns(UserWarning, match=reason):
        catalog.add_faces(vectors(1), ["a"], names=["Uncle"])
    assert user_rows(catalog) == before


def test_a_former_name_on_a_new_face_means_the_renamed_or_merged_person(catalog):
    catalog.add_faces(vectors(2), ["a", "b"], names=["Nan", "Gran"])
    catalog.rename("Nan", "Grandma")
    catalog.merge("Gran", "Grandma")
    catalog.add_faces(vectors(2, seed=1), ["c", "d"], names=["NAN", "gran"])
    assert [(person.name, person.confirmed) for person in catalog.people()] == [("Grandma", 4)]


def test_namesakes_stay_apart_by_their_keys_and_a_bare_name_is_then_a_conflict(catalog):
    batch = FaceBatch(list("abc"), vectors(3), names=["Uncle"] * 3, person_keys=[5, 6, 5])
    catalog.add_batches([batch])
    assert catalog.add_batches([batch]).conflicts == ()
    assert [person.confirmed for person in catalog.people()] == [2, 1]
    (conflict,) = catalog.add_batches([FaceBatch(["d"], vectors(1), names=["Uncle"])]).conflicts
    assert "ids 1, 2" in conflict.reason


def test_moving_a_folder_moves_only_what_is_in_it(catalog):
    catalog.add_faces(vectors(4), ["/p/a/1.jpg", "/p/a/a/1.jpg", "/p/ab/1.jpg", r"C:\p\1.jpg"], names=["Uncle"] * 4)
    assert catalog.move_images("/p/a/", Path("/p/a/a")) == 2
    assert catalog.move_images(r"C:\p", r"D:\q") == 1
    assert [row.path for row in catalog.faces("Uncle")] == [
        "/p/a/a/1.jpg",
        "/p/a/a/a/1.jpg",
        "/p/ab/1.jpg",
        r"D:\q\1.jpg",
    ]
    with pytest.raises(ConflictError, match="already has an image at /p/ab/1"):
        catalog.move_images("/p/a/a", "/p/ab")
    with pytest.raises(NotFoundError, match="/nowhere"):
        catalog.move_images("/nowhere", "/p")


def test_removing_images_loses_nothing_else_and_tells_of_a_last_confirmation(catalog):
    catalog.add_faces(vectors(3), ["/p/1.jpg", "/p/2.jpg", 7], names=["Uncle", "Cousin", "Cousin"])
    removal = catalog.remove_images("/p")
    assert str(removal).startswith("Removed 2 images and 2 faces. That took the last confirmation of Uncle,")
    assert [(person.name, person.confirmed) for person in catalog.people()] == [("Cousin", 1), ("Uncle", 0)]
    assert catalog.remove_images([7]).faces == 1


def test_an_image_with_no_face_can_be_recorded_and_updated(catalog):
    ids = catalog.record_images([{"path": "a", "file_size": 5, "fingerprint": "x"}])
    assert catalog.record_images([{"path": "a", "file_size": 6}]) == ids
    assert [(row.file_size, row.fingerprint) for row in catalog.image_files()] == [(6, "x")]
    with pytest.raises(InputError, match="has no colour"):
        catalog.record_images([{"path": "a", "colour": "red"}])
