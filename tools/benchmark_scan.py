#!/usr/bin/env python
"""Measure `scan`: its speed, and what its second look at each face gains. Needs the photos extra and FACESTORE_DATA.

python tools/benchmark_scan.py speed   [--recogniser FILE.onnx]   12-megapixel photographs, beside the bare work
python tools/benchmark_scan.py rescan  [--recogniser FILE.onnx]   100,000 unchanged files, beside a bare listing
python tools/benchmark_scan.py quality [--recogniser FILE.onnx]   turned, small and blurred faces, and panoramas
"""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import cv2
import numpy as np
from PIL import Image, ImageFilter

import facestore
from facestore.common.matching import same_place
from facestore.photos import detection, models

DATA = Path(os.environ.get("FACESTORE_DATA", "."))
recogniser_option = click.option("--recogniser", help="In place of SFace, which is looked for as `scan` does.")


@click.group(help=__doc__.splitlines()[0])
def main() -> None:
    pass


def model_folder(recogniser: str | None) -> Path | None:
    return DATA if recogniser else None


def portraits(count: int) -> list[tuple[Image.Image, int]]:
    """Labelled pictures of 250 pixels with a face of about 100 in the middle, each with its person."""
    with np.load(DATA / "photos.npz") as data:
        people = {
            os.path.basename(image): who for image, who in zip(data["image"], data["truth"], strict=True) if who >= 0
        }
    return [(Image.open(DATA / "photos" / name).convert("RGB"), who) for name, who in list(people.items())[:count]]


