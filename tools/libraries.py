"""Synthetic libraries for the benchmarks. They are for timing only: accuracy is judged on real faces.

A *crowd* is an event or press archive, where nobody has more than a few percent of the faces. A *family* is a parent's
library, where five lookalike relatives have 57%. In both, 15% of the faces are strangers who appear once.

A face is its person's appearance at a random age, plus noise that grows as the crop shrinks, plus a share of one
direction common to all poor crops. At 512 dimensions the cosines fall about where an ArcFace-style model puts them, so
`Calibration(16.2, -4.32)` fits.
"""

import numpy as np
from numpy.random import Generator
from scipy.stats import ortho_group

from facestore.records import Array

RELATIVES = {"crowd": [], "family": [0.20, 0.15, 0.10, 0.07, 0.05]}  # each one's share of the faces
STRANGERS = 0.15
FACES_PER_ACQUAINTANCE = 30  # of the whole library
KINSHIP = 0.6  # the weight of the relatives' common look, beside 1 for their own
AGEING = 0.9  # how far an appearance moves in a lifetime
MOST_IN_PHOTOGRAPH = 6
BLOCK = 8192  # vectors made at a time, which bounds the working memory


def synthetic(kind: str, faces: int, dimension: int = 512, seed: int = 1) -> dict[str, Array]:
    """A "crowd" or "family" library: `embeddings` (faces, dimension) float32, and `image`, `crop_px` and `truth`."""
    random = np.random.default_rng(seed)
    truth = draw_people(RELATIVES[kind], faces, random)
    crop_px = (130 * np.exp(random.normal(0, 0.7, faces))).clip(20, 1500).astype(np.float32)
    return {
        "embeddings": draw_embeddings(truth, crop_px, len(RELATIVES[kind]), dimension, random),
        "image": draw_photographs(truth, random),
        "crop_px": crop_px,
        "truth": truth,
    }


def draw_people(relatives: list[float], faces: int, random: Generator) -> Array:
    """Each face's person: first the relatives, then acquaintances by a Zipf-Mandelbrot law, then strangers."""
    flattening = max(10, faces // 8000)
    popularity = 1 / np.arange(flattening, flattening + max(2, faces // FACES_PER_ACQUAINTANCE))
    popularity *= (1 - STRANGERS - sum(relatives)) / popularity.sum()
    *regulars, strangers = random.multinomial(faces, [*relatives, *popularity, STRANGERS])
    counts = regulars + [1] * strangers
    return random.permutation(np.repeat(np.arange(len(counts)), counts))


def draw_photographs(truth: Array, random: Generator) -> Array:
    """Each face's photograph. The next face joins the last one's with a fixed chance, unless its person is there."""
    joins = random.random(len(truth)) < 0.55
    company: list[int] = []
    for face, person in enumerate(truth.tolist()):
        if joins[face] and 0 < len(company) < MOST_IN_PHOTOGRAPH and person not in company:
            company.append(person)
        else:
            joins[face], company = False, [person]
    return np.cumsum(~joins) - 1


def draw_embeddings(truth: Array, crop_px: Array, relatives: int, dimension: int, random: Generator) -> Array:
    """(faces, dimension) unit vectors, whose variance falls off along axes that are not the coordinates."""
    spread = np.exp(np.linspace(0, -1 / 0.55, dimension, endpoint=False, dtype=np.float32))
    axes = ortho_group.rvs(dimension, random_state=random).astype(np.float32)

    def anywhere(count: int) -> Array:
        return normalised(spread * random.standard_normal((count, dimension), np.float32))

    family_look, poor_look = anywhere(2)
    as_child = np.empty((truth.max() + 1, dimension), np.float32)
    as_elder = np.empty_like(as_child)
    for people in blocks(len(as_child)):
        kinship = KINSHIP * (people < relatives)[:, None]
        as_child[people] = normalised(anywhere(len(people)) + kinship * family_look)
        as_elder[people] = normalised(as_child[people] + AGEING * anywhere(len(people)))

    embeddings = np.empty((len(truth), dimension), np.float32)
    for rows in blocks(len(truth)):
        child, elder, pixels = as_child[truth[rows]], as_elder[truth[rows]], crop_px[rows, None]
        vectors = normalised(child + random.random(pixels.shape, np.float32) * (elder - child))
        conditions = np.exp(0.25 * random.standard_normal(pixels.shape, np.float32))  # pose, light and expression
        vectors += conditions * (0.55 + 25 / pixels) * anywhere(len(rows))
        vectors += 14 / pixels * poor_look
        embeddings[rows] = normalised(vectors) @ axes
    return embeddings


def blocks(count: int) -> list[Array]:
    return np.split(np.arange(count), range(BLOCK, count, BLOCK))


def normalised(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
