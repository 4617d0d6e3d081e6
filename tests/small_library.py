"""A small catalog with clusters written by hand, for tests of decisions that need no engine."""

import subprocess
from shutil import which

import numpy as np
import pytest

import facestore

FIRST, SECOND, THIRD, LONER = [1, 2, 3, 4, 5, 6], [7, 8, 9, 10], [11, 12], 13
"""The faces of clusters 1, 2 and 3, surest first, and a face alone. Faces 6 and 10 share a photograph."""


def vectors(count, seed=0, dimension=16):
    return np.random.default_rng(seed).standard_normal((count, dimension)).astype(np.float32)


def small_catalog(path):
    catalog = facestore.open(path, create=True)
    images = [f"/photos/{6 if face == 10 else face}.jpg" for face in range(1, 14)]
    boxes = [(0.6 if face == 10 else 0.1, 0.1, 0.2, 0.2) for face in range(1, 14)]
    catalog.add_faces(vectors(13), images, boxes=boxes, model="first")
    for cluster, faces in enumerate([FIRST, SECOND, THIRD], 1):
        catalog.sql("INSERT INTO clusters (id) VALUES (?)", [cluster], write=True)
        for face in faces:
            query = "INSERT INTO suggestions (face_id, cluster_id, confidence) VALUES (?, ?, ?)"
            catalog.sql(query, [face, cluster, 1 - face / 100], write=True)
    return catalog


def identities(catalog):
    return [tuple(row) for row in catalog.sql("SELECT * FROM face_identities ORDER BY face_id")]


def shown(catalog, *face_ids):
    """Each face's status, with its person's name if it has one."""
    rows = {row.face_id: row for row in catalog.faces()}
    return [f"{rows[face].status} {rows[face].name or ''}".strip() for face in face_ids]


def shell(catalog, script):
    """Run SQL in the sqlite3 shell: another process, with no extension and with foreign keys off."""
    if not which("sqlite3"):
        pytest.skip("the sqlite3 shell is not installed")
    command = ["sqlite3", "-bail", "-batch", str(catalog.path)]
    return subprocess.run(command, input=script, capture_output=True, text=True, check=False)


def marking(verdict, one, other):
    """The SQL by which another client marks two lists of faces."""
    members = ", ".join(f"((SELECT max(id) FROM marks), {face}, {1 + (face in other)})" for face in (*one, *other))
    return f"INSERT INTO marks (verdict) VALUES ('{verdict}'); INSERT INTO marked_faces VALUES {members};"
