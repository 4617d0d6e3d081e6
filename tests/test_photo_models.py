import sys

import numpy as np
import photographs  # noqa: F401 (skips without the photos extra)
import pytest

from facestore.errors import InputError, MissingExtraError, NotFoundError
from facestore.photos.files import fingerprint

cv2 = pytest.importorskip("cv2", reason="the photos extra is not installed")
hub = pytest.importorskip("huggingface_hub", reason="the photos extra is not installed")

from facestore.photos import models  # noqa: E402
from facestore.photos.detection import FaceFinder  # noqa: E402


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Stand-ins for the two default files, with no model folder named in the environment."""
    for model in (models.YUNET, models.SFACE):
        (tmp_path / model.file).write_text(model.repository)
    monkeypatch.setattr(models, "SFACE_SHA256", fingerprint(tmp_path / models.SFACE.file))
    monkeypatch.delenv(models.FOLDER_VARIABLE, raising=False)
    return tmp_path


def test_the_models_are_fetched_once(folder, monkeypatch):
    cache, fetched = {}, []

    def download(repository, file):
        fetched.append(repository)
        return cache.setdefault(file, str(folder / file))

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda repository, file: cache.get(file))
    monkeypatch.setattr(hub, "hf_hub_download", download)
    expected = folder / models.YUNET.file, folder / models.SFACE.file, "sface-2021dec", False
    assert models.locate()[:4] == models.locate()[:4] == expected
    assert fetched == ["opencv/face_detection_yunet", "opencv/face_recognition_sface"]


def test_a_failed_download_says_which_files_to_put_where(folder, monkeypatch):
    def unreachable(repository, file):
        raise ConnectionError("no route\nand a page of advice")

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda repository, file: None)
    monkeypatch.setattr(hub, "hf_hub_download", unreachable)
    with pytest.raises(NotFoundError, match=r"\(no route\)\. Put .*yunet_2023mar.*sface_2021dec.*--models"):
        models.locate()


def test_a_model_folder_needs_no_hub_and_names_what_it_lacks(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(MissingExtraError, match="photos"):
        models.locate()
    monkeypatch.setenv(models.FOLDER_VARIABLE, str(folder))
    assert models.locate().name == "sface-2021dec"
    (folder / models.SFACE.file).write_text("half a download")
    with pytest.raises(InputError, match="SHA-256"):
        models.locate()
    (folder / models.SFACE.file).unlink()
    with pytest.raises(NotFoundError, match="lacks face_recognition_sface"):
        models.locate()


def network(path, *steps, weight=1.0):
    """A recogniser that applies some operations to its input, and then a convolution."""
    onnx = pytest.importorskip("onnx")
    helper, names = onnx.helper, ["image", *(f"step{at}" for at in range(len(steps)))]
    nodes = [
        helper.make_node(step, [names[at]] if step == "Identity" else [names[at], "constant"], [names[at + 1]])
        for at, step in enumerate(steps)
    ]
    nodes += [
        helper.make_node("Conv", [names[-1], "kernel"], ["sum"]),
        helper.make_node("Mul", ["sum", "constant"], ["out"]),
    ]
    values = {"constant": np.float32([2]), "kernel": np.full((2, 3, 112, 112), weight, "f")}
    image, out = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in (("image", [1, 3, 112, 112]), ("out", [1, 2, 1, 1]))
    )
    weights = [onnx.numpy_helper.from_array(value, name) for name, value in values.items()]
    onnx.save(helper.make_model(helper.make_graph(nodes, "network", [image], [out], weights)), path)
    return path


def test_a_recogniser_is_named_by_its_contents(folder):
    files = network(folder / "a"), network(folder / "b"), network(folder / "c", weight=2), folder / models.SFACE.file
    a, b, c, d = (models.locate(folder, file) for file in files)
    assert a.name == b.name == f"arcface-{fingerprint(folder / 'a')[:12]}" != c.name and a.signed
    assert (d.name, d.signed) == ("sface-2021dec", False)


@pytest.mark.parametrize("steps", [["Sub", "Mul"], ["Identity", "Sub", "Mul"], ["Div"], ["Mul", "Add"]])
def test_a_recogniser_that_scales_its_own_input_is_given_plain_levels(folder, steps):
    chosen = models.locate(folder, network(folder / "a", *steps))
    assert not chosen.signed and chosen.name.endswith("-255")


def test_a_file_that_is_no_model_is_refused_by_name(folder):
    with pytest.raises(InputError, match=r"yunet_2023mar\.onnx is not the YuNet"):
        FaceFinder(models.locate(folder))
    with pytest.raises(InputError, match="is not an ONNX recogniser"):
        models.locate(folder, folder / models.YUNET.file)
