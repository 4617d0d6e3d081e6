"""Keys and ids never land on another face or photograph, and a forgotten face stays out."""

import hashlib
import json
import pickle
import uuid

import numpy as np
import pytest
from small_library import vectors
from stored import user_rows

from facestore import ConflictError, FaceBatch, ImageId, InputError, NotFoundError
from facestore.catalog.contents.sketches import recognised, sketch

LEFT, RIGHT = (0.1, 0.1, 0.2, 0.2), (0.6, 0.1, 0.2, 0.2)


@pytest.mark.parametrize("append", [False, True])
@pytest.mark.parametrize("together", [False, True])
def test_two_files_that_both_count_their_keys_from_one_never_overwrite_each_other(catalog, tmp_path, append, together):
    first, second = tmp_path / "first.npz", tmp_path / "second.npz"
    np.savez(first, embeddings=vectors(2), image=["/a/1.jpg", "/a/2.jpg"], key=[1, 2], name=["Uncle"] * 2)
    np.savez(second, embeddings=vectors(2, seed=1), image=["/b/1.jpg", "/b/2.jpg"], key=[1, 2])
    if not together:
        catalog.import_files(first)
    before = user_rows(catalog)
    with pytest.raises(ConflictError, match=r"second.npz.*key '1' belongs to a face in /a/1.jpg.*move_images"):
        catalog.import_files(*[first] * together, second, append=append)
    assert user_rows(catalog) == before


@pytest.mark.parametrize(
    ("new_model", "image", "embeddings", "box", "same"),
    [
        (False, "/b/other.jpg", (3 * vectors(1)).astype(np.float16), RIGHT, True),
        (False, "/a/1.jpg", vectors(1, seed=1), None, True),
        (False, "/b/other.jpg", None, None, True),
        (False, "/b/other.jpg", None, RIGHT, False),
        (False, "/b/1.jpg", vectors(1, seed=1), LEFT, False),
        (True, "/a/1.jpg", vectors(1, dimension=8), None, True),
        (True, "/b/1.jpg", vectors(1, dimension=8), None, True),
        (True, "/b/other.jpg", vectors(1, dimension=8), LEFT, True),
        (True, "/b/other.jpg", vectors(1, dimension=8), RIGHT, False),
        (True, "/b/other.jpg", vectors(1, dimension=8), None, False),
    ],
)
def test_a_key_follows_its_face_to_another_image_or_model_and_no_other_face(
    catalog, new_model, image, embeddings, box, same
):
    ids = catalog.add_faces(vectors(1), ["/a/1.jpg"], keys=[1], boxes=[LEFT], names=["Uncle"])
    if new_model:
        catalog.change_model("second")
    if same:
        assert catalog.add_faces(embeddings, [image], keys=[1], boxes=[box]) == ids
    else:
        with pytest.raises(ConflictError, match="another face"):
            catalog.add_faces(embeddings, [image], keys=[1], boxes=[box])
    assert (catalog.face(key=1).path, catalog.face(key=1).name) == (image if same else "/a/1.jpg", "Uncle")


def test_uuids_are_keys_of_faces_and_images_and_need_no_other_evidence(catalog):
    key, image, other = (uuid.UUID(int=number) for number in (1, 2, 3))
    ids = catalog.add_faces(vectors(1), [image], keys=[key], names=["Uncle"])
    assert catalog.faces(image=image) == [catalog.face(key=key)] == [catalog.face(key=str(key))]
    assert catalog.add_faces(vectors(1, seed=1), [other], keys=[key]) == ids
    catalog.forget("Uncle")
    assert catalog.remove_images(other).images == 1
    assert catalog.add_faces(vectors(1, seed=2), ["elsewhere"], keys=[key]) == [None]


