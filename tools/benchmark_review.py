#!/usr/bin/env python3
"""How long each view of the review page takes to answer, over HTTP, from the real command.

    tools/benchmark_review.py [--faces 100000]

The library is the synthetic family. Its 200 largest clusters are named, and the first person is given clusters until
they hold a fifth of the faces. A view's time is the sum of the requests that it waits for, one after another, without
its pictures. Those are timed on their own, on a JPEG of 12 megapixels.
"""

import argparse
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
from libraries import synthetic
from PIL import Image

import facestore

NAMED = 200
RUNS = 7
PHOTOGRAPH = (4000, 3000)


def name_people(catalog: facestore.Catalog) -> None:
    wanted = catalog.info().faces // 5
    for rank, cluster in enumerate(catalog.clusters(named=False, limit=NAMED + 1)[::-1]):
        catalog.name_cluster(cluster.id, f"Person {NAMED + 1 - rank}")
    for other in catalog.people()[:0:-1]:
        if catalog.person("Person 1").faces >= wanted:
            break
        catalog.merge(other.id, "Person 1")
    catalog.regroup(quick=True)


def views(catalog: facestore.Catalog) -> dict[str, list[str]]:
    """The requests behind each view. Every view also asks for the status."""
    person, cluster = catalog.people()[0], catalog.clusters(named=False)[0].id
    suggested = f"faces?person={person.id}&status=suggested"
    return {
        "People": ["news", "overview", "people", "clusters"],
        "Search, and completion of a name": ["people?search=son+1"],
        f"A person of {person.faces:,} faces": [f"person/{person.id}", suggested],
        "The same, least certain first": [f"person/{person.id}", f"{suggested}&order=uncertain"],
        "The same, last page": [f"person/{person.id}", f"{suggested}&offset={max(person.suggested - 60, 0)}"],
        "The same, possible faces": [f"person/{person.id}", f"faces?person={person.id}&status=possible"],
        "A cluster": [f"cluster/{cluster}", f"faces?cluster={cluster}"],
        "Faces that match no other": ["faces?status=alone&order=uncertain"],
        "A photograph": [f"face/{person.cover_face_id}"],
        "Similar faces": [f"face/{person.cover_face_id}", f"face/{person.cover_face_id}/similar"],
        "A question": ["question"],
        "Settings, without the plot": ["settings"],
    }


class Page:
    def __init__(self, link: str) -> None:
        self.link, self.opener = link, build_opener(ProxyHandler({}))

    def fetch(self, path: str, body: Any = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        with self.opener.open(Request(self.link + path, data, {"Content-Type": "application/json"})) as response:
            return response.read()

    def milliseconds(self, paths: list[str]) -> float:
        start = time.perf_counter()
        for path in paths:
            self.fetch(path, {} if path == "api/question" else None)
        return 1000 * (time.perf_counter() - start)

    def view(self, paths: list[str]) -> list[float]:
        return [self.milliseconds([f"api/{path}" for path in ("status", *paths)]) for _ in range(RUNS)]

    def regrouping(self) -> bool:
        return bool(json.loads(self.fetch("api/status"))["phase"])


def measure(page: Page, catalog: facestore.Catalog, pictures: list[int]) -> None:
    requests = views(catalog)
    quiet = {name: page.view(paths) for name, paths in requests.items()}
    face = catalog.faces(catalog.people()[0].id, status="suggested", limit=1)[0]
    crops = [page.milliseconds([f"crop/{face_id}"]) for face_id in pictures]
    start = time.perf_counter()
    page.fetch("api/do/confirm", {"face_ids": [face.face_id], "person": face.person_id})
    decided, busy = time.perf_counter(), {name: [] for name in requests}
    while page.regrouping():
        for name, paths in requests.items():
            busy[name].append(page.milliseconds([f"api/{path}" for path in ("status", *paths)]))
    print("| view | median ms | slowest ms | during a regroup: median ms | slowest ms |\n" + "| --- " * 5 + "|")
    for name in requests:
        cells = [f"{statistics.median(times):.0f} | {max(times):.0f}" for times in (quiet[name], busy[name])]
        print(f"| {name} | {' | '.join(cells)} |")
    print(f"\nConfirming a face: {1000 * (decided - start):.0f} ms; its regroup: {time.perf_counter() - decided:.1f} s")
    print(f"A crop that is not yet in memory: {statistics.median(crops):.0f} ms")


def add_photograph(catalog: facestore.Catalog, path: Path) -> list[int]:
    """The ids of some faces, each an eighth of the photograph wide."""
    noise = np.random.default_rng(0).integers(0, 256, (PHOTOGRAPH[1] // 8, PHOTOGRAPH[0] // 8, 3), np.uint8)
    Image.fromarray(noise).resize(PHOTOGRAPH).save(path, quality=90)
    return catalog.add_faces(None, [str(path)] * RUNS, boxes=[(left / 8, 0.4, 1 / 8, 1 / 6) for left in range(RUNS)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faces", type=int, default=100_000)
    library = synthetic("family", parser.parse_args().faces)
    with tempfile.TemporaryDirectory() as folder, facestore.open(f"{folder}/library.db", create=True) as catalog:
        catalog.add_faces(library["embeddings"], library["image"], crop_px=library["crop_px"])
        pictures = add_photograph(catalog, Path(folder, "photograph.jpg"))
        catalog.regroup()
        name_people(catalog)
        command = [sys.executable, "-m", "facestore", "review", str(catalog.path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                measure(Page(server.stdout.readline().strip()), catalog, pictures)
            finally:
                server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
