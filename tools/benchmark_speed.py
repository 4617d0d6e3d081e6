#!/usr/bin/env python3
"""Time `facestore regroup` beside its peers, each in a process of its own, and print ratios and peak memory.

    tools/benchmark_speed.py                                  # 10,000 and 100,000 faces, 128 and 512 dimensions
    tools/benchmark_speed.py --faces 100000 --dimensions 512 --kinds family --no-peers

T is the time numpy takes for the upper triangle of X @ X.T in float32 on all cores. Ours is the whole process, from
start to stored result, with a warm compile cache; a peer's time leaves out starting, loading and storing.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from libraries import synthetic

import facestore
from facestore.records import Array

COSINE = 0.353  # probability 0.8 under the calibration that the synthetic libraries are made for
CALIBRATION = facestore.Calibration(16.2, -4.32)
LARGEST_TRIANGLE = 100_000  # beyond it, T is scaled by the square
LARGEST_DENSE = 20_000  # fastcluster needs 4 GB here; `facestore.cluster` is timed beside it
NEW_FACES = 100


def triangle(vectors: Array) -> None:
    for row, column in itertools.combinations_with_replacement(range(0, len(vectors), 2048), 2):
        vectors[row : row + 2048] @ vectors[column : column + 2048].T


def flat(vectors: Array) -> None:
    import faiss

    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    for start in range(0, len(vectors), 4096):
        index.range_search(vectors[start : start + 4096], COSINE)


def graph(description: str, vectors: Array, k: int) -> tuple[Array, Array]:
    import faiss

    index = faiss.index_factory(vectors.shape[1], description, faiss.METRIC_INNER_PRODUCT)
    index.train(vectors)
    index.add(vectors)
    if description.startswith("IVF"):
        index.nprobe = 4
    cosines, faces = index.search(vectors, k + 1)
    return faces[:, 1:].copy(), cosines[:, 1:].copy()


def ivf_infomap(vectors: Array) -> None:
    from peers import infomap

    infomap(*graph(f"IVF{min(512, len(vectors) // 40)},Flat", vectors, 50), COSINE)


def hnsw_immich(vectors: Array) -> None:
    from peers import immich

    immich(*graph("HNSW16", vectors, 10), COSINE)


def dense(vectors: Array) -> None:
    import fastcluster
    from scipy.cluster.hierarchy import fcluster
    from scipy.spatial.distance import squareform

    distances = squareform(1 - vectors @ vectors.T, checks=False)
    fcluster(fastcluster.linkage(distances, "average", preserve_input=False), 1 - COSINE, "distance")


def exact(vectors: Array) -> None:
    facestore.cluster(vectors, calibration=CALIBRATION)


WORK: dict[str, Callable[[Array], None]] = {
    "T": triangle,
    "faiss flat, pairs only": flat,
    "faiss IVF + Infomap": ivf_infomap,
    "faiss HNSW + Immich's rule": hnsw_immich,
    "BLAS + fastcluster": dense,
    "facestore.cluster": exact,
}


def work(name: str, path: str) -> None:
    """In a child process: warm up on a few faces, then print the seconds that all of them take."""
    vectors = np.load(path)["embeddings"][: LARGEST_TRIANGLE if name == "T" else None]
    WORK[name](vectors[:3000])
    started = time.perf_counter()
    WORK[name](vectors)
    print(time.perf_counter() - started)


def write_libraries(kind: str, faces: str, dimension: str, seed: str, folder: str) -> None:
    """In a child process, whose memory then counts against nothing else."""
    arrays = synthetic(kind, int(faces) + NEW_FACES, int(dimension), int(seed))
    del arrays["truth"]
    arrays["image"][-NEW_FACES:] += 1
    np.savez(f"{folder}/library.npz", **{name: array[:-NEW_FACES] for name, array in arrays.items()})
    np.savez(f"{folder}/new.npz", **{name: array[-NEW_FACES:] for name, array in arrays.items()})


def quick_when_warm(path: str) -> None:
    with facestore.open(path) as catalog:
        catalog.regroup(quick=True, dry_run=True)
        print(catalog.regroup(quick=True).seconds)


CHILDREN: dict[str, Callable[..., None]] = {"work": work, "write": write_libraries, "quick": quick_when_warm}


def run(*arguments: object) -> tuple[float, float]:
    """The seconds, as the child printed them if it is one of ours, and the peak gigabytes of a Python process."""
    os.sync()  # or a commit would wait for files that an earlier step wrote
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {arguments}")
    seconds = float(output) if arguments[0] == __file__ and output else time.perf_counter() - started
    return seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def compare(kind: str, faces: int, dimension: int, options: argparse.Namespace, folder: Path) -> None:
    library, catalog = folder / "library.npz", folder / "library.db"
    run(__file__, "write", kind, faces, dimension, options.seed, folder)
    yardstick = run(__file__, "work", "T", library)[0] * max(faces / LARGEST_TRIANGLE, 1) ** 2
    print(f"\n{kind}, {faces:,} x {dimension}: T = {yardstick:.2f} s")
    print(f"{'':34}{'seconds':>9}{'T':>8}{'x regroup':>11}{'peak GB':>9}")
    imported, ours = run("-m", "facestore", "import", catalog, library), run("-m", "facestore", "regroup", catalog)

    def show(name: str, result: tuple[float, float]) -> None:
        seconds, peak = result
        print(f"{name:34}{seconds:9.2f}{seconds / yardstick:8.3f}{seconds / ours[0]:11.2f}{peak:9.2f}", flush=True)

    show("facestore import", imported)
    show("facestore regroup", ours)
    show("  again, unchanged", run("-m", "facestore", "regroup", catalog))
    run("-m", "facestore", "import", catalog, folder / "new.npz")
    shutil.copy(catalog, folder / "copy.db")
    show(f"  --quick, {NEW_FACES} new faces", run("-m", "facestore", "regroup", catalog, "--quick"))
    show("  the same in a warm process", run(__file__, "quick", folder / "copy.db"))
    for name in list(WORK)[1:] if options.peers else []:
        if WORK[name] not in (dense, exact) or faces <= LARGEST_DENSE:
            show(name, run(__file__, "work", name, library))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kinds", nargs="+", choices=["crowd", "family"], default=["crowd"])
    parser.add_argument("--faces", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--dimensions", nargs="+", type=int, default=[128, 512])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:  # fills the compile cache
        run(__file__, "write", "crowd", 6000, 64, 0, folder)
        run("-m", "facestore", "import", f"{folder}/warm.db", f"{folder}/library.npz")
        run("-m", "facestore", "regroup", f"{folder}/warm.db")
    for case in itertools.product(options.kinds, options.faces, options.dimensions):
        with tempfile.TemporaryDirectory() as folder:
            compare(*case, options, Path(folder))


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in CHILDREN:
        CHILDREN[sys.argv[1]](*sys.argv[2:])
    else:
        main()
