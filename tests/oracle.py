"""The definition of the grouping, as the naive loop, and populations to try it on."""

from fractions import Fraction

import numpy as np


def unit(vectors):
    vectors = np.asarray(vectors, np.float64)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def at_cosines(cosines):
    """Unit vectors with exactly this matrix of cosines."""
    values, directions = np.linalg.eigh(np.asarray(cosines, np.float64))
    assert values.min() > -1e-9, "no vectors have these cosines"
    return directions * np.sqrt(values.clip(0))


def probabilities(vectors, calibration, crop_px=None):
    vectors = unit(vectors)
    sizes = np.full(len(vectors), np.nan) if crop_px is None else np.array(crop_px, np.float64)
    sizes[np.isnan(sizes)] = 128 if np.isnan(sizes).all() else np.nanmedian(sizes)
    slope, intercept, size_weight = calibration
    cosines = np.round(np.einsum("ik,jk->ij", vectors, vectors), 12)
    return 1 / (1 + np.exp(-(slope * cosines + intercept + size_weight * np.log2(np.minimum.outer(sizes, sizes)))))


def naive_groups(probability, images, min_probability, confirmed=None):
    """Merge the best allowed pair of groups until none is good enough. Returns the groups, largest first."""
    count, one = len(probability), 2**30
    confirmed = np.full(count, -1) if confirmed is None else np.asarray(confirmed)
    named = np.logical_and.outer(confirmed >= 0, confirmed >= 0)
    clash = np.equal.outer(images, images) | (named & np.not_equal.outer(confirmed, confirmed))
    fixed = np.rint(probability * one).astype(np.int64)
    groups = [[face] for face in range(count)]
    while len(groups) > 1:
        order, starts = np.concatenate(groups), np.cumsum([0] + [len(group) for group in groups[:-1]])
        sums, clashes = (
            np.add.reduceat(np.add.reduceat(matrix[np.ix_(order, order)].astype(np.int64), starts), starts, 1)
            for matrix in (fixed, clash)
        )
        sizes = np.array([len(group) for group in groups])
        means = np.where(clashes == 0, sums / np.outer(sizes, sizes), -1)
        first, second = np.unravel_index(means.argmax(), means.shape)
        if means[first, second] < Fraction(min_probability) * one:
            break
        groups[first] = sorted(groups[first] + groups.pop(second))
    return sorted(groups, key=lambda group: (-len(group), group[0]))


def naive_confidence(probability, labels, confirmed):
    person = {label: who for label, who in zip(labels, confirmed, strict=True) if who >= 0}
    identity = np.array([f"person {person[label]}" if label in person else f"group {label}" for label in labels])
    confidence = np.zeros(len(labels))
    for face in np.flatnonzero(np.bincount(labels)[labels] > 1):
        matches = (probability[face] >= 0.5) & (np.arange(len(labels)) != face)
        rivals = {identity[face], *(f"person {who}" for who in person.values())}
        best = {who: np.sort(probability[face, matches & (identity == who)])[-10:] for who in rivals}
        if len(own := best[identity[face]]):
            confidence[face] = own.mean() * own.sum() / sum(found.sum() for found in best.values())
    return confidence


def groups_of(labels):
    labels = np.asarray(labels)
    return [np.flatnonzero(labels == label).tolist() for label in range(labels.max(initial=-1) + 1)]


def population(seed, count=120):
    """Lookalike people with shared photographs, confirmations, crop sizes, and exact copies, which tie."""
    rng = np.random.default_rng(seed)
    dimension = int(rng.choice([5, 24, 64, 130]))
    people = unit(unit(rng.normal(size=(12, dimension))) + rng.choice([0, 0.5]) * unit(rng.normal(size=dimension)))
    who = rng.zipf(1.5, count) % len(people)
    vectors = unit(people[who] + rng.uniform(0.6, 1.6, (count, 1)) * unit(rng.normal(size=(count, dimension))))
    copies = rng.integers(count, size=(2, count // 8))
    vectors[copies[0]] = vectors[copies[1]]
    crop_px = np.where(rng.random(count) < 0.1, np.nan, rng.choice([32, 64, 100, 400], count))
    size_weight = float(rng.choice([0, 0.4, -0.3]))
    return {
        "embeddings": vectors.astype(np.float32),
        "images": rng.integers(count * rng.choice([1, 5]), size=count),
        "calibration": (9.0, -2.5 - 6 * size_weight, size_weight),
        "min_probability": float(rng.choice([0.5, 0.8, 0.9])),
        "crop_px": crop_px,
        "confirmed": np.where(rng.random(count) < 0.08, rng.integers(3, size=count), -1),
    }
