"""A synthetic photo library: random vectors that behave like a family's faces. It holds no real face."""

from typing import NamedTuple

import numpy as np

from facestore.records import Array

MODEL = "synthetic"
FAMILY = ("Grandma", "Grandpa", "Mother", "Father", "Daughter", "Son")
FRIENDS = 30
DIMENSION = 128
RESEMBLANCE = 0.45  # how much of a relative's face is the family's
STRANGER_CHANCE = 0.25  # of a passer-by in a photograph


class SyntheticLibrary(NamedTuple):
    """One entry per face."""

    embeddings: Array  # (n, DIMENSION) float32
    images: list[str]
    crop_px: Array
    taken: list[str]
    truth: Array  # who it is: the family first, then friends, then strangers, who each appear once


def synthetic_library(photographs: int = 900, seed: int = 0) -> SyntheticLibrary:
    """A few relatives who look alike and are in most photographs, some friends, and passers-by with small faces."""
    random = np.random.default_rng(seed)
    known = len(FAMILY) + FRIENDS
    popularity = 1 / np.arange(1, known + 1)
    sightings = []
    for photograph in range(photographs):
        present = random.choice(known, random.integers(1, 4), replace=False, p=popularity / popularity.sum())
        sightings += [(photograph, person) for person in present]
        if random.random() < STRANGER_CHANCE:
            sightings.append((photograph, known + photograph))
    image, truth = np.array(sightings).T

    looks = random.normal(size=(known + photographs, DIMENSION))
    looks[: len(FAMILY)] *= np.sqrt(1 - RESEMBLANCE**2)
    looks[: len(FAMILY)] += RESEMBLANCE * random.normal(size=DIMENSION)
    crop_px = np.round(random.lognormal(np.log(np.where(truth < known, 140, 60)), 0.5))
    noise = np.sqrt(0.4 + 45 / crop_px)  # a small face says less about whose it is
    embeddings = looks[truth] + noise[:, None] * random.normal(size=(len(truth), DIMENSION))

    days = np.datetime64("2015-01-01") + np.sort(random.integers(3650, size=photographs))
    images = [f"/synthetic/{days[number].item().year}/{number + 1:04}.jpg" for number in image]
    return SyntheticLibrary(embeddings.astype(np.float32), images, crop_px, days[image].astype(str).tolist(), truth)


def aged(library: SyntheticLibrary, seed: int = 0) -> SyntheticLibrary:
    """The library with some friends' looks changed halfway through, from a little to past recognition."""
    random = np.random.default_rng(seed)
    embeddings = library.embeddings.copy()
    for friend, change in enumerate(np.linspace(1, 3, 9), len(FAMILY)):
        faces = np.flatnonzero(library.truth == friend)
        earlier = faces[: len(faces) // 2]
        look = embeddings[faces].mean(axis=0)
        younger = (look + change * random.normal(size=DIMENSION)) / np.hypot(1, change)
        embeddings[earlier] += younger - look
    return library._replace(embeddings=embeddings)
