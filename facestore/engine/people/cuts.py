"""Split and tune: the same grouping at other probabilities.

Merges never rise in probability, so one tree grown to the loosest probability holds the grouping at every stricter one.
"""

from __future__ import annotations

import numpy as np

from facestore.engine.exact.blocks import members
from facestore.engine.exact.grouping import by_size, grow
from facestore.engine.exact.pairs import Faces
from facestore.engine.people.calibration import Profile
from facestore.engine.workers import Workers
from facestore.records import Array, Fit, Library

SPLIT_PROBABILITIES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999)
# tools/benchmark_split.py measures what these four catch and what they cut by mistake.
COVERED_SHARE = 0.6  # the substantial groups hold at least this share of the faces
SAME_PERSON = 0.6  # groups whose cross pairs are this much as alike as the looser one's own are one person's two looks
CLEAR_GAP = 3.0  # unless they fall short by this many of their standard deviations, as lookalikes' do
LEAST_CONTRAST = 2.0  # in log odds, between a pair within the looser group and a pair across the two


def split(
    library: Library, fit: Fit, min_probability: float | None, workers: Workers
) -> tuple[list[Array], float] | None:
    """Two or more groups of rows, largest first, and the probability that gave them; None if the faces are one."""
    faces = Faces.of(library.vectors, library.image, fit.calibration, library.crop_px, None)
    tree = grow(faces, min_probability or SPLIT_PROBABILITIES[0], workers)
    everyone = np.arange(faces.total)
    if min_probability is not None:
        groups = members(tree.cut(), everyone)
        return (groups, min_probability) if len(groups) > 1 else None
    substantial = min(max(2 if faces.total < 12 else 3, faces.total // 20), 20)
    for probability in SPLIT_PROBABILITIES:
        groups = [rows for rows in members(tree.cut(probability), everyone) if len(rows) >= substantial]
        if sum(map(len, groups)) < COVERED_SHARE * faces.total:
            break
        people = groups[:1]
        for rows in groups[1:]:
            if all(_are_two(library.vectors[rows], library.vectors[other], fit) for other in people):
                people.append(rows)
        if len(people) > 1:
            return _gather(library.vectors, people), probability
    return None


def _are_two(one: Array, other: Array, fit: Fit) -> bool:
    """Whether two groups lie apart by more than one person's looks do. Cosines count from where strangers lie."""
    within = min((float(np.square(rows.sum(0)).sum()) / len(rows) - 1) / (len(rows) - 1) for rows in (one, other))
    between = float(one.mean(0) @ other.mean(0))
    strangers = min(Profile.of(fit).scale.cosine(0), between)
    spread = float((one[:256] @ other[:256].T).std()) if min(len(one), len(other)) >= 8 else np.inf  # too few to tell
    apart = between - strangers < SAME_PERSON * (within - strangers) or within - between > CLEAR_GAP * spread
    return apart and fit.calibration.slope * (within - between) > LEAST_CONTRAST


def _gather(vectors: Array, groups: list[Array]) -> list[Array]:
    """The groups, with each loose face in the one that it is most like."""
    labels = (vectors @ np.array([vectors[rows].mean(0) for rows in groups]).T).argmax(1)
    for label, rows in enumerate(groups):
        labels[rows] = label
    return members(by_size(labels), np.arange(len(labels)))


def tune(
    library: Library, fit: Fit, probabilities: list[float], workers: Workers
) -> list[tuple[float, float, int, float, int]]:
    """For each probability: itself, its cosine, the groups of two or more, the share of faces in them, the largest."""
    faces = Faces.of(library.vectors, library.image, fit.calibration, library.crop_px, library.confirmed)
    tree, typical_size = grow(faces, min(probabilities), workers), float(np.median(faces.log_size))
    table = []
    for probability in probabilities:
        sizes = np.bincount(tree.cut(probability))
        grouped = sizes[sizes > 1]
        cosine = fit.calibration.cosine_at(probability, typical_size)
        table.append((probability, cosine, len(grouped), float(grouped.sum() / faces.total), int(sizes.max())))
    return table
