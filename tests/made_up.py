"""Libraries of made-up people, and a catalog's view of them."""

import numpy as np
from face_sets import FaceSet, unit

from facestore.engine.people import pipeline
from facestore.engine.people.unsupervised import Method
from facestore.engine.workers import Workers

HOUSEHOLD = (60, 40, 30, 30, 20, 20, 12, 8) + (4,) * 15 + (1,) * 120


def looks(count, dimension=128):
    return unit(np.random.default_rng(0).normal(size=(1000, dimension)))[:count]


def shots(look, count, seed=1, noise=0.8):
    """Unit vectors around one look, or around a look for each."""
    rng, dimension = np.random.default_rng(seed), np.shape(look)[-1]
    return unit(unit(look) + noise * rng.lognormal(0, 0.15, (count, 1)) * unit(rng.normal(size=(count, dimension))))


def people(sizes=HOUSEHOLD, offset=0.0, dimension=128, noise=0.8, seed=1):
    """Person p has the look `looks(...)[p]`. An `offset` moves all faces towards one pole, as some models do."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    vectors = shots(looks(len(sizes), dimension)[truth], len(truth), seed, noise)
    return FaceSet.of(unit(vectors + offset / dimension**0.5), truth)


def grouped(faces, threads=1, decisions=(), **options):
    """The engine's outcome and fit. `decisions` replaces fields of the library."""
    with Workers(threads) as workers:
        return pipeline.full(faces.library()._replace(**dict(decisions)), Method(workers, **options))


def labels_of(faces, **options):
    return grouped(faces, **options)[0].labels


def largest_share(labels):
    return np.bincount(labels[labels >= 0], minlength=1).max() / len(labels)


def add(catalog, vectors, images=None, **more):
    """Add faces, by default each in a new photograph, and give their ids as an array."""
    start = catalog.info().images
    images = range(len(vectors)) if images is None else images
    return np.array(catalog.add_faces(vectors, [f"{start + image}.jpg" for image in images], **more))


def column(catalog, name, ids):
    """One column of `face_identities` for these faces."""
    found = dict(map(tuple, catalog.sql(f"SELECT face_id, {name} FROM face_identities")))
    return np.array([found[face] for face in np.ravel(ids).tolist()])
