"""Time import and export in each format, beside the bare reader that only loads the same file into memory.

    python tools/benchmark_formats.py [--faces 100000] [--dimension 512] [--formats npz csv]

Every step runs in a fresh process, so that its peak memory is its own. Libraries are imported before the clock starts.
"""

from __future__ import annotations

import argparse
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

import facestore
from facestore.records import FaceBatch

FORMATS = ["npz", "npy", "parquet", "jsonl", "csv", "numbered.csv"]
BATCH = 10_000


def synthetic(faces: int, dimension: int) -> Iterator[FaceBatch]:
    """Two faces to a photograph, each with a key and a box, and one in a hundred with a name."""
    random = np.random.default_rng(0)
    for first in range(0, faces, BATCH):
        rows = range(first, min(first + BATCH, faces))
        yield FaceBatch(
            images=[f"/photos/{row // 2:07}.jpg" for row in rows],
            embeddings=random.standard_normal((len(rows), dimension), np.float32) / dimension**0.5,
            keys=list(rows),
            boxes=np.array([[0.1 + 0.5 * (row % 2), 0.2, 0.25, 0.3] for row in rows]),
            names=[None if row % 100 else f"Person {row % 7_000}" for row in rows],
        )


def build(catalog: Path, faces: int, dimension: int) -> None:
    with facestore.open(catalog, create=True) as opened:
        opened.add_batches(synthetic(faces, dimension))


def write_numbered(file: Path, faces: int, dimension: int) -> None:
    """A CSV with a column for each dimension, which `export` never writes."""
    with file.open("wb") as stream:
        for number, batch in enumerate(synthetic(faces, dimension)):
            vectors = {f"e{index}": column for index, column in enumerate(batch.embeddings.T)}
            table = pa.table({"image": batch.images, "key": batch.keys, "name": batch.names, **vectors})
            pyarrow.csv.write_csv(table, stream, pyarrow.csv.WriteOptions(include_header=number == 0))


def export(catalog: Path, file: Path) -> None:
    with facestore.open(catalog) as opened:
        opened.export(file)


def import_file(catalog: Path, file: Path) -> None:
    with facestore.open(catalog, create=True) as opened:
        opened.import_files(file)


def read_bare(file: Path) -> object:
    """The usual library call for the format, as far as numbers in memory: no checks, no matching, no catalog."""
    if file.suffix == ".npz":
        return dict(np.load(file))
    if file.suffix == ".npy":
        return np.load(file)
    if file.suffix == ".parquet":
        return pyarrow.parquet.read_table(file)
    if file.suffix == ".jsonl":
        with file.open() as lines:
            return [np.array(json.loads(line)["embedding"], np.float32) for line in lines]
    table = pyarrow.csv.read_csv(file)
    if "embedding" in table.column_names:
        return pc.split_pattern(pc.ascii_trim(table["embedding"], "[]"), ",").cast(pa.list_(pa.float32()))
    return table


def clocked(step: Callable[..., object], *arguments: object) -> tuple[float, float]:
    start = time.perf_counter()
    step(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)


def run(step: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """The step's seconds and peak megabytes."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(clocked, step, *arguments).result()


def measure(kind: str, source: Path, faces: int, dimension: int) -> list[str]:
    file, target = source.with_name(f"faces.{kind}"), source.with_name("imported.db")
    if kind == "numbered.csv":
        run(write_numbered, file, faces, dimension)
        exported = "-"
    else:
        exported = f"{faces / run(export, source, file)[0]:,.0f}"
    row = [kind, f"{file.stat().st_size / 1e6:,.0f}"]
    for seconds, megabytes in (run(import_file, target, file), run(read_bare, file)):
        row += [f"{faces / seconds:,.0f}", f"{megabytes:,.0f}"]
    file.unlink()
    target.unlink()
    return [*row, exported]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faces", type=int, default=100_000)
    parser.add_argument("--dimension", type=int, default=512)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    options = parser.parse_args()
    print("| format | file, MB | import, faces/s | peak MB | bare reader, faces/s | peak MB | export, faces/s |")
    print("| --- |" + " ---: |" * 6)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source.db")
        run(build, source, options.faces, options.dimension)
        for kind in options.formats:
            print("|", " | ".join(measure(kind, source, options.faces, options.dimension)), "|", flush=True)


if __name__ == "__main__":
    main()
