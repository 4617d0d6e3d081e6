#!/usr/bin/env python
"""Time every public method, command and view, and measure what the neighbour index finds.

\b
python tools/benchmark_catalog.py 1000 100000 1000000 --dimension 128 --kind family --keep FOLDER
python tools/benchmark_catalog.py 100000 --figures
python tools/benchmark_catalog.py --recall first.npz --recall second.npz

A cell is the milliseconds of a method in a warm process, with those of its undo in brackets, or of a whole command.
"""

from __future__ import annotations

import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import apsw
import click
import numpy as np
import sqlite_vec
from catalog_work import Work, everything, subjects
from libraries import synthetic

import facestore
from facestore import engine
from facestore.catalog.suggestions import regroups
from facestore.jobs import computing
from facestore.records import Array

Line = tuple[str, str]
_NAMED_PEOPLE = 200
_WORTH_REPEATING = 0.2  # seconds


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, type=click.IntRange(min=1000))
@click.option("--dimension", default=512, show_default=True)
@click.option("--kind", type=click.Choice(["crowd", "family"]), default="crowd", show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--keep", type=click.Path(file_okay=False, path_type=Path), help="Keep the catalogs here, and reuse them."
)
@click.option("--only", default="", metavar="REGEX", help="Time only the rows whose names match.")
@click.option("--slow-up-to", default=100_000, show_default=True, help="Beyond these faces, leave out slow work.")
@click.option("--commands/--no-commands", default=True, help="Time the commands too.")
@click.option("--figures", is_flag=True, help="Instead measure import rates, size, locks and `neighbours` beside vec0.")
@click.option("--recall", multiple=True, type=click.Path(exists=True), help="An .npz to measure recall@10 on.")
@click.option("--cpu", is_flag=True, help="Count processor time, for a machine that is not quiet.")
def main(sizes: tuple[int], dimension: int, kind: str, seed: int, keep: Path | None, **chosen: Any) -> None:
    clock, columns = Clock(processor_time if chosen["cpu"] else time.perf_counter), {}
    for size in sizes or ([] if chosen["recall"] else [100_000]):
        made = partial(synthetic, kind, size, dimension, seed)
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            if chosen["figures"]:
                columns[f"{size:,}"] = dict(figures(scratch, made(), clock))
                continue
            original = (keep or scratch) / f"{kind}-{size}x{dimension}-{seed}.db"
            if not original.exists():
                original.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(build(scratch / "new.db", made()), original)
            with facestore.open(original) as catalog:
                catalog.regroup()  # which does nothing, unless another version of the engine grouped a kept catalog
            columns |= timings(Bench(original, scratch, clock), size, chosen)
    if columns:
        print_table(f"{kind}, {dimension} dimensions", columns)
    for file in chosen["recall"]:
        vectors = np.load(file)["embeddings"].astype(np.float32)
        with tempfile.TemporaryDirectory() as name, facestore.open(f"{name}/a.db", create=True) as catalog:
            catalog.add_faces(vectors, images=np.arange(len(vectors)))
            click.echo(f"{Path(file).name}: recall@10 {recall_at_10(catalog, vectors, 1000):.4f}")


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Clock:
    def __init__(self, now: Callable[[], float]) -> None:
        self.now = now

    def once(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
        start = self.now()
        function(*arguments, **options)
        return self.now() - start

    def median(self, function: Callable[[Any], Any], arguments: Iterable[Any]) -> float:
        return statistics.median(self.once(function, argument) for argument in arguments)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{1 if seconds < 0.01 else 0}f}"


def print_table(title: str, columns: dict[str, dict[str, str]]) -> None:
    headings = sorted(columns, key=lambda heading: heading.startswith("command"))
    rows = [[title, *headings], ["---", *["---:"] * len(headings)]]
    rows += [[name, *(columns[heading].get(name, "") for heading in headings)] for name in columns[headings[0]]]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        click.echo(f"| {' | '.join([name.ljust(first), *map(str.rjust, cells, widths)])} |")


