"""Find faces with YuNet, turn each upright, and give it a vector.

YuNet's landmarks are rough on a small face, and wrong on one that is upside down, which it still takes for a face.
Vectors from such landmarks resemble each other and nobody. So each face is found a second time in an enlarged crop,
whichever way up YuNet is surest of it, and is dropped if that fails. `tools/benchmark_scan.py quality` measures this.
"""

from __future__ import annotations

import cmath
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from facestore.common.matching import same_place
from facestore.errors import InputError
from facestore.photos.decoding import Header, decode
from facestore.photos.models import RECOGNISER, Models
from facestore.photos.recognition import CHIP_PX, Recogniser, align, cut, cv2, detail_px
from facestore.records import Array

if TYPE_CHECKING:
    from PIL.Image import Image

SEARCH_PX = 1280  # the longer side at which a photograph is searched
PANORAMA = 1.9  # a picture whose sides are in a greater ratio is searched at the height of an ordinary one
PANORAMA_PX = 960, 16_000  # its shorter side, unless that would take its longer side past the second
LARGEST_FACE_PX = 300  # YuNet is trained on faces up to this size, so a reduced copy is searched for larger ones
REDUCTION = 4
MOST_ENLARGED = 3.2  # times the size of the search, when a photograph is decoded again for its small faces
MIN_SCORE = 0.8
MAX_OVERLAP = 0.3

CLOSE_PX, CLOSE_FACE_PX = 160, 89  # the crop in which a face is found again, and the face's longer side in it
CLOSE_MIN_SCORE = 0.7
CLEARLY_UPRIGHT = 0.92  # no turned face scored this much
TURNED_MIN_SCORE = 0.88  # for a face that lies sideways or upside down, which is rarer than a false detection
TURNS = [cmath.rect(1, math.pi * eighth / 4) for eighth in (0, 1, -1, 2, -2, 3, -3, 4)]
GLANCE_PX = 400  # the longer side at which a photograph is tried the other ways up


class Found(NamedTuple):
    """The faces of one photograph, largest first."""

    header: Header
    boxes: Array  # (n, 4) left, top, width, height as fractions as displayed
    crop_px: Array  # (n,) the geometric mean of the box's sides, in the original's pixels
    sharp_px: Array  # (n,) the size at which the face has real detail; at most its crop_px
    vectors: list[Array]  # n of (d,) float32, as the recogniser gave them
    dropped: int = 0  # detections that were no face at a closer look


class Face(NamedTuple):
    box: Array  # (4,) as fractions
    chip: Array  # (112, 112, 3) uint8
    turned: bool  # sideways or upside down as displayed


