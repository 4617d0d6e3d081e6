"""From a face's landmarks to its aligned pixels, their sharpness and their vector."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facestore.errors import InputError, MissingExtraError
from facestore.records import Array

try:
    import cv2
except ImportError as error:
    raise MissingExtraError("Scanning photographs", "photos") from error

if TYPE_CHECKING:
    from PIL.Image import Image

CHIP_PX = 112

# Where ArcFace and SFace expect the eyes, the tip of the nose and the corners of the mouth, as x + iy.
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)

# `tools/benchmark_scan.py quality` repeats the measurement behind the last two.
INNER = np.s_[24:104, 16:96]  # of a chip: brow to chin, with no background, which may be sharp when the face is not
FADED = 0.1  # of the power that a sharp face has at a frequency
PX_PER_CYCLE = 0.55  # faces reduced to s pixels fade at f cycles, where s = PX_PER_CYCLE * f ** 1.5

_WINDOW = np.outer(np.hanning(80), np.hanning(80))
_RING = np.rint(np.hypot(*np.meshgrid(np.fft.rfftfreq(80, 1 / 80), np.fft.fftfreq(80, 1 / 80)))).astype(int).ravel()


class Recogniser:
    """An ONNX network that turns an aligned face into a vector. It holds state, so it serves one thread."""

    def __init__(self, graph: bytes) -> None:
        self._network = cv2.dnn.readNetFromONNX(np.frombuffer(graph, np.uint8))
        self._output = self._network.getUnconnectedOutLayersNames()[0]

    def embed(self, chip: Array, signed: bool) -> Array:
        """The (d,) float32 vector of a (112, 112, 3) RGB face, with the length that the network gave it."""
        levels = np.ascontiguousarray(chip.transpose(2, 0, 1)[None], np.float32)
        self._network.setInput(levels / 127.5 - 1 if signed else levels)
        output = self._network.forward(self._output)
        length = np.linalg.norm(output.ravel())
        if output.shape not in ((1, output.size), (1, output.size, 1, 1)) or not 0 < length < np.inf:
            raise InputError(f"the recogniser's output has shape {output.shape} and length {length:g}")
        return output.flatten()


def read_graph(path: Path) -> tuple[bytes, bool]:
    """A recogniser in a form that OpenCV runs, and whether it scales levels of 0 to 255 by itself.

    One that does, as SFace's editions and MXNet's exports do, subtracts from or multiplies its input before any layer
    with weights. Quantised editions also list inputs that nothing feeds, which OpenCV would wait for.
    """
    try:
        import onnx
        from google.protobuf.message import DecodeError
    except ImportError as error:
        raise MissingExtraError("Another recogniser", "photos") from error
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError as error:
        raise InputError(str(error)) from error
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    fed = {weights.name for weights in graph.initializer} | {name for node in graph.node for name in node.output}
    inputs = [value for value in graph.input if value.name in used - fed]
    del graph.input[:]
    graph.input.extend(inputs)
    before_layers, scales = {value.name for value in inputs}, False
    for node in graph.node:  # ONNX keeps them in the order in which they run
        if before_layers.intersection(node.input):
            scales |= node.op_type.removeprefix("QLinear") in ("Sub", "Add", "Mul", "Div")
            if node.op_type in ("Identity", "Cast", "Transpose", "QuantizeLinear", "DequantizeLinear"):
                before_layers.update(node.output)
    return model.SerializeToString(), scales


def cut(picture: Image, centre: complex, factor: complex, side: int) -> Array:
    """A (side, side, 3) square around `centre`, in pixels as x + iy, turned and scaled by `factor`."""
    step = max(int(1 / abs(factor)), 1)  # a large face is averaged down first, since warping alone would alias
    reach = 0.75 * side / abs(factor) + step
    left, top = round(centre.real - reach), round(centre.imag - reach)
    patch = picture.crop((left, top, left + math.ceil(2 * reach), top + math.ceil(2 * reach))).reduce(step)
    origin = complex(left, top) + (step - 1) / 2 * (1 + 1j)  # the centre of the patch's first pixel
    shift = side / 2 * (1 + 1j) + factor * (origin - centre)
    factor *= step
    matrix = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
    return cv2.warpAffine(np.asarray(patch), matrix, (side, side))


def align(picture: Image, landmarks: Array) -> Array:
    """The (112, 112, 3) chip in which the (5,) landmarks, in pixels as x + iy, lie closest to the template.

    With points as complex numbers, a turn with a scaling is one factor, and least squares gives it directly.
    """
    centred = landmarks - landmarks.mean()
    factor = np.vdot(centred, TEMPLATE - TEMPLATE.mean()) / np.vdot(centred, centred)
    return cut(picture, landmarks.mean() + (CHIP_PX / 2 * (1 + 1j) - TEMPLATE.mean()) / factor, factor, CHIP_PX)


def detail_px(chip: Array) -> float:
    """The size of a sharp face that shows as much as this (112, 112, 3) chip, or infinity if the chip is sharp.

    A sharp face's power falls with the cube of the frequency, whatever its contrast. Blur makes it fall faster from
    some frequency on. The first such frequency counts, because noise and JPEG blocks add power at higher ones.
    """
    grey = cv2.cvtColor(chip, cv2.COLOR_RGB2GRAY)[INNER].astype(float)
    power = np.abs(np.fft.rfft2((grey - grey.mean()) * _WINDOW)).ravel() ** 2
    cycles = np.arange(2, 41)
    # A mean of logarithms also falls when only some directions are blurred, as by a shaken camera.
    levels = (np.bincount(_RING, np.log(power + 1e-9)) / np.bincount(_RING))[cycles] + 3 * np.log(cycles)
    levels = np.convolve(levels - levels[:4].mean(), np.ones(3) / 3, "valid")
    faded = cycles[1:-1][(levels < math.log(FADED)) & (cycles[1:-1] > 3)]
    return PX_PER_CYCLE * float(faded[0]) ** 1.5 if len(faded) else math.inf
