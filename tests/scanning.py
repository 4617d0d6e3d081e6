"""A stand-in for the models, which takes each patch of a primary colour for a face, and a small scanned library."""

import os

import numpy as np
import pytest
from photographs import BLUE, GREEN, LEFT, MIDDLE, RED, RIGHT, paint, patch

import facestore
from facestore.jobs import scan as scanning

pytest.importorskip("cv2", reason="the photos extra is not installed")

from facestore.photos import decoding, detection, models

PAIR = {RED: LEFT, GREEN: RIGHT}
TAKEN = "2019:07:04 18:30:00"
LOOSE = (0.025, 0.05, 0.3, 0.6)  # twice as wide and high as LEFT


@pytest.fixture(autouse=True)
def searched(monkeypatch):
    """The names of the files in which faces were looked for."""
    names = []

    class ColourFinder:
        def __init__(self, chosen):
            self.dimension = 8 if chosen.name == "default" else 16

        def find(self, path, orientation):
            names.append(os.path.basename(path))
            picture, header = decoding.decode(path, 400, orientation)
            boxes = {at: box for at, colour in enumerate((RED, GREEN, BLUE)) if (box := patch(picture, colour))}
            noise = np.random.default_rng(list(names[-1].encode())).normal(0, 0.02, self.dimension)
            vectors = [np.eye(self.dimension, dtype="f")[at] + noise.astype("f") for at in boxes]
            sizes = np.full(len(boxes), 60), np.full(len(boxes), 45)
            return detection.Found(header, np.reshape([*boxes.values()], (-1, 4)), *sizes, vectors)

    def locate(folder, recogniser):
        return models.Models(None, None, os.path.basename(recogniser or "default"), True)

    monkeypatch.setattr(detection, "FaceFinder", ColourFinder)
    monkeypatch.setattr(models, "locate", locate)
    monkeypatch.setattr(scanning, "regroup", lambda file, **options: "Regrouped.")
    return names


@pytest.fixture
def folder(tmp_path):
    paint(tmp_path / "photos" / "a.jpg", PAIR, taken=TAKEN)
    paint(tmp_path / "photos" / "trip" / "b.PNG", {BLUE: MIDDLE})
    paint(tmp_path / "photos" / "trip" / "c.webp", {})
    return tmp_path / "photos"


@pytest.fixture
def catalog(tmp_path, folder, searched):
    """Face 1 is Grandma, on the left of a.jpg. Face 2 is on its right, and face 3 is in b.PNG."""
    with facestore.open(tmp_path / "library.db", create=True) as catalog:
        catalog.scan(folder)
        catalog.confirm(1, "Grandma")
        searched.clear()
        yield catalog


def faces(catalog):
    query = """SELECT face_id, path, name, round(box_left, 1) FROM face_identities JOIN faces ON faces.id = face_id
               ORDER BY face_id"""
    return [(face, os.path.basename(path), name, left) for face, path, name, left in catalog.sql(query)]


START = [(1, "a.jpg", "Grandma", 0.1), (2, "a.jpg", None, 0.8), (3, "b.PNG", None, 0.4)]
