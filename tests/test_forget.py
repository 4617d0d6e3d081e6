import pytest
from small_library import shell, shown, small_catalog, vectors
from stored import user_rows

import facestore
from facestore import InputError, NotFoundError

BOX = (0.1, 0.1, 0.2, 0.2)


@pytest.fixture
def catalog(tmp_path):
    with small_catalog(tmp_path / "library.db") as catalog:
        yield catalog


def test_no_name_or_vector_of_a_forgotten_person_stays_in_the_bytes(catalog):
    catalog.confirm(13, "Godmother")
    catalog.delete_person("Godmother")
    catalog.name_cluster(1, "Oldname")
    catalog.apply_split("Oldname", [6], "Cousin")
    catalog.rename("Oldname", "Godmother")
    catalog.confirm(11, "Duplicate")
    catalog.rename("Duplicate", "Secondcopy")
    catalog.merge("Secondcopy", "Godmother")
    catalog.reject(7, "Godmother")
    catalog.confirm(8, "Uncle")
    codes = [row.code for row in catalog.sql("SELECT code FROM face_index WHERE rowid < 4")]
    shell(catalog, "PRAGMA secure_delete = OFF; CREATE TABLE t AS SELECT * FROM vectors, people; DROP TABLE t")
    secrets = [b"Godmother", b"Oldname", b"Duplicate", b"Secondcopy", *map(bytes, vectors(13)[[0, 1, 2, 10]]), *codes]
    assert all(secret in catalog.path.read_bytes() for secret in secrets)
    catalog.forget("Godmother")
    assert [secret for secret in secrets if secret in catalog.path.read_bytes()] == []
    assert list(catalog.path.parent.iterdir()) == [catalog.path]
    assert shown(catalog, 4, 6, 8) == ["grouped", "confirmed Cousin", "confirmed Uncle"]
    assert [row.summary for row in catalog.history()] == ["Confirmed 1 face as Uncle."]
    assert catalog.check().problems == ()


def test_a_deleted_person_can_still_be_forgotten(catalog):
    catalog.confirm([1, 2], "Neighbour")
    catalog.delete_person("Neighbour")
    catalog.confirm(2, "Uncle")
    assert catalog.forget("neighbour").face_ids == [1]
    assert b"Neighbour" not in catalog.path.read_bytes()
    assert shown(catalog, 2) == ["confirmed Uncle"] and catalog.check().ok


def test_a_forgotten_name_goes_also_from_someone_who_bore_it_by_mistake(catalog):
    catalog.confirm(1, "Neighbour")
    catalog.confirm(7, "Uncle")
    catalog.rename(2, "Neighbour")
    catalog.confirm(8, 2)
    catalog.rename(2, "Cousin")
    catalog.forget(1)
    assert b"Neighbour" not in catalog.path.read_bytes()
    assert shown(catalog, 7, 8) == ["confirmed Cousin"] * 2


def test_forgetting_a_former_name_says_whose_it_is_now(catalog):
    catalog.confirm(1, "Neighbour")
    catalog.rename("Neighbour", "Uncle")
    with pytest.raises(NotFoundError, match=r"Neighbour is now Uncle \(person 1\)"):
        catalog.forget("Neighbour")


def test_forget_shows_first_what_it_will_erase_and_takes_suggested_faces_only_on_request(catalog):
    catalog.name_cluster(1, "Neighbour")
    before = user_rows(catalog)
    plan = catalog.forget("Neighbour", dry_run=True)
    assert (plan.face_ids, plan.suggested_kept, plan.history_entries) == ([1, 2, 3], 3, 1)
    assert all(words in str(plan) for words in ("would erase", "cannot be undone", "Backups", "sidecars"))
    assert user_rows(catalog) == before
    assert catalog.forget("Neighbour", suggested=True).face_ids == [1, 2, 3, 4, 5, 6]
    assert catalog.info().faces == 7


