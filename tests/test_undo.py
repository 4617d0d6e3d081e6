import pytest
from small_library import identities, shell, shown, small_catalog, vectors
from stored import user_rows

import facestore
from facestore import ConflictError, NotFoundError
from facestore.catalog.decisions.changes import TABLES


@pytest.fixture
def catalog(tmp_path):
    with small_catalog(tmp_path / "library.db") as catalog:
        yield catalog


@pytest.mark.parametrize(
    "decision",
    [
        ("confirm", [1, 5, 7], "Uncle"),
        ("confirm", 6, "Grandma"),
        ("unconfirm", [1, 2, 3]),
        ("reject", [1, 4], "Grandma"),
        ("ignore", [1, 7]),
        ("unignore", 13),
        ("name_cluster", 2, "Grandma"),
        ("name_cluster", 1, "Uncle", True),
        ("ignore_cluster", 2),
        ("detach", 7),
        ("detach", [7, 8], "Uncle"),
        ("apply_split", None, [8, 9], "Uncle"),
        ("mark_same", 2, 3),
        ("mark_different", 1, 2),
        ("apply_split", "Grandma", [1, 2, 3], "Her sister"),
        ("apply_split", "Grandma", [4, 5], "Her sister"),
        ("add_person", "Grandma"),
        ("rename", "Grandma", "Nan"),
        ("merge", "Grandma", "Cousin"),
        ("hide", "Grandma"),
        ("set_birth_date", "Grandma", "1950-03-21"),
        ("delete_person", "Grandma"),
        ("set_cover", "Grandma", 5),
    ],
    ids=str,
)
def test_undo_after_a_restart_restores_the_tables_and_the_views(catalog, decision):
    catalog.name_cluster(1, "Grandma")
    catalog.reject(6, "Grandma")
    catalog.ignore(13)
    catalog.add_person("Cousin")
    before = user_rows(catalog), identities(catalog)
    made = getattr(catalog, decision[0])(*decision[1:])
    assert catalog.history(limit=1)[0][::2] == (made.history_id, decision[0])
    with facestore.open(catalog.path) as reopened:
        assert str(reopened.undo()) == f"Undone: {made.summary}"
    assert (user_rows(catalog), identities(catalog)) == before
    assert catalog.check().problems == ()


def test_with_no_history_there_is_nothing_to_undo(catalog):
    catalog.unconfirm(1)
    with pytest.raises(NotFoundError, match="nothing to undo"):
        catalog.undo()


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM confirmations WHERE face_id = 7",
        "UPDATE confirmations SET person_id = 1 WHERE face_id = 1",
        "UPDATE people SET name = 'Great-uncle' WHERE name = 'Uncle'",
        "INSERT INTO rejections VALUES (1, 1)",
        "DELETE FROM people WHERE id = 1",
    ],
)
def test_undo_refuses_when_another_program_changed_the_rows_and_can_be_told_to_pass(catalog, script):
    catalog.confirm(1, "Grandma")
    catalog.confirm([1, 7], "Uncle")
    assert shell(catalog, script).returncode == 0
    before = user_rows(catalog)
    with pytest.raises(ConflictError, match=r"cannot undo .*discard"):
        catalog.undo()
    assert user_rows(catalog) == before
    catalog.undo(discard=True)
    assert (len(catalog.history()), user_rows(catalog)["confirmations"]) == (1, before["confirmations"])


def test_undo_passes_over_removed_faces_and_keeps_a_person_that_an_import_has_used(catalog):
    catalog.confirm([1, 2], "Grandma")
    catalog.remove_faces(1)
    (imported,) = catalog.add_faces(vectors(1), ["/new.jpg"], names=["Grandma"])
    assert "Grandma stays" in str(catalog.undo())
    assert shown(catalog, 2, imported) == ["grouped", "confirmed Grandma"]


def test_decisions_in_a_failed_transaction_leave_no_history(catalog):
    with pytest.raises(NotFoundError), catalog.transaction():
        catalog.confirm(1, "Grandma")
        catalog.confirm(99, "Grandma")
    assert catalog.history() == catalog.people() == []


def test_undo_of_an_expected_entry_refuses_once_another_is_the_latest(catalog):
    first, second = catalog.confirm(1, "Grandma"), catalog.ignore(13)
    with pytest.raises(ConflictError, match="the latest decision is 2"):
        catalog.undo(history_id=first.history_id)
    assert catalog.undo(history_id=second.history_id).history_id == 2


def test_undo_gives_a_cluster_back_a_name_that_one_confirmation_would_not(catalog):
    catalog.confirm(11, "Grandma")
    catalog.name_cluster(1, "Grandma")
    before = identities(catalog)
    for action, *arguments in ("unconfirm", 11), ("delete_person", "Grandma"):
        getattr(catalog, action)(*arguments)
        catalog.undo()
        assert identities(catalog) == before


def test_an_apps_own_columns_and_triggers_disturb_no_decision_and_no_undo(catalog):
    added = "".join(f"ALTER TABLE {table} ADD COLUMN app_note ANY DEFAULT 'new';" for table in TABLES)
    script = """ALTER TABLE people ADD COLUMN app_upper TEXT AS (upper(name));
                CREATE TABLE app_log (face_id);
                CREATE TRIGGER app_logged AFTER INSERT ON confirmations BEGIN
                    INSERT INTO app_log VALUES (NEW.face_id);
                    UPDATE people SET hidden = 0 WHERE id = NEW.person_id;
                END;
                CREATE TRIGGER app_dated AFTER UPDATE OF name ON people BEGIN
                    UPDATE people SET born = '2000-01-01' WHERE id = NEW.id;
                END"""
    assert shell(catalog, added + script).stderr == ""
    catalog.name_cluster(1, "Grandma")
    catalog.hide("Grandma")
    catalog.sql("UPDATE people SET app_note = x'00ff'; UPDATE confirmations SET app_note = face_id", write=True)
    before = user_rows(catalog), identities(catalog)
    catalog.rename("Grandma", "Nan")
    catalog.apply_split("Nan", [3, 4], "Aunt")
    catalog.reject(5, "Aunt")
    catalog.ignore_cluster(2)
    catalog.merge("Nan", "Aunt")
    catalog.delete_person("Aunt")
    for _ in range(6):
        catalog.undo()
    assert (user_rows(catalog), identities(catalog)) == before
    assert catalog.check().ok and catalog.regroup().faces == 13


def test_undo_keeps_a_new_person_whom_an_apps_table_refers_to(catalog):
    catalog.confirm(1, "Grandma")
    shell(catalog, "CREATE TABLE contacts (person_id REFERENCES people); INSERT INTO contacts VALUES (1)")
    assert "Grandma stays" in str(catalog.undo())
    assert shown(catalog, 1) == ["grouped"]