def test_an_unrelated_face_may_reuse_a_forgotten_key(catalog):
    catalog.add_faces(vectors(2), ["a", "b"], keys=[1, 2], boxes=[LEFT] * 2, names=["Neighbour"] * 2)
    catalog.forget("Neighbour")
    assert catalog.add_faces(vectors(1, seed=1), ["a"], keys=[1]) == [None]
    assert catalog.add_faces(vectors(1), ["moved"], keys=[1]) == [None]
    assert catalog.add_faces(None, ["moved again"], keys=[1], boxes=[LEFT]) == [None]
    assert catalog.add_faces([vectors(1, seed=1)[0], None], ["c", "d"], keys=[1, 2], boxes=[LEFT, RIGHT]) == [3, 4]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("dimension", [16, 128, 512])
@pytest.mark.parametrize(
    "again",
    [
        unit,
        lambda rows: 37.5 * rows,
        lambda rows: rows.astype(np.float16),
        lambda rows: unit(rows).round(3),
        lambda rows: np.round(127 * rows / abs(rows).max(axis=1, keepdims=True)).astype(np.int8),
    ],
    ids=["unit", "scaled", "float16", "decimals", "int8"],
)
def test_a_forgotten_face_stays_out_at_another_length_or_precision(catalog, dimension, again):
    theirs, others, images = vectors(20, 0, dimension), vectors(20, 1, dimension), list(range(20))
    catalog.add_faces(theirs, images, names=["Neighbour"] * 20)
    catalog.forget("Neighbour")
    assert catalog.add_faces(again(theirs), images, append=True) == [None] * 20
    assert catalog.add_faces(again(theirs), [f"copy {image}" for image in images]) == [None] * 20
    assert None not in catalog.add_faces(again(others), images, append=True)


def test_a_sketch_is_as_far_from_the_same_persons_other_faces_as_from_a_strangers():
    theirs, strangers = unit(vectors(2000, 0, 128)), unit(vectors(2000, 1, 128))
    alike = (0.95 * theirs + np.sqrt(1 - 0.95**2) * strangers).astype(np.float32)
    sketches = [sketch(row.tobytes()) for row in theirs]
    own = np.array([list(one) for one in sketches])
    for rows in alike, strangers:
        angles = (own - [list(sketch(row.tobytes())) for row in rows]) * 2 * np.pi / 256
        assert abs(np.cos(angles).mean()) < 0.006  # three standard errors
        assert not recognised(rows, sketches).any()
    assert recognised(theirs, sketches).all()


def test_a_sketch_never_changes_since_catalogs_hold_it():
    assert sketch(np.arange(1, 9, dtype="<f4").tobytes())[:8].hex() == "4bd95214520c15e2"


def test_a_marker_of_format_one_still_keeps_its_face_out(catalog):
    digests = [hashlib.sha256(value).digest() for value in (b"a", b"k", vectors(1).tobytes())]
    insert = "INSERT INTO forgotten_faces (path_digest, key_digest, vector_digest) VALUES (?, ?, ?)"
    catalog.sql(insert, digests, write=True)
    assert catalog.add_faces(vectors(2), ["b", "c"]) == [None, 1]
    assert catalog.add_faces(vectors(1, seed=1), ["a"], keys=["k"]) == [None]


@pytest.fixture
def numbered(catalog):
    """The image with key 2 has id 1, and the one with key 1 has id 2."""
    catalog.add_faces(vectors(3), [2, 1, 3])
    return catalog


def test_an_image_id_from_any_row_means_that_image_and_not_the_one_with_that_key(numbered):
    ids = [
        numbered.face(1).image_id,
        pickle.loads(pickle.dumps(numbered.face(1))).image_id,
        numbered.sql("SELECT * FROM face_identities WHERE face_id = 1")[0][1],
        numbered.neighbours(vectors(1)[0])[0].image_id,
        numbered.image_files()[1].id,
        *numbered.record_images([{"path": 2}]),
    ]
    assert json.dumps(ids) == "[1, 1, 1, 1, 1, 1]"
    assert [numbered.faces(image=image)[0].path for image in [*ids, 1]] == ["2"] * 6 + ["1"]
    with pytest.raises(InputError, match="id of an image"):
        numbered.add_faces(vectors(1, seed=1), ids[:1], append=True)
    assert numbered.move_images(ids[0], 7) == 1
    assert numbered.remove_images(ids[:1]).faces == 1
    assert [image.path for image in numbered.image_files()] == ["1", "3"]


