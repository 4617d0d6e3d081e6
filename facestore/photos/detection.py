"""Find faces with YuNet and turn each into a vector."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from facestore.errors import InputError, MissingExtraError
from facestore.photos.decoding import Header, decode
from facestore.photos.models import Models
from facestore.records import Array

try:
    import cv2
except ImportError as error:
    raise MissingExtraError("Scanning photographs", "photos") from error

if TYPE_CHECKING:
    from PIL.Image import Image

SEARCH_PX = 1280  # the longer side at which a photograph is searched
LARGEST_FACE_PX = 300  # YuNet is trained on faces up to this size, so a reduced copy is searched for larger ones
REDUCTION = 4
LARGEST_DECODE_PX = 4096
MIN_SCORE = 0.8
MAX_OVERLAP = 0.3
CHIP_PX = 112

# Where ArcFace and SFace expect the eyes, the tip of the nose and the corners of the mouth, as x + iy.
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)


class Found(NamedTuple):
    """The faces of one photograph, largest first."""

    header: Header
    boxes: Array  # (n, 4) left, top, width, height as fractions as displayed
    crop_px: Array  # (n,) the geometric mean of the box's sides, in the original's pixels
    vectors: list[Array]  # n of (d,) float32, unit length


class FaceFinder(threading.local):
    """A detector and a recogniser. OpenCV's networks hold state, so each thread that uses a finder loads its own."""

    def __init__(self, models: Models) -> None:
        self._signed = models.signed
        none = np.empty(0, np.uint8)
        with _loading(models.detector, "the YuNet face detector"):
            weights = np.fromfile(models.detector, np.uint8)  # OpenCV cannot open every path that Python can
            self._detector = cv2.FaceDetectorYN.create("onnx", weights, none, (64, 64), MIN_SCORE, MAX_OVERLAP)
            self._detector.detect(np.zeros((64, 64, 3), np.uint8))
        with _loading(models.recogniser, f"an ONNX recogniser that turns a {CHIP_PX} x {CHIP_PX} face into a vector"):
            self._recogniser = cv2.dnn.readNetFromONNX(np.fromfile(models.recogniser, np.uint8))
            self._output = self._recogniser.getUnconnectedOutLayersNames()[0]
            self.embed(np.full((CHIP_PX, CHIP_PX, 3), 100, np.uint8))

    def find(self, path: str) -> Found:
        picture, header = decode(path, SEARCH_PX)
        boxes, landmarks = self._detect(picture)
        crop_px = np.sqrt(np.prod(boxes[:, 2:] * header.size, axis=1))
        if len(boxes):
            full = max(header.size)
            needed = min(math.ceil(full * CHIP_PX / crop_px.min()), full, LARGEST_DECODE_PX)
            if needed > max(picture.size):  # small faces: go back for the detail that the reduced decoding left out
                picture, _ = decode(path, needed)
        return Found(header, boxes, crop_px, [self.embed(align(picture, face * picture.size)) for face in landmarks])

    def embed(self, chip: Array) -> Array:
        """The unit vector of an aligned (112, 112, 3) uint8 RGB face."""
        levels = np.ascontiguousarray(chip.transpose(2, 0, 1)[None], np.float32)
        self._recogniser.setInput(levels / 127.5 - 1 if self._signed else levels)
        output = self._recogniser.forward(self._output)
        length = np.linalg.norm(output.ravel())
        if output.shape not in ((1, output.size), (1, output.size, 1, 1)) or not 0 < length < np.inf:
            raise InputError(f"the recogniser's output has shape {output.shape} and length {length:g}")
        return output.ravel() / length

    def _detect(self, picture: Image) -> tuple[Array, Array]:
        """Boxes (n, 4) and landmarks (n, 5, 2), as fractions of the picture."""
        pixels = _shrunk(np.asarray(picture), SEARCH_PX)
        rows = self._search(pixels)
        if min(pixels.shape[:2]) > LARGEST_FACE_PX:
            rows = _with_large_faces(rows, self._search(_shrunk(pixels, max(pixels.shape) // REDUCTION)), pixels)
        corners = np.clip(np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]), 0, 1)
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        areas = boxes[:, 2] * boxes[:, 3]
        order = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
        return boxes[order], rows[order, 4:14].reshape(-1, 5, 2)

    def _search(self, pixels: Array) -> Array:
        """YuNet's (n, 15) rows, of a box, five landmarks and a score, with lengths as fractions."""
        height, width = pixels.shape[:2]
        padded = cv2.copyMakeBorder(pixels, 0, max(64 - height, 0), 0, max(64 - width, 0), cv2.BORDER_CONSTANT)
        self._detector.setInputSize(padded.shape[1::-1])
        _, rows = self._detector.detect(cv2.cvtColor(padded, cv2.COLOR_RGB2BGR))
        return np.empty((0, 15)) if rows is None else rows / np.array([width, height] * 7 + [1])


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
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def align(picture: Image, landmarks: Array) -> Array:
    """The (112, 112, 3) chip in which the (5, 2) landmarks, in pixels, lie closest to the template.

    With points as complex numbers, a turn with a scaling is one factor, and least squares gives it directly.
    """
    points = landmarks @ [1, 1j]
    centred = points - points.mean()
    factor = np.vdot(centred, TEMPLATE - TEMPLATE.mean()) / np.vdot(centred, centred)
    step = max(int(1 / abs(factor)), 1)  # a large face is averaged down first, since warping alone would alias
    reach = CHIP_PX / abs(factor)
    left, top = (round(value - reach) for value in landmarks.mean(axis=0))
    patch = picture.crop((left, top, left + math.ceil(2 * reach), top + math.ceil(2 * reach))).reduce(step)
    origin = complex(left, top) + (step - 1) / 2 * (1 + 1j)  # the centre of the patch's first pixel
    shift = TEMPLATE.mean() + factor * (origin - points.mean())
    factor *= step
    matrix = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
    return cv2.warpAffine(np.asarray(patch), matrix, (CHIP_PX, CHIP_PX))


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
