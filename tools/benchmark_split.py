#!/usr/bin/env python3
"""How often `split` leaves one real person whole, and how often it takes two fused people apart.

tools/benchmark_split.py FOLDER     # .npz sets with `embeddings`, `image` and `truth`
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import facestore
from facestore.records import Array

LEAST_FACES = 10
PEOPLE = 70
PURITY = 0.9


def comes_out_right(catalog: facestore.Catalog, ids: Array, truth: Array, people: set[int]) -> bool:
    """Confirm their faces as one person, and see whether each comes back as one group."""
    faces = np.isin(truth, list(people))
    catalog.confirm(ids[faces], "Fused")
    proposal = catalog.split("Fused")
    catalog.undo()
    groups = proposal.groups if proposal else [ids[faces]]
    majorities = sum(np.bincount(truth[np.searchsorted(ids, group)]).max() for group in groups)
    return len(groups) == len(people) and majorities >= PURITY * faces.sum()


def measure(path: Path) -> list[float]:
    with np.load(path) as data:
        vectors, truth = data["embeddings"].astype(np.float32), data["truth"]
    people = np.flatnonzero(np.bincount(truth[truth >= 0]) >= LEAST_FACES)[:PEOPLE]
    centres = np.array([vectors[truth == person].mean(0) for person in people]) - vectors.mean(0)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    lookalike = people[np.argsort(centres @ centres.T)[:, -2]]
    with tempfile.TemporaryDirectory() as folder, facestore.open(f"{folder}/library.db", create=True) as catalog:
        ids = np.array(catalog.import_files(path).ids)
        catalog.calibrate(refit=True)
        return [
            np.mean([comes_out_right(catalog, ids, truth, {*pair}) for pair in zip(people, others, strict=True)])
            for others in (people, np.roll(people, len(people) // 2), lookalike)
        ]


if __name__ == "__main__":
    print("| set | one person left whole | two strangers parted | two lookalikes parted |\n| --- | --- | --- | --- |")
    for path in sorted(Path(sys.argv[1]).glob("*_*.npz")):
        print(f"| {path.stem} | {' | '.join(f'{share:.0%}' for share in measure(path))} |", flush=True)