def face_columns(library: dict[str, Array]) -> dict[str, Any]:
    image = library["image"]
    corners = np.random.default_rng(0).uniform(0, 0.9, (len(image), 2))
    return {
        "embeddings": library["embeddings"],
        "images": [f"/photos/{number // 1000}/IMG_{number:07}.jpg" for number in image.tolist()],
        "boxes": np.hstack([corners, np.full_like(corners, 0.1)]),
        "crop_px": library["crop_px"],
    }


def name_people(catalog: facestore.Catalog, truth: Array) -> None:
    """Confirm three faces each of those who have most."""
    largest = np.argsort(-np.bincount(truth), kind="stable")[: min(_NAMED_PEOPLE, len(truth) // 100)]
    with catalog.transaction():
        for rank, label in enumerate(largest.tolist(), 1):
            catalog.confirm(np.flatnonzero(truth == label)[:3] + 1, f"Person {rank}")


def build(path: Path, library: dict[str, Array]) -> Path:
    taken = np.datetime64("2000-01-01T00:00:00") + 600 * library["image"]
    with facestore.open(path, create=True) as catalog:
        catalog.add_faces(**face_columns(library), taken=taken.astype(str).tolist())
        name_people(catalog, library["truth"])
        catalog.regroup()
    return path


class Bench:
    """A copy of a catalog, which each piece of work finds as it was built, but for decisions that were undone."""

    def __init__(self, original: Path, folder: Path, clock: Clock) -> None:
        self.original, self.folder, self.clock = original, folder, clock
        self.path = folder / "library.db"
        self.catalog = self._copy()

    def _copy(self) -> facestore.Catalog:
        shutil.copyfile(self.original, self.path)
        with self.path.open("rb") as file:
            os.fsync(file.fileno())  # or the first commit would wait for the whole copy
        self.copied, self.spoilt = self._stamp(), False
        return facestore.open(self.path)

    def _stamp(self) -> int:
        return self.path.stat().st_mtime_ns

    def time(self, work: Work, command: bool) -> str:
        if self.spoilt or work.before:
            self.catalog.close()
            self.catalog = self._copy() if self._stamp() != self.copied else facestore.open(self.path)
        if work.before:
            work.before(self.catalog)
        run = partial(self._run, work.command) if command else partial(work.call, self.catalog)
        stamp, history = self._stamp(), len(self.catalog.history())
        seconds = self.clock.once(run)
        if self._stamp() == stamp and seconds < _WORTH_REPEATING and not (command or work.before):
            seconds = min(seconds, self.clock.once(run), self.clock.once(run))
        decided = len(self.catalog.history()) > history
        self.spoilt = bool(work.before) or (self._stamp() != stamp and not decided)
        undo = f" ({milliseconds(self.clock.once(self.catalog.undo))})" if decided else ""
        return milliseconds(seconds) + ("" if command else undo)

    def _run(self, command: str) -> None:
        name, *words = command.split()
        done = subprocess.run([sys.executable, "-m", "facestore", name, self.path, *words], capture_output=True)
        if done.returncode:
            raise click.ClickException(f"{command}: {done.stderr.decode()}")


def timings(bench: Bench, size: int, chosen: dict[str, Any]) -> dict[str, dict[str, str]]:
    works = everything(subjects(bench.catalog, bench.folder))
    brief = size > chosen["slow_up_to"]
    wanted = [work for work in works if re.search(chosen["only"], work.name) and not (work.slow and brief)]
    warm_up(bench.folder)
    columns = {f"{size:,}": {work.name: bench.time(work, command=False) for work in wanted}}
    if chosen["commands"]:
        columns[f"command, {size:,}"] = {work.name: bench.time(work, command=True) for work in wanted if work.command}
    bench.catalog.close()
    return columns


def warm_up(folder: Path) -> None:
    """Load the engine, so that no method pays for that."""
    with facestore.open(build(folder / "small.db", synthetic("family", 1000, 64))) as catalog:
        catalog.hierarchy(1)


def figures(folder: Path, library: dict[str, Array], clock: Clock) -> Iterator[Line]:
    faces, vectors = face_columns(library), library["embeddings"]
    rows = range(len(vectors))
    named = {"keys": [f"face-{row}" for row in rows], "names": [f"Person {row % 500}" for row in rows]}
    with facestore.open(folder / "named.db", create=True) as catalog:
        yield from import_rates("keys and names", catalog, clock, embeddings=vectors, images=faces["images"], **named)
    catalog.path.unlink()
    with facestore.open(folder / "library.db", create=True) as catalog:
        yield from import_rates("boxes", catalog, clock, **faces)
        name_people(catalog, library["truth"])
        yield from locked_steps(catalog, clock)
        yield "the file, over the raw vectors", f"{catalog.path.stat().st_size / vectors.nbytes:.2f}"
        yield from beside_flat_query(catalog, vectors, folder / "flat.db", clock)


def import_rates(what: str, catalog: facestore.Catalog, clock: Clock, **columns: Any) -> Iterator[Line]:
    for label in (f"import with {what}, faces/s", f"the same {what} again, faces/s"):
        yield label, f"{len(columns['images']) / clock.once(catalog.add_faces, **columns):,.0f}"


def locked_steps(catalog: facestore.Catalog, clock: Clock) -> Iterator[Line]:
    """The two steps of a regroup that block other writers."""
    yield "snapshot, ms", milliseconds(clock.median(lambda _: regroups.take_snapshot(catalog._file), range(3)))
    with computing.method_of(catalog._file, None) as method:
        result = computing.full(catalog._file, method)
    store = partial(regroups.store_outcome, engine_version=engine.VERSION, options={})
    yield "final write of the first regroup, ms", milliseconds(clock.once(store, catalog._file, *result))


def beside_flat_query(catalog: facestore.Catalog, vectors: Array, flat_path: Path, clock: Clock) -> Iterator[Line]:
    rows = np.random.default_rng(1).choice(len(vectors), 51).tolist()
    with closing(apsw.Connection(str(flat_path))) as flat:
        flat.enable_load_extension(True)
        flat.load_extension(sqlite_vec.loadable_path())
        flat.pragma("page_size", 16384)
        flat.execute(f"CREATE VIRTUAL TABLE flat USING vec0(vector float[{vectors.shape[1]}])")
        with flat:
            flat.executemany("INSERT INTO flat (rowid, vector) VALUES (?, ?)", enumerate(map(bytes, vectors)))
        query = "SELECT rowid FROM flat WHERE vector MATCH ? AND k = 10"
        theirs = clock.median(lambda row: flat.execute(query, [bytes(vectors[row])]).fetchall(), rows)
    ours = clock.median(lambda row: catalog.neighbours(row + 1), rows)
    yield "flat float32 vec0 query, ms", milliseconds(theirs)
    yield "neighbours, ms", milliseconds(ours)
    yield "neighbours, times as fast", f"{theirs / ours:.1f}"
    yield "neighbours, recall@10", f"{recall_at_10(catalog, vectors, 200):.4f}"


def recall_at_10(catalog: facestore.Catalog, vectors: Array, queries: int) -> float:
    """The share of the results that are as near as the true tenth neighbour, so that ties count as found."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    found = []
    for row in np.random.default_rng(2).choice(len(unit), min(queries, len(unit)), replace=False).tolist():
        tenth = np.partition(unit @ unit[row], -11)[-11]
        found.append(sum(neighbour.cosine >= tenth - 1e-6 for neighbour in catalog.neighbours(row + 1)) / 10)
    return statistics.mean(found)


if __name__ == "__main__":
    main()
