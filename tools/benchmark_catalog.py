#!/usr/bin/env python
"""Time everything that a catalog does without the engine, and measure what its neighbour index finds.

python tools/benchmark_catalog.py 10000 100000 --dimension 512
python tools/benchmark_catalog.py --recall first.npz --recall second.npz
"""

from __future__ import annotations

import statistics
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
from libraries import synthetic

import facestore
from facestore import engine
from facestore.catalog.suggestions import regroups
from facestore.jobs import computing
from facestore.records import Array

Line = tuple[str, str]
_NAMED_PEOPLE = 200
_TYPICAL_PERSON = 40  # people's ids go by falling size
_VIEWS = {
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
_ALTERNATIVES = f"""
    INSERT INTO runners_up SELECT face_id, face_id % {_NAMED_PEOPLE} + 1, 0.1 FROM suggestions
        WHERE confidence < 0.5 AND face_id % {_NAMED_PEOPLE} + 1 IN (SELECT id FROM people);
    INSERT INTO lookalikes SELECT id, id / 2, (id % 100) / 100.0 FROM clusters WHERE id / 2 IN (SELECT id FROM clusters)
"""


@click.command(help=__doc__.splitlines()[0])
@click.argument("sizes", nargs=-1, type=click.IntRange(min=1000))
@click.option("--dimension", default=512, show_default=True)
@click.option("--kind", type=click.Choice(["crowd", "family"]), default="crowd", show_default=True)
@click.option("--recall", multiple=True, type=click.Path(exists=True), help="An .npz to measure recall@10 on.")
@click.option("--folder", type=click.Path(exists=True, file_okay=False), help="Where to put the catalogs.")
@click.option("--cpu", is_flag=True, help="Count processor time, for a machine that is not quiet.")
def main(sizes: tuple[int], dimension: int, kind: str, recall: tuple[str], folder: str | None, cpu: bool) -> None:
    clock = Clock(time.process_time if cpu else time.perf_counter)
    for size in sizes or ([] if recall else [100_000]):
        click.echo(f"{kind}, {size:,} x {dimension}")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            for name, figure in measure(Path(scratch), synthetic(kind, size, dimension), clock):
                click.echo(f"  {name:<46}{figure}")
    for file in recall:
        vectors = np.load(file)["embeddings"].astype(np.float32)
        with tempfile.TemporaryDirectory(dir=folder) as scratch, facestore.open(f"{scratch}/a.db", True) as catalog:
            catalog.add_faces(vectors, images=np.arange(len(vectors)))
            click.echo(f"{Path(file).name}: recall@10 {recall_at_10(catalog, vectors, 1000):.4f}")


class Clock:
    def __init__(self, now: Callable[[], float]) -> None:
        self.now = now

    def once(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
        start = self.now()
        function(*arguments, **options)
        return self.now() - start

    def best(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
        return min(self.once(function, *arguments, **options) for _ in range(3))

    def median(self, function: Callable[[Any], Any], arguments: Iterable[Any]) -> float:
        return statistics.median(self.once(function, argument) for argument in arguments)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f} ms"


def measure(folder: Path, library: dict[str, Array], clock: Clock) -> Iterator[Line]:
    vectors, path = library["embeddings"].astype(np.float32), folder / "library.db"
    paths = [f"/photos/{image // 1000}/IMG_{image:07}.jpg" for image in library["image"].tolist()]
    with facestore.open(folder / "named.db", create=True) as catalog:
        keys, names = [f"face-{row}" for row in range(len(paths))], [f"Person {row % 500}" for row in range(len(paths))]
        yield from import_steps("import with keys and names", catalog, clock, vectors, paths, keys=keys, names=names)
    catalog.path.unlink()
    with facestore.open(path, create=True) as catalog:
        boxes = np.hstack([np.random.default_rng(0).uniform(0, 0.9, (len(paths), 2)), np.full((len(paths), 2), 0.1)])
        yield from import_steps(
            "import with boxes", catalog, clock, vectors, paths, boxes=boxes, crop_px=library["crop_px"]
        )
        yield from regroup_steps(catalog, library, clock)
        catalog.sql(_ALTERNATIVES, write=True)
        yield "file", f"{path.stat().st_size / 1e6:,.1f} MB, {path.stat().st_size / vectors.nbytes:.2f} x the vectors"
        yield "open", milliseconds(clock.median(lambda _: facestore.open(path).close(), range(21)))
        yield from neighbour_steps(catalog, vectors, folder / "flat.db", clock)
        for steps in (view_steps, listing_steps, decision_steps):
            yield from steps(catalog, clock)
        yield "check", milliseconds(clock.once(catalog.check))
        yield "backup", milliseconds(clock.once(catalog.backup, folder / "backup.db"))
        yield "compact", milliseconds(clock.once(catalog.compact))


def import_steps(name: str, catalog: facestore.Catalog, clock: Clock, *faces: Any, **columns: Any) -> Iterator[Line]:
    for label in (name, "  the same again"):
        yield label, f"{len(faces[0]) / clock.once(catalog.add_faces, *faces, **columns):,.0f} faces/s"


def regroup_steps(catalog: facestore.Catalog, library: dict[str, Array], clock: Clock) -> Iterator[Line]:
    """The two steps of a regroup that block other writers."""
    _, first, sizes = np.unique(library["truth"], return_index=True, return_counts=True)
    with catalog.transaction():
        for label in np.argsort(-sizes)[:_NAMED_PEOPLE].tolist():
            catalog.confirm(int(first[label]) + 1, f"Person {label}")
    yield "snapshot", milliseconds(clock.median(lambda _: regroups.take_snapshot(catalog._file), range(3)))
    with computing.method_of(catalog._file, None) as method:
        result = computing.full(catalog._file, method)
    store = partial(regroups.store_outcome, engine_version=engine.VERSION, options={})
    yield "final write of the first regroup", milliseconds(clock.once(store, catalog._file, *result))


def neighbour_steps(catalog: facestore.Catalog, vectors: Array, flat_path: Path, clock: Clock) -> Iterator[Line]:
    rows = np.random.default_rng(1).choice(len(vectors), 21).tolist()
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
    yield "flat float32 vec0 query", milliseconds(theirs)
    yield "neighbours", f"{milliseconds(ours)}, {theirs / ours:.1f} x as fast"
    yield "neighbours, recall@10", f"{recall_at_10(catalog, vectors, 200):.4f}"
    for options in ({"person": _NAMED_PEOPLE // 2}, {"status": "grouped"}, {"exact": True}):
        seconds = clock.median(lambda row, options=options: catalog.neighbours(row + 1, **options), rows[:5])
        yield f"neighbours, {next(iter(options))}=", milliseconds(seconds)


def view_steps(catalog: facestore.Catalog, clock: Clock) -> Iterator[Line]:
    """Each view by each column that an index serves, for a typical person and one of their photographs."""
    values = catalog.faces(person=min(_TYPICAL_PERSON, catalog.info().people), limit=1)[0]
    for view, columns in _VIEWS.items():
        for column in columns:
            query = f"SELECT * FROM {view} WHERE {column} = ?"
            yield f"{view} by {column}", milliseconds(clock.best(catalog.sql, query, [values[column]]))
        yield f"{view}, first 100 rows", milliseconds(clock.best(catalog.sql, f"SELECT * FROM {view} LIMIT 100"))


def listing_steps(catalog: facestore.Catalog, clock: Clock) -> Iterator[Line]:
    size, page = catalog.person(1).faces, partial(catalog.faces, limit=100)
    for name, listing in {
        "info": catalog.info,
        "people": catalog.people,
        "100 clusters": partial(catalog.clusters, limit=100),
        f"the best 100 of a person's {size:,} faces": partial(page, 1),
        "100 from the middle of their suggestions": partial(page, 1, status="suggested", offset=size // 2),
        "100 faces that are alone": partial(page, status="alone"),
    }.items():
        yield name, milliseconds(clock.best(listing))


def decision_steps(catalog: facestore.Catalog, clock: Clock) -> Iterator[Line]:
    largest = catalog.clusters(person=1, limit=1)[0]
    face = catalog.faces(person=1, order="uncertain", limit=1)[0].face_id
    for name, decide in {
        "confirm one face": partial(catalog.confirm, face, 1),
        "reject one face": partial(catalog.reject, face, 1),
        f"merge the person with {largest.size:,} faces": partial(catalog.merge, 1, 2),
        f"confirm all {largest.size:,}": partial(catalog.name_cluster, largest.id, 1, all_faces=True),
    }.items():
        yield name, f"{milliseconds(clock.once(decide))}, undo {milliseconds(clock.once(catalog.undo))}"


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
