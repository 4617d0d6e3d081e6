"""A small made-up library for the review page, and the real command serving it."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import facestore

pytest.importorskip("flask", reason="the review extra is not installed")

from PIL import Image

SIZES = (12, 9, 7, 5, 3, 1)  # faces of each person, whose ids follow on: 1 to 12, 13 to 21, and so on
BOX = (0.25, 0.25, 0.5, 0.5)


def vectors_of(people, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.03, (len(people), 64))
    return np.eye(64)[people] + noise


def make_library(folder):
    """A grouped catalog with a photograph for each face: blue, with the face's box in red."""
    people = np.repeat(np.arange(len(SIZES)), SIZES)
    picture = Image.new("RGB", (80, 60), "blue")
    picture.paste("red", (20, 15, 60, 45))
    paths = [str(folder / f"{number}.png") for number in range(1, len(people) + 1)]
    for path in paths:
        picture.save(path)
    catalog = facestore.open(folder / "library.db", create=True)
    catalog.add_faces(vectors_of(people), paths, boxes=[BOX] * len(people))
    catalog.calibrate(pin=facestore.Calibration(16.2, -8.0))
    catalog.regroup()
    return catalog


def cluster_of(catalog, face_id):
    return catalog.sql("SELECT cluster_id FROM face_identities WHERE face_id = ?", [face_id])[0][0]


def look_alike(catalog, face_id, other_face_id, probability):
    pair = [cluster_of(catalog, face_id), cluster_of(catalog, other_face_id), probability]
    catalog.sql("INSERT OR REPLACE INTO lookalikes VALUES (?, ?, ?)", pair, write=True)


def decisions(catalog):
    tables = ("people", "confirmations", "rejections", "ignored_faces", "face_pairs")
    return {table: rows for table in tables if (rows := list(map(tuple, catalog.sql(f"SELECT * FROM {table}"))))}


def eventually(look, seconds=180):
    """What `look` gives once that is true. The wait allows for a first compile."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@contextmanager
def served(catalog):
    """The link that `facestore review` prints. It must then stop at Ctrl-C, with no traceback."""
    command = [sys.executable, "-m", "facestore", "review", str(catalog.path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
            try:
                errors = server.communicate(timeout=60)[1]  # which also waits for the processes that it started
            finally:
                server.kill()
    assert server.returncode == 0 and "Traceback" not in errors, errors
