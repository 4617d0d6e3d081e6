"""A small made-up library for the review page, and the real command serving it."""

import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import accumulate

import numpy as np
import pytest

import facestore

pytest.importorskip("flask", reason="the review extra is not installed")

from PIL import Image

SIZES = (12, 9, 7, 5, 3, 1)  # faces of each person, whose ids follow on: 1 to 12, 13 to 21, and so on
LOOKS = [list(range(end - size + 1, end + 1)) for size, end in zip(SIZES, accumulate(SIZES), strict=True)]
BOX = (0.25, 0.25, 0.5, 0.5)


def vectors_of(people, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.03, (len(people), 64))
    return np.eye(64)[people] + noise


def make_library(folder, together=()):
    """A grouped catalog with a photograph for each face: blue, with the face's box in red, and a year after the last.

    The faces in `together` stand at the right of the photograph of the face 12 before them instead.
    """
    people = np.repeat(np.arange(len(SIZES)), SIZES)
    picture = Image.new("RGB", (80, 60), "blue")
    picture.paste("red", (20, 15, 60, 45))
    face_ids = range(1, len(people) + 1)
    numbers = [face_id - 12 if face_id in together else face_id for face_id in face_ids]
    paths = [str(folder / f"{number}.png") for number in numbers]
    for path in paths:
        picture.save(path)
    boxes = [(0.8, 0.25, 0.2, 0.3) if face_id in together else BOX for face_id in face_ids]
    catalog = facestore.open(folder / "library.db", create=True)
    catalog.add_faces(vectors_of(people), paths, boxes=boxes, taken=[f"{1980 + number}-07-14" for number in numbers])
    catalog.calibrate(pin=facestore.Calibration(16.2, -8.0))
    catalog.regroup()
    return catalog


def make_family(folder):
    """A library in which the two largest clusters share six photographs."""
    return make_library(folder, together=range(13, 19))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The file that `catalog` copies. A test module may have another by this name."""
    with make_family(tmp_path_factory.mktemp("family")) as catalog:
        return catalog.path


@pytest.fixture
def catalog(original, tmp_path):
    with facestore.open(shutil.copy(original, tmp_path)) as catalog:
        yield catalog


def name(catalog, face_id, person):
    """Name a face's cluster and regroup. Gives the person's id."""
    person_id = catalog.name_cluster(cluster_of(catalog, face_id), person).person_id
    catalog.regroup(quick=True)
    return person_id


def name_everyone(catalog):
    """Name each cluster for its first face. Gives the people's ids."""
    return [name(catalog, look[0], f"Person {look[0]}") for look in LOOKS[:5]]


def faces_of(catalog, person):
    return sorted(face.face_id for face in catalog.faces(person))


def doubt_suggestion(catalog, person):
    """Make one of a person's suggestions worth a question. Gives the face's id."""
    face_id = catalog.faces(person, status="suggested")[0].face_id
    catalog.sql("UPDATE suggestions SET confidence = 0.6 WHERE face_id = ?", [face_id], write=True)
    return face_id


def doubt_confirmation(catalog, face_id, likelier=None):
    query = """INSERT OR REPLACE INTO doubts (face_id, person_id, probability, likelier_person_id)
               SELECT face_id, person_id, 0.05, ? FROM confirmations WHERE face_id = ?"""
    catalog.sql(query, [likelier, face_id], write=True)


def regrouped(catalog):
    eventually(lambda: not catalog.info().needs_regroup)


def cluster_of(catalog, face_id):
    return catalog.sql("SELECT cluster_id FROM face_identities WHERE face_id = ?", [face_id])[0][0]


def look_alike(catalog, face_id, other_face_id, probability):
    pair = [cluster_of(catalog, face_id), cluster_of(catalog, other_face_id), probability]
    catalog.sql("INSERT OR REPLACE INTO lookalikes VALUES (?, ?, ?)", pair, write=True)


def decisions(catalog):
    tables = ("people", "confirmations", "rejections", "ignored_faces", "marks", "marked_faces")
    return {table: rows for table in tables if (rows := list(map(tuple, catalog.sql(f"SELECT * FROM {table}"))))}


def eventually(look, seconds=30):
    """What `look` gives once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@contextmanager
def served(catalog):
    """The link that `facestore review` prints. It must then stop at Ctrl-C, with no traceback."""
    command = [sys.executable, "-m", "facestore", "review", str(catalog.path)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on its deafness
    server = subprocess.Popen(command, **pipes)
    signal.signal(signal.SIGINT, before)
    with server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
            try:
                errors = server.communicate(timeout=60)[1]  # which also waits for the processes that it started
            finally:
                server.kill()
    assert server.returncode == 0 and "Traceback" not in errors, errors
