"""Where the model files are, and which recogniser a file is."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from facestore.errors import InputError, MissingExtraError, NotFoundError
from facestore.photos.files import fingerprint
from facestore.photos.recognition import CHIP_PX, read_graph

FOLDER_VARIABLE = "FACESTORE_MODELS"
DEFAULT_NAME = "sface-2021dec"
RECOGNISER = f"an ONNX recogniser that turns a {CHIP_PX} x {CHIP_PX} face into a vector"


class Published(NamedTuple):
    repository: str
    file: str

    def __str__(self) -> str:
        return f"{self.file} (from https://huggingface.co/{self.repository})"


YUNET = Published("opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx")
SFACE = Published("opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx")
SFACE_SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"


class Models(NamedTuple):
    detector: Path
    recogniser: Path
    name: str  # of the recogniser, by its contents: a renamed file is the same model, and a retrained one is not
    signed: bool  # whether it takes levels from -1 to 1; SFace takes 0 to 255
    graph: bytes = b""  # the recogniser, as OpenCV is to load it


def locate(folder: str | os.PathLike[str] | None = None, recogniser: str | os.PathLike[str] | None = None) -> Models:
    """Find the models in `folder`, or in the one that the environment names, or else fetch them once."""
    if recogniser is not None and not os.path.isfile(recogniser):
        raise NotFoundError(f"{recogniser}: no such recogniser file")
    folder = folder or os.environ.get(FOLDER_VARIABLE)
    wanted = [YUNET, SFACE] if recogniser is None else [YUNET]
    files = _in_folder(wanted, Path(folder)) if folder else _from_hub(wanted)
    path = files[1] if recogniser is None else Path(recogniser)
    digest = fingerprint(path)
    if digest == SFACE_SHA256:
        return Models(files[0], path, DEFAULT_NAME, False, path.read_bytes())
    if recogniser is None:
        raise InputError(f"{path} is damaged or another model (its SHA-256 differs): replace it with {SFACE}")
    try:
        graph, scales_itself = read_graph(path)
    except InputError as error:
        raise InputError(f"{path} is not {RECOGNISER}: {error}") from error
    # The name tells how the model is fed, since vectors of one file fed in two ways cannot be compared.
    return Models(files[0], path, f"arcface-{digest[:12]}{'-255' if scales_itself else ''}", not scales_itself, graph)


def _in_folder(wanted: list[Published], folder: Path) -> list[Path]:
    if absent := [str(model) for model in wanted if not (folder / model.file).is_file()]:
        raise NotFoundError(f"the model folder {folder} lacks {' and '.join(absent)}")
    return [folder / model.file for model in wanted]


def _from_hub(wanted: list[Published]) -> list[Path]:
    try:
        import huggingface_hub as hub
    except ImportError as error:
        raise MissingExtraError("Fetching the face models", "photos") from error
    files = []
    for model in wanted:
        cached = hub.try_to_load_from_cache(*model)  # so that only the first scan uses the network
        try:
            files.append(Path(cached if isinstance(cached, str) else hub.hf_hub_download(*model)))
        except Exception as error:  # the client's errors have no common base, and change with its HTTP library
            cause = str(error.__cause__ or error).partition("\n")[0].rstrip(".")
            raise NotFoundError(
                f"could not download {model.file} ({cause}). Put {' and '.join(map(str, wanted))} in a folder, "
                f"and name that folder with --models or {FOLDER_VARIABLE}"
            ) from error
    return files
