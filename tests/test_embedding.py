"""The web app of docs/embedding.md, used as its users would."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from test_manual import run_examples

import facestore


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("embedding.md")
    names["app"].secret_key = "for this test"
    return names


def client_of(page, user_id):
    client = page["app"].test_client()
    with client.session_transaction() as session:
        session["user_id"] = user_id
    return client


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_threads_decide_and_read_beside_a_regroup_and_the_apps_own_connections(page, journal_mode):
    with page["connected"](1) as connection:
        connection.exec_driver_sql(f"PRAGMA library.journal_mode = {journal_mode}").all()

    def visit(face_id):
        client = client_of(page, 1)
        named = client.post(f"/faces/{face_id}/name", json={"name": f"Guest {face_id}"})
        with page["connected"](1) as connection:
            query = "SELECT person_id FROM library.face_identities WHERE face_id = ?"
            person_id = connection.exec_driver_sql(query, (face_id,)).scalar_one()
        return named.status_code, page["library"].images[face_id - 1] in client.get(f"/people/{person_id}/photos").json

    with facestore.open(page["catalog_path"](1)) as catalog, ThreadPoolExecutor(4) as pool:
        regroup = pool.submit(catalog.regroup)
        assert list(pool.map(visit, range(1, 13))) == [(200, True)] * 12
        regroup.result()
        assert [catalog.face(face_id).name for face_id in range(1, 13)] == [f"Guest {n}" for n in range(1, 13)]
        assert catalog.check().ok


def test_a_user_sees_only_their_own_catalog_and_no_path_of_a_file(page):
    facestore.open(page["catalog_path"](2), create=True).close()
    answers = [client_of(page, user_id).get("/people/1/photos") for user_id in (1, 2, 3, None)]
    assert [answer.status_code for answer in answers] == [200, 404, 503, 401]
    assert ".db" not in answers[2].text
    assert client_of(page, 1).post("/faces/1/name", json={"name": ""}).status_code == 400
