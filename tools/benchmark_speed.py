#!/usr/bin/env python3
"""Time `facestore regroup` beside the fastest peer, whole process against whole process, and the work on a part.

    tools/benchmark_speed.py                    # crowd and family, 10,000 and 100,000 faces, 128 and 512 dimensions
    tools/benchmark_speed.py --faces 1000000 --dimensions 512
    tools/benchmark_speed.py --exact            # `facestore.cluster` beside BLAS and fastcluster

Both have warm compile caches. Every step runs in a child, whose memory then counts against nothing else.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from face_sets import score
from libraries import synthetic

import facestore

NEW_FACES = 100
STEPS = 6
EXACT_FACES = 20_000  # fastcluster needs 4 GB here
PEER = Path(__file__).with_name("peer_regroup.py")


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def write(folder: str, kind: str, faces: str, dimension: str, seed: str) -> None:
    count = int(faces)
    made = synthetic(kind, count + STEPS * NEW_FACES, int(dimension), int(seed))
    made["image"][count:] += 1
    with facestore.open(f"{folder}/library.db", create=True) as catalog:
        catalog.add_faces(made["embeddings"][:count], made["image"][:count], crop_px=made["crop_px"][:count])
    np.savez(f"{folder}/new.npz", **{name: column[count:] for name, column in made.items()})
    np.save(f"{folder}/truth.npy", made["truth"][:count])


def quality(folder: str) -> list[float]:
    """BCubed F of the stored result, and of the peer's."""
    queries = {
        "library": "SELECT coalesce(cluster_id, -1) FROM faces LEFT JOIN suggestions ON face_id = id ORDER BY id",
        "peer": "SELECT label FROM peer_labels ORDER BY face_id",
    }
    found = []
    for name, query in queries.items():
        with facestore.open(f"{folder}/{name}.db") as catalog:
            found.append(score(np.load(f"{folder}/truth.npy"), np.array(catalog.sql(query))[:, 0]).bcubed)
    return found


def parts(folder: str) -> list[float]:
    """In a warm process, the median seconds of: a quick regroup of new faces, one after a decision, and `identify`."""
    new, quick, decided = dict(np.load(f"{folder}/new.npz")), [], []
    with facestore.open(f"{folder}/library.db") as catalog:
        identify = [seconds(catalog.identify, vector) for vector in new["embeddings"][:50]]
        for rows in np.split(np.arange(STEPS * NEW_FACES), STEPS):
            catalog.add_faces(new["embeddings"][rows], new["image"][rows], crop_px=new["crop_px"][rows], append=True)
            quick.append(seconds(catalog.regroup, quick=True))
        largest = catalog.clusters(limit=1)[0]
        catalog.name_cluster(largest.id, "Largest")
        catalog.regroup(quick=True)
        for face in catalog.faces("Largest", status="suggested", order="id", limit=3):
            catalog.reject(face.face_id, "Largest")
            decided.append(seconds(catalog.regroup, quick=True))
    return [median(quick[1:]), median(decided), largest.size, median(identify)]


def exact(way: str) -> float:
    import fastcluster
    from scipy.spatial.distance import squareform

    def dense(vectors: np.ndarray) -> None:
        fastcluster.linkage(squareform(1 - vectors @ vectors.T, checks=False), "average", preserve_input=False)

    def ours(vectors: np.ndarray) -> None:
        facestore.cluster(vectors, calibration=facestore.Calibration(16.2, -4.32))

    vectors, work = (
        synthetic("crowd", EXACT_FACES)["embeddings"],
        {"facestore.cluster": ours, "fastcluster": dense}[way],
    )
    work(vectors[:3000])
    return seconds(work, vectors)


def run(*arguments: object) -> tuple[float, float, str]:
    """The seconds, peak gigabytes and output of a Python process."""
    os.sync()  # or a commit would wait for files that an earlier step wrote
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {arguments}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024), output


def child(*arguments: object) -> Any:
    return json.loads(run(__file__, *arguments)[2])


def compare(kind: str, faces: int, dimension: int, seed: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        child("write", folder, kind, faces, dimension, seed)
        shutil.copy(f"{folder}/library.db", f"{folder}/peer.db")
        (ours, peak, _), peer = (
            run("-m", "facestore", "regroup", f"{folder}/library.db"),
            run(PEER, f"{folder}/peer.db")[0],
        )
        (our_f, peer_f), (quick, decided, size, identify) = child("quality", folder), child("parts", folder)
    return (
        f"| {kind}, {faces:,} x {dimension} | {ours:.1f} s | {peer:.1f} s | {peer / ours:.2f} | {peak:.2f} GB"
        f" | {our_f:.3f} ({peer_f:.3f}) | {quick:.2f} s | {decided:.2f} s ({size:,}) | {1000 * identify:.1f} ms |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kinds", nargs="+", choices=["crowd", "family"], default=["crowd", "family"])
    parser.add_argument("--faces", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--dimensions", nargs="+", type=int, default=[128, 512])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--exact", action="store_true")
    options = parser.parse_args()
    if options.exact:
        for way in ("facestore.cluster", "fastcluster"):
            _, peak, output = run(__file__, "exact", way)
            print(f"{way}: {float(output):.2f} s, {peak:.2f} GB")
        return
    compare("crowd", 6000, 64, 0)  # fills the compile caches
    print("| library | regroup | peer | times faster | peak memory | BCubed F (peer's) | 100 new faces", end="")
    print(" | a decision (faces of the person) | `identify` |\n| --- |" + " ---: |" * 8)
    for faces, kind, dimension in itertools.product(options.faces, options.kinds, options.dimensions):
        print(compare(kind, faces, dimension, options.seed), flush=True)


CHILDREN: dict[str, Callable[..., Any]] = {"write": write, "quality": quality, "parts": parts, "exact": exact}

if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in CHILDREN:
        print(json.dumps(CHILDREN[sys.argv[1]](*sys.argv[2:])))
    else:
        main()
