"""Time what needs no engine: import, opening, the views, listings and decisions. Also give the file's size.

    python tools/benchmark_views.py [--faces 100000] [--cpu]

The library is synthetic. Its clusters are written by SQL, not found: one person has a fifth of the faces, 200 are
named, and the sizes fall off as 1 / rank. Times are the best of three, except for changes.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import facestore

DIMENSION = 512
NAMED = 200
TYPICAL = 40  # the rank of a typical person, with about 200 faces in 100,000
VIEWS = {
    "face_identities": ("person_id", "name", "cluster_id", "image_id", "path"),
    "person_photos": ("person_id", "name", "image_id", "path"),
    "photo_people": ("image_id", "path"),
    "person_summaries": ("person_id", "name"),
    "cluster_summaries": ("person_id", "name", "cluster_id"),
    "uncertain_suggestions": ("person_id", "name", "image_id", "path"),
    "face_runners_up": ("person_id", "name", "image_id"),
    "companions": ("person_id", "name"),
    "cluster_lookalikes": ("person_id", "name", "cluster_id"),
}
GROUP = """
    INSERT INTO clusters (id) SELECT DISTINCT value FROM json_each(:labels) ORDER BY 1;
    INSERT INTO suggestions (face_id, cluster_id, confidence)
        SELECT min(faces.id), value, (faces.id * 7919 % 1000) / 1000.0
        FROM json_each(:labels) CROSS JOIN faces ON faces.id = json_each.key + 1 GROUP BY image_id, value;
    DELETE FROM clusters WHERE id IN (SELECT cluster_id FROM cluster_summaries WHERE size < 2);
    INSERT INTO lookalikes SELECT id, id / 2, (id % 100) / 100.0 FROM clusters WHERE id / 2 IN (SELECT id FROM clusters)
"""
RUNNERS_UP = "INSERT INTO runners_up SELECT face_id, face_id % ? + 1, 0.1 FROM suggestions WHERE confidence < 0.5"


class Stopwatch:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock

    def __call__(self, label: str, work: Callable[[], object], runs: int = 3) -> float:
        seconds = []
        for _ in range(runs):
            start = self.clock()
            work()
            seconds.append(self.clock() - start)
        print(f"{1000 * min(seconds):9.1f} ms  {label}")
        return min(seconds)


def path_of(image: int) -> str:
    return f"/home/photos/{image // 500}/IMG_{image:07}.jpg"


def build(catalog: facestore.Catalog, count: int, timed: Stopwatch) -> None:
    random = np.random.default_rng(0)
    vectors = random.standard_normal((count, DIMENSION), dtype=np.float32)
    images = [path_of(image) for image in np.sort(random.integers(0, count * 2 // 3, count)).tolist()]
    boxes = np.column_stack([random.uniform(0, 0.9, (count, 2)), np.full((count, 2), 0.1)])
    add = partial(catalog.add_faces, vectors, images, boxes=boxes, crop_px=np.full(count, 100))
    print(f"{count / timed('import, with boxes and crop sizes', add, runs=1):9,.0f} faces a second")
    timed("the same import again", add, runs=1)
    weights = 1 / np.arange(2, count // 5)
    labels = random.choice(len(weights) + 1, count, p=np.append(0.23, 0.77 * weights / weights.sum())) + 1
    catalog.sql(GROUP, {"labels": json.dumps(labels.tolist())}, write=True)
    with catalog.transaction():
        for cluster in catalog.clusters(limit=NAMED):
            catalog.name_cluster(cluster.id, f"Person {len(catalog.history()) + 1}")
    catalog.sql(RUNNERS_UP, [NAMED], write=True)
    print(f"{catalog.path.stat().st_size / vectors.nbytes:9.2f} times the raw float32 vectors")


def time_views(catalog: facestore.Catalog, timed: Stopwatch) -> None:
    values = dict(catalog.faces(person=TYPICAL, status="suggested", limit=1)[0])
    for view, columns in VIEWS.items():
        for column in columns:
            query = partial(catalog.sql, f"SELECT * FROM {view} WHERE {column} = ?", [values[column]])
            timed(f"{view} by {column} ({len(query())} rows)", query)
        timed(f"{view}, first 100 rows", partial(catalog.sql, f"SELECT * FROM {view} LIMIT 100"))


def time_listings(catalog: facestore.Catalog, timed: Stopwatch) -> None:
    timed("open and close", lambda: facestore.open(catalog.path).close())
    timed("info()", catalog.info)
    timed("people()", catalog.people)
    timed("clusters(limit=100)", partial(catalog.clusters, limit=100))
    largest = catalog.person(1).faces
    for options in {"order": "best"}, {"order": "uncertain", "status": "suggested", "offset": largest // 2}:
        timed(f"100 faces of a person with {largest:,}, {options}", partial(catalog.faces, 1, limit=100, **options))
    timed("100 faces that are alone", partial(catalog.faces, status="alone", limit=100))


def time_decisions(catalog: facestore.Catalog, timed: Stopwatch) -> None:
    largest = catalog.clusters(limit=1)[0]
    face = catalog.faces(person=1, order="uncertain", limit=1)[0].face_id
    for label, decide in {
        "confirm one face": partial(catalog.confirm, face, 1),
        "reject one face": partial(catalog.reject, face, 1),
        f"merge the person with {largest.size:,} faces": partial(catalog.merge, 1, 2),
        f"confirm all {largest.size:,}": partial(catalog.name_cluster, largest.id, 1, all_faces=True),
    }.items():
        timed(label, decide, runs=1)
        timed("  undo", catalog.undo, runs=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faces", type=int, default=100_000)
    parser.add_argument("--cpu", action="store_true", help="give processor time, for a machine that is busy")
    arguments = parser.parse_args()
    timed = Stopwatch(time.process_time if arguments.cpu else time.perf_counter)
    with tempfile.TemporaryDirectory() as folder, facestore.open(Path(folder) / "library.db", create=True) as catalog:
        build(catalog, arguments.faces, timed)
        time_views(catalog, timed)
        time_listings(catalog, timed)
        time_decisions(catalog, timed)


if __name__ == "__main__":
    main()
