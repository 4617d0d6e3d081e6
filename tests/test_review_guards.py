"""The guards, against the real command on loopback."""

import json
import re
import sys
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from reviewing import BOX, Image, decisions, make_library, served

from facestore.cli import main

IGNORE = json.dumps({"face_ids": [1]})
JSON = {"Content-Type": "application/json"}
READS = ("", "static/main.js", "api/people", "api/status", "crop/1", "photograph/1")


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with make_library(tmp_path_factory.mktemp("guards")) as catalog:
        yield catalog


@pytest.fixture(scope="module")
def link(catalog):
    with served(catalog) as link:
        yield urlsplit(link)


def ask(link, path, headers=None, body=None, method=None, prefix=None):
    connection = HTTPConnection(link.hostname, link.port)
    connection.request(method or ("POST" if body else "GET"), (prefix or link.path) + path, body, headers or {})
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def test_the_link_is_on_loopback_with_a_long_token(link):
    assert link.hostname == "127.0.0.1"
    assert re.fullmatch(r"/[\w-]{32}/", link.path)
    assert [ask(link, path).status for path in READS] == [200] * len(READS)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's table of sockets")
def test_it_listens_on_no_other_address(link):
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
    listening = [row[1] for row in rows if row[1].endswith(f":{link.port:04X}") and row[3] == "0A"]
    assert listening == [f"0100007F:{link.port:04X}"]


def test_nothing_is_served_or_written_without_the_token(link, catalog):
    for prefix in "/", "/wrong/", "/%C3%A9/", link.path[:-2] + "/", link.path[:-1] + "x/", "/x" + link.path:
        for response in [ask(link, path, prefix=prefix) for path in READS]:
            assert response.status == 403
            assert link.path[1:-1] not in response.body.decode() + str(response.headers)
        assert ask(link, "api/do/ignore", JSON, IGNORE, prefix=prefix).status == 403
    assert decisions(catalog) == {}


@pytest.mark.parametrize("host", ["example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""])
def test_another_host_name_is_refused_even_with_the_token(link, host):
    assert {ask(link, path, {"Host": host}).status for path in READS} == {403}


def test_localhost_and_a_forwarded_port_are_accepted(link):
    assert ask(link, "", {"Host": "localhost:8123"}).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        JSON | {"Origin": "https://example.test"},
        JSON | {"Origin": "http://127.0.0.1:1"},
        JSON | {"Origin": "null"},
        JSON | {"Sec-Fetch-Site": "cross-site"},
        JSON | {"Sec-Fetch-Site": "same-site"},
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/x-www-form-urlencoded"},
    ],
)
def test_a_write_from_another_site_is_refused_even_with_the_token(link, catalog, headers):
    assert ask(link, "api/do/ignore", headers, IGNORE).status in (403, 415)
    assert decisions(catalog) == {}


def test_a_write_from_the_page_itself_is_accepted(link):
    headers = JSON | {"Origin": f"http://{link.netloc}", "Sec-Fetch-Site": "same-origin"}
    assert ask(link, "api/do/unignore", headers, IGNORE).status == 200


def test_no_other_site_is_given_leave_and_no_link_writes(link):
    preflight = ask(link, "api/do/ignore", {"Origin": "https://example.test"}, method="OPTIONS")
    assert preflight.status == 403 and "Access-Control-Allow-Origin" not in preflight.headers
    assert ask(link, "api/do/ignore?face_ids=1").status == 405


def test_every_response_forbids_framing_caching_and_outside_sources(link):
    for path in (*READS, "nowhere"):
        headers = ask(link, path).headers
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(headers["Content-Security-Policy"].split("; "))
        assert headers["Cache-Control"] == "no-store"


def test_no_file_is_served_by_its_path(link, catalog):
    photograph = catalog.faces(limit=1)[0].path
    for path in "static/../app.py", "static/..%2Fapp.py", f"static/{photograph}", f"photograph/{photograph}":
        response = ask(link, path)
        assert response.status in (308, 404) and b"import" not in response.body and b"PNG" not in response.body


def test_a_file_that_the_catalog_names_is_served_only_as_a_picture(link, catalog, tmp_path):
    letter, located = tmp_path / "letter.jpg", tmp_path / "located.jpg"
    letter.write_text("a private letter")
    Image.new("RGB", (40, 40)).save(located, comment="a private place")
    face_ids = catalog.add_faces(None, [str(letter), str(located)], boxes=[BOX, BOX])
    for path, face_id, status in zip((letter, located), face_ids, (400, 200), strict=True):
        for address in f"crop/{face_id}", f"photograph/{catalog.faces(image=path)[0].image_id}":
            response = ask(link, address)
            assert response.status == status and b"private" not in response.body.replace(bytes(tmp_path), b"")
    assert Image.open(BytesIO(response.body)).size == (40, 40)


def test_a_port_in_use_is_reported(link, catalog):
    result = CliRunner().invoke(main, ["review", str(catalog.path), "--port", str(link.port)])
    assert result.exit_code == 1 and f"cannot listen on port {link.port}" in result.output


def test_without_the_extra_the_command_says_what_to_install(catalog, monkeypatch):
    monkeypatch.delitem(sys.modules, "facestore.review", raising=False)
    monkeypatch.setitem(sys.modules, "waitress", None)
    result = CliRunner().invoke(main, ["review", str(catalog.path)])
    assert result.exit_code == 1 and "needs the review extra" in result.output