def test_a_number_that_could_remove_either_of_two_images_is_refused(numbered):
    for number in 1, np.array([1]):
        with pytest.raises(InputError, match=r"pass '1' for the key, or facestore.ImageId\(1\)"):
            numbered.remove_images(number)
    assert numbered.remove_images([3, "1"]).images == 2
    assert numbered.faces(image=ImageId(1)) == numbered.faces()


def test_removing_a_photograph_that_never_had_a_face_is_no_error(numbered):
    numbered.record_images([{"path": "recorded"}])
    with pytest.raises(NotFoundError, match="landscape"):
        numbered.remove_images([3, "landscape"], strict=True)
    removal = numbered.remove_images([3, "recorded", "landscape"])
    assert str(removal) == "Removed 2 images and 1 face. The catalog has no image at or under landscape."


def test_boxes_that_are_corners_throughout_an_import_are_refused(catalog, tmp_path):
    corners = [(0.1, 0.1, 0.3, 0.3), (0.6, 0.6, 0.8, 0.8), None]
    np.savez(tmp_path / "faces.npz", embeddings=vectors(2), image=[1, 2], box=corners[:2])
    with pytest.raises(InputError, match=r"row 1: the box \(0.6, 0.6, 0.8, 0.8\).*corners"):
        catalog.add_faces(vectors(3), list("abc"), boxes=corners)
    with pytest.raises(InputError, match=r"faces.npz.*corners"):
        catalog.import_files(tmp_path / "faces.npz")
    assert catalog.info().images == 0


def test_close_ups_and_one_overhanging_box_among_sound_ones_are_not_taken_for_corners(catalog):
    assert catalog.add_faces(None, ["a", "b"], boxes=[(0.2, 0.1, 0.6, 0.8), (0.4, 0.3, 0.7, 0.8)]) == [1, 2]
    batches = [FaceBatch(["c"], boxes=[(0.6, 0.6, 0.8, 0.8)]), FaceBatch(["d"], boxes=[RIGHT])]
    assert catalog.add_batches(batches).added == 2


def test_imports_work_beside_an_apps_own_columns(catalog):
    for table in "images", "faces", "vectors", "confirmations", "forgotten_faces":
        catalog.sql(f"ALTER TABLE {table} ADD COLUMN value TEXT DEFAULT 'own'", write=True)
    ids = catalog.add_faces(vectors(2), ["a", "b"], keys=[1, 2], names=["Uncle", None])
    assert catalog.add_faces(vectors(2, seed=1), ["a", "b"], keys=[1, 2]) == ids
    catalog.set_embeddings(ids, vectors(2, seed=2))
    assert catalog.sql("SELECT embedding, value FROM vectors") == [(bytes(row), "own") for row in vectors(2, seed=2)]


@pytest.mark.parametrize("shared", [0, 2.5], ids=["strangers at 0", "strangers at 0.86"])
@pytest.mark.parametrize("by", [{"keys": range(20)}, {"boxes": [LEFT] * 20}], ids=["key", "box"])
def test_a_source_with_the_same_image_numbers_is_refused_and_a_new_crop_is_not(catalog, shared, by):
    ours, theirs, noise = (vectors(20, seed, 128) for seed in range(3))
    ids = catalog.add_faces(ours + shared, range(20), names=["Uncle"] * 20, **by)
    before = user_rows(catalog)
    with pytest.raises(ConflictError, match=r"row 0.*replace face 1, in image 0.*set_embeddings"):
        catalog.add_faces(theirs + shared, range(20), **by)
    assert user_rows(catalog) == before
    noise[3] *= 20  # one crop is too poor to recognise
    assert catalog.add_faces(ours + shared + 0.5 * noise, range(20), **by) == ids