def scene(faces: list[Image.Image], size: tuple[int, int], side: int, seed: int) -> Image.Image:
    """Portraits in a row on a textured ground, with grain, so that the file is as large as a camera's."""
    random = np.random.default_rng(seed)
    picture = Image.fromarray(random.integers(40, 215, (30, 40, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    for at, face in enumerate(faces):
        picture.paste(face.resize((side, side)), (size[0] * (2 * at + 1) // (2 * len(faces)) - side // 2, size[1] // 3))
    grain = random.integers(-6, 7, (size[1], size[0], 1), np.int16)
    return Image.fromarray((np.asarray(picture) + grain).clip(0, 255).astype(np.uint8))


@contextmanager
def timed(label: str, count: int) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:52} {wall:6.2f} s, {cpu:6.2f} CPU-s, {1000 * cpu / count:8.3f} CPU-ms a photograph")


@main.command()
@recogniser_option
@click.option("--count", default=60)
def speed(recogniser: str | None, count: int) -> None:
    """Scan 12-megapixel JPEGs with 0 to 4 faces of 100 to 320 pixels."""
    chosen, faces = models.locate(model_folder(recogniser), recogniser), [face for face, _ in portraits(261)]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [f"{scratch}/{number}.jpg" for number in range(count)]
        for number, path in enumerate(paths):
            some = [faces[(4 * number + at) % len(faces)] for at in range(number % 5)]
            scene(some, (4000, 3000), (250, 500, 800)[number % 3], number).save(path, quality=92)
        print(f"{count} photographs of {np.mean([os.path.getsize(path) for path in paths]) / 1e6:.1f} MB")
        with detection.one_thread_each():
            for label, flag in ("whole", cv2.IMREAD_COLOR), ("at half size", cv2.IMREAD_REDUCED_COLOR_2):
                detector = cv2.FaceDetectorYN.create(str(chosen.detector), "", (1280, 960), detection.MIN_SCORE)
                finder, found = detection.FaceFinder(chosen), 0
                with timed(f"OpenCV alone, one thread, decoding {label}", count):
                    for path in paths:
                        _, rows = detector.detect(
                            cv2.resize(cv2.imread(path, flag), (1280, 960), None, 0, 0, cv2.INTER_AREA)
                        )
                        for _ in () if rows is None else rows:
                            found += len(finder.embed(np.full((112, 112, 3), 100, np.uint8))) > 0
        for label, threads in ("first (compiling)", 1), ("one thread", 1), ("all cores", None):
            with facestore.open(f"{scratch}/.{label}.db", create=True) as catalog, timed(f"scan, {label}", count):
                report = catalog.scan(scratch, recogniser, model_folder(recogniser), threads=threads)
        print(f"OpenCV alone found {found} faces. {report}")


@main.command()
@recogniser_option
@click.option("--count", default=100_000)
def rescan(recogniser: str | None, count: int) -> None:
    """Scan files that the catalog already has, 200 to a folder, every tenth with a sidecar."""
    with tempfile.TemporaryDirectory() as scratch, facestore.open(f"{scratch}/.db", create=True) as catalog:
        images = []
        for number in range(count):
            path = Path(scratch, str(number // 200), f"IMG_{number}.jpg")
            path.parent.mkdir(exist_ok=True)
            path.touch()
            images.append({"path": path, "file_size": 0, "modified_ns": path.stat().st_mtime_ns, "fingerprint": "0"})
            if number % 10 == 0:
                Path(f"{path}.xmp").touch()
                images[-1]["sidecar_stamp"] = f"0:{os.stat(f'{path}.xmp').st_mtime_ns}"
        catalog.record_images(images)
        with timed("os.walk and os.stat alone", count):
            for parent, _, names in os.walk(scratch):
                for name in names:
                    os.stat(os.path.join(parent, name))
        for label in "first (imports)", "second":
            with timed(f"scan, {label}", count):
                report = catalog.scan(scratch, recogniser, model_folder(recogniser))
        print(report)


def shrunk(face: Image.Image, px: int) -> Image.Image:
    return face.resize((round(2.5 * px),) * 2, Image.Resampling.LANCZOS)


def shaken(face: Image.Image) -> Image.Image:
    return Image.fromarray(cv2.blur(np.asarray(face), (13, 1)))


SPOILERS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "as it is": lambda face: face,
    **{
        f"turned {angle}": lambda face, angle=angle: face.rotate(angle, Image.Resampling.BICUBIC)
        for angle in (45, 90, 180, 270)
    },
    "25 px": lambda face: shrunk(face, 25),
    **{f"{px} px, enlarged": lambda face, px=px: shrunk(face, px).resize(face.size) for px in (60, 40, 25, 15)},
    "blurred, 3 px": lambda face: face.filter(ImageFilter.GaussianBlur(3)),
    "shaken, 13 px": shaken,
    "dark": lambda face: face.point(lambda level: level // 4),
}


@main.command()
@recogniser_option
@click.option("--count", default=261)
def quality(recogniser: str | None, count: int) -> None:
    """Spoil the labelled faces, and compare each with the other, unspoilt ones."""
    labelled, clean, threshold = portraits(count), None, 0.0
    people = np.array([who for _, who in labelled])
    same = (people[:, None] == people) & ~np.eye(len(people), dtype=bool)
    print(f"{'':18} found  matched  strangers' cosine  sharp_px: 5%, median, 95%")
    with tempfile.TemporaryDirectory() as scratch, detection.one_thread_each():
        finder, path = detection.FaceFinder(models.locate(model_folder(recogniser), recogniser)), f"{scratch}/a.jpg"
        for label, spoil in SPOILERS.items():
            rows, vectors, sharp_px = [], [], []
            for row, (face, _) in enumerate(labelled):
                spoil(face).save(path, quality=90)
                found = finder.find(path)
                for at in [at for at, box in enumerate(found.boxes) if same_place(box, (0.3, 0.3, 0.4, 0.4))][:1]:
                    rows.append(row)
                    vectors.append(found.vectors[at] / np.linalg.norm(found.vectors[at]))
                    sharp_px.append(found.sharp_px[at])
            spoilt, strangers = np.array(vectors), people[rows, None] != people[rows]
            if clean is None:
                clean, clean_rows = spoilt, rows
                threshold = np.quantile((clean @ clean.T)[strangers], 0.999)
            matched = np.mean((spoilt @ clean.T)[same[np.ix_(rows, clean_rows)]] > threshold)
            sizes = ", ".join(f"{px:.0f}" for px in np.percentile(sharp_px, [5, 50, 95]))
            print(f"{label:18} {len(rows):5}  {matched:7.3f}  {(spoilt @ spoilt.T)[strangers].mean():17.2f}  {sizes}")
        scene([face for face, _ in labelled[:12]], (14_000, 2_000), 250, 0).save(path, quality=90)
        print(f"A panorama of 12 portraits: {len(finder.find(path).boxes)} faces, those in their backgrounds included")
    print("Matched: the share of one person's pairs above the cosine that 1 in 1,000 unspoilt strangers' pairs reach.")


if __name__ == "__main__":
    main()