def test_a_forgotten_face_is_not_imported_again_by_box_key_or_vector(catalog):
    catalog.add_faces(vectors(2, seed=1), ["keyed", "bare"], keys=["k", None], names=["Neighbour"] * 2)
    catalog.confirm(6, "Neighbour")
    catalog.forget("Neighbour")
    catalog.move_images("/photos", "/moved")
    assert catalog.add_faces(None, ["/moved/6.jpg"] * 2, boxes=[BOX, (0.6, 0.1, 0.2, 0.2)]) == [None, 10]
    assert catalog.add_faces(2 * vectors(2, seed=1)[1:], ["bare"]) == [None]
    catalog.remove_images(["/moved/6.jpg", "keyed", "bare"])
    embeddings = [*vectors(2, seed=2), vectors(2, seed=1)[1]]
    images, boxes = ["/moved/6.jpg", "keyed", "bare"], [(0.11, 0.1, 0.2, 0.21), None, None]
    ids = catalog.add_faces(embeddings, images, keys=[None, "k", None], boxes=boxes, names=["Neighbour"] * 3)
    assert (ids, catalog.people()) == ([None] * 3, [])


def test_a_name_on_a_forgotten_face_in_a_copy_of_its_photograph_stays_out(catalog):
    catalog.confirm(1, "Neighbour")
    catalog.forget("Neighbour")
    assert catalog.add_faces(vectors(13)[:1], ["copy.jpg"], boxes=[BOX]) == [None]
    assert catalog.add_faces(None, ["copy.jpg"], boxes=[BOX], names=["Neighbour"]) == [None]
    assert catalog.people() == []


def test_forget_cannot_be_part_of_a_transaction(catalog):
    catalog.confirm(1, "Neighbour")
    with catalog.transaction(), pytest.raises(InputError, match="inside a transaction"):
        catalog.forget("Neighbour")


def test_forget_erases_the_faces_of_someone_deleted_under_the_same_name(catalog):
    catalog.confirm(range(1, 10), "Neighbour")
    catalog.delete_person("Neighbour")
    catalog.confirm(10, "Neighbour")
    assert catalog.forget("Neighbour").face_ids == list(range(1, 11))
    assert not any(bytes(vector) in catalog.path.read_bytes() for vector in vectors(13)[:10])


@pytest.mark.parametrize(
    "erase", [lambda catalog: catalog.forget("Aunt"), lambda catalog: catalog.change_model("other")]
)
def test_no_mean_that_includes_an_erased_vector_stays(catalog, erase):
    mean = vectors(13)[:6].mean(axis=0)
    catalog.sql("INSERT INTO cluster_vectors (cluster_id, mean) VALUES (1, ?), (2, ?)", [mean, mean], write=True)
    catalog.apply_split(None, [5, 6], "Aunt")
    catalog.detach(7, "Aunt")
    erase(catalog)
    assert bytes(mean) not in catalog.path.read_bytes()


def test_forget_leaves_no_record_of_regroups_merges_or_folded_names(catalog):
    catalog.confirm(1, "Godmother")
    catalog.set_birth_date("Godmother", "1947-11-05")
    catalog.merge("Godmother", catalog.confirm(7, "Stepsister").person_id)
    catalog.regroup()
    assert catalog.sql("SELECT * FROM identity_changes")
    catalog.forget("Stepsister")
    assert catalog.sql("SELECT * FROM regrouped_faces") == []
    assert not any(secret in catalog.path.read_bytes() for secret in (b"stepsister", b"godmother", b"1947-11-05"))


def test_forget_names_the_nightly_backups_that_remain(catalog, tmp_path):
    catalog.confirm(1, "Neighbour")
    copies = [catalog.maintain(tmp_path / "backups", keep=2, quick=True).backup for _ in range(3)]
    erasure = catalog.forget("Neighbour")
    assert list(erasure.kept_backups) == copies[1:]
    assert all(str(copy) in str(erasure) and copy.exists() for copy in copies[1:])


def test_forget_names_the_copies_that_backup_made_and_a_restore_is_none(catalog, tmp_path):
    catalog.confirm(1, "Neighbour")
    (tmp_path / "drive").mkdir()
    kept, deleted = catalog.backup(tmp_path / "drive"), catalog.backup(tmp_path / "deleted.db")
    deleted.unlink()
    with facestore.open(kept) as copy:
        copy.backup(catalog.path, overwrite=True)
    assert list(kept.parent.iterdir()) == [kept]
    erasure = catalog.forget("Neighbour")
    assert erasure.kept_backups == (kept,) and str(kept) in str(erasure)