class FaceFinder(threading.local):
    """A detector and a recogniser. OpenCV's networks hold state, so each thread that uses a finder loads its own."""

    def __init__(self, models: Models) -> None:
        self._signed = models.signed
        with _loading(models.detector, "the YuNet face detector"):
            self._detector = Detector(models.detector, MIN_SCORE)
            self._close_detector = Detector(models.detector, CLOSE_MIN_SCORE)  # a change of input size is slow
        with _loading(models.recogniser, RECOGNISER):
            self._recogniser = Recogniser(models.graph)
            self.embed(np.full((CHIP_PX, CHIP_PX, 3), 100, np.uint8))

    def find(self, path: str, orientation: int | None = None) -> Found:
        """The faces in a photograph. `orientation` replaces the file's own."""
        picture, header = decode(path, SEARCH_PX, orientation)
        full, search_px = max(header.size), _search_px(header.size)

        def enlarge(longer_side: float) -> Image:
            """Go back, if need be, for the detail that a reduced decoding left out."""
            nonlocal picture
            if (needed := math.ceil(min(longer_side, full, MOST_ENLARGED * search_px))) > max(picture.size):
                picture, _ = decode(path, needed, orientation)
            return picture

        def examine(boxes: Array) -> list[Face | None]:
            if len(boxes):
                enlarge(full * CHIP_PX / _sides(boxes, header).min())
            return [self._look_closely(picture, box) for box in boxes]

        pixels = _shrunk(np.asarray(enlarge(search_px)), search_px)
        boxes = self._boxes(pixels, [0])
        looks = examine(boxes)
        if turns := self._likely_turns(pixels, boxes, looks):
            boxes = self._boxes(pixels, [0, *turns])
            looks = examine(boxes)
        faces = sorted(filter(None, looks), key=lambda face: -face.box[2] * face.box[3])
        boxes = np.reshape([face.box for face in faces], (-1, 4))
        crop_px = _sides(boxes, header)
        sharp_px = np.minimum(crop_px, [detail_px(face.chip) for face in faces])
        return Found(header, boxes, crop_px, sharp_px, [self.embed(face.chip) for face in faces], looks.count(None))

    def embed(self, chip: Array) -> Array:
        """The vector of an aligned (112, 112, 3) uint8 RGB face."""
        return self._recogniser.embed(chip, self._signed)

    def _boxes(self, pixels: Array, turns: list[int]) -> Array:
        """(n, 4) boxes as fractions, from searches at these quarter turns. The surer of two on a face stays."""
        rows = np.vstack([_turned_back(self._search(np.rot90(pixels, turn)), turn) for turn in turns])
        if len(turns) > 1:
            rows = rows[np.asarray(cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), 0, MAX_OVERLAP), int)]
        return rows[_clipped(rows[:, :4])[:, 2:].min(axis=1) > 0, :4]

    def _search(self, pixels: Array) -> Array:
        rows = self._detector.search(pixels)
        if min(pixels.shape[:2]) <= LARGEST_FACE_PX:
            return rows
        return _with_large_faces(rows, self._detector.search(_shrunk(pixels, max(pixels.shape) // REDUCTION)), pixels)

    def _likely_turns(self, pixels: Array, boxes: Array, looks: list[Face | None]) -> list[int]:
        """The quarter turns that may show more faces: of someone lying down, or in a print scanned the wrong way up."""
        if any(looks) and all(look is None or look.turned for look in looks):
            return [1, 2, 3]
        small, known = _shrunk(pixels, GLANCE_PX), [box for box, look in zip(boxes, looks, strict=True) if look]

        def shows_more(turn: int) -> bool:
            seen = _turned_back(self._detector.search(np.rot90(small, turn)), turn)[:, :4]
            return any(not any(same_place(box, other) for other in known) for box in seen.tolist())

        return list(filter(shows_more, (1, 3, 2)))

    def _look_closely(self, picture: Image, box: Array) -> Face | None:
        """Find the face in a box again, enlarged and the right way up."""
        left, top, width, height = box * (picture.size * 2)
        centre, scale = complex(left + width / 2, top + height / 2), CLOSE_FACE_PX / max(width, height)
        best = None
        for turn in TURNS:
            rows = self._close_detector.search(cut(picture, centre, scale * turn, CLOSE_PX))
            central = np.abs(rows[:, :2] + rows[:, 2:4] / 2 - 0.5).max(axis=1) < 0.15
            for row in rows[central & (rows[:, 14] >= (TURNED_MIN_SCORE if turn.real < 0.5 else 0))]:
                if best is None or row[14] > best[0][14]:
                    best = row, turn
            if best and best[0][14] >= CLEARLY_UPRIGHT:
                break
        if best is None:
            return None
        row, turn = best
        landmarks = centre + (row[4:14].reshape(5, 2) - 0.5) @ [1, 1j] * CLOSE_PX / (scale * turn)
        return Face(_clipped(box[None])[0], align(picture, landmarks), turned=turn.real < 0.5)


class Detector:
    """YuNet."""

    def __init__(self, path: Path, min_score: float) -> None:
        weights, none = np.fromfile(path, np.uint8), np.empty(0, np.uint8)  # OpenCV cannot open every path
        self._network = cv2.FaceDetectorYN.create("onnx", weights, none, (64, 64), min_score, MAX_OVERLAP)
        self.search(np.zeros((64, 64, 3), np.uint8))

    def search(self, pixels: Array) -> Array:
        """(n, 15) rows, of a box, five landmarks and a score, with lengths as fractions of the RGB pixels."""
        height, width = pixels.shape[:2]
        padded = cv2.copyMakeBorder(pixels, 0, max(64 - height, 0), 0, max(64 - width, 0), cv2.BORDER_CONSTANT)
        self._network.setInputSize(padded.shape[1::-1])
        _, rows = self._network.detect(cv2.cvtColor(padded, cv2.COLOR_RGB2BGR))
        return np.empty((0, 15)) if rows is None else rows / np.array([width, height] * 7 + [1])


def _search_px(size: tuple[int, int]) -> int:
    ratio = max(size) / min(size)
    return min(round(PANORAMA_PX[0] * ratio), PANORAMA_PX[1]) if ratio > PANORAMA else SEARCH_PX


def _sides(boxes: Array, header: Header) -> Array:
    return np.sqrt(np.prod(_clipped(boxes)[:, 2:] * header.size, axis=1))


def _clipped(boxes: Array) -> Array:
    corners = np.clip(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), 0, 1)
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def _turned_back(rows: Array, turn: int) -> Array:
    """(n, 5) boxes and scores, from the (n, 15) rows of a picture that was turned anticlockwise `turn` times."""
    left, top, width, height = rows[:, :4].T
    for _ in range(turn):
        left, top, width, height = 1 - top - height, left, height, width
    return np.column_stack([left, top, width, height, rows[:, 14]])


def _with_large_faces(fine: Array, coarse: Array, pixels: Array) -> Array:
    """Join two searches. Where both found a face, each is believed for the sizes that it sees well."""
    rows = np.vstack([fine, coarse])
    boxes = rows[:, :4] * (pixels.shape[1::-1] * 2)
    large = boxes[:, 2:].max(axis=1) > LARGEST_FACE_PX
    suited = large == (np.arange(len(rows)) >= len(fine))
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), (rows[:, 14] + suited).tolist(), 0, MAX_OVERLAP)
    return rows[np.asarray(kept, int)]


def _shrunk(pixels: Array, longer_side: int) -> Array:
    height, width = pixels.shape[:2]
    scale = longer_side / max(height, width)
    if scale >= 1:
        return pixels
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA)  # area is slow


@contextmanager
def _loading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (cv2.error, InputError) as error:
        raise InputError(f"{path} is not {what}: {' '.join(str(getattr(error, 'err', error)).split())}") from error


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep OpenCV on its caller's thread, and quiet, while photographs are searched side by side."""
    threads, level = cv2.getNumThreads(), cv2.utils.logging.getLogLevel()
    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)
        cv2.utils.logging.setLogLevel(level)
