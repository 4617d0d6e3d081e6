import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from photographs import Image, recogniser_file

from facestore.errors import InputError, MissingExtraError, NotFoundError
from facestore.photos import models
from facestore.photos.files import fingerprint

cv2 = pytest.importorskip("cv2", reason="the photos extra is not installed")
hub = pytest.importorskip("huggingface_hub", reason="the photos extra is not installed")

from facestore.photos.detection import FaceFinder, align  # noqa: E402


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Stand-ins for the two default files, with no model folder named in the environment."""
    for model in (models.YUNET, models.SFACE):
        (tmp_path / model.file).write_text(model.repository)
    monkeypatch.setattr(models, "SFACE_SHA256", fingerprint(tmp_path / models.SFACE.file))
    monkeypatch.delenv(models.FOLDER_VARIABLE, raising=False)
    return tmp_path


@pytest.fixture(scope="module")
def real_models(real_data):
    return models.locate(real_data, recogniser_file())


@pytest.fixture(scope="module")
def finder(real_models):
    return FaceFinder(real_models)


@pytest.fixture(scope="module")
def portrait(real_data):
    return real_data / "photos" / "img_000.jpg"


def test_the_models_are_fetched_once(folder, monkeypatch):
    cache, fetched = {}, []

    def download(repository, file):
        fetched.append(repository)
        return cache.setdefault(file, str(folder / file))

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda repository, file: cache.get(file))
    monkeypatch.setattr(hub, "hf_hub_download", download)
    expected = folder / models.YUNET.file, folder / models.SFACE.file, "sface-2021dec", False
    assert models.locate() == models.locate() == expected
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


def test_a_recogniser_is_named_by_its_contents(folder):
    for name, contents in {"a": "one", "b": "one", "c": "two", "d": models.SFACE.repository}.items():
        (folder / name).write_text(contents)
    a, b, c, d = (models.locate(folder, folder / name) for name in "abcd")
    assert a.name == b.name != c.name and a.signed
    assert (d.name, d.signed) == ("sface-2021dec", False)


def test_a_file_that_is_no_model_is_refused_by_name(folder, real_data):
    with pytest.raises(InputError, match=r"yunet_2023mar\.onnx is not the YuNet"):
        FaceFinder(models.locate(folder))
    for wrong in (folder / models.YUNET.file, real_data / models.YUNET.file):
        with pytest.raises(InputError, match="is not an ONNX recogniser"):
            FaceFinder(models.locate(real_data, wrong))


def test_the_default_is_fed_as_opencvs_own_recogniser_class_feeds_it(real_models, portrait):
    pixels = cv2.imread(str(portrait))
    face = cv2.FaceDetectorYN.create(str(real_models.detector), "", (250, 250)).detect(pixels)[1][0]
    theirs = cv2.FaceRecognizerSF.create(str(real_models.recogniser), "")
    chip = theirs.alignCrop(pixels, face)
    ours = align(Image.open(portrait), face[4:14].reshape(5, 2).astype(float))
    assert np.abs(ours.astype(int) - chip[..., ::-1]).mean() < 0.2
    expected = theirs.feature(chip).ravel()
    vector = FaceFinder(real_models._replace(signed=False)).embed(chip[..., ::-1])
    assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


@pytest.mark.parametrize("side", [200, 500, 1200, 2400, 3000, 5000])
def test_a_face_of_any_size_in_a_large_photograph_is_found_once(tmp_path, finder, portrait, side):
    original = finder.find(str(portrait))
    canvas = Image.new("RGB", (4000, 3000), "grey")
    canvas.paste(Image.open(portrait).resize((side, side)), (2000 - side // 2, 1500 - side // 2))
    canvas.save(tmp_path / "a.jpg")
    found = finder.find(str(tmp_path / "a.jpg"))
    assert len(found.boxes) == 1
    assert found.vectors[0] @ original.vectors[0] > 0.85
    assert found.crop_px[0] == pytest.approx(original.crop_px[0] * side / 250, rel=0.2)


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (5000, 2), (700, 500)])
def test_a_blank_picture_of_any_shape_has_no_face(tmp_path, finder, size):
    Image.new("RGB", size).save(tmp_path / "a.png")
    assert finder.find(str(tmp_path / "a.png")).boxes.shape == (0, 4)


def test_threads_find_what_one_thread_finds(finder, real_data):
    paths = sorted(map(str, (real_data / "photos").iterdir()))[:12]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(finder.find, paths))
    for path, found in zip(paths, together, strict=True):
        assert np.allclose(found.vectors, finder.find(path).vectors, atol=1e-5)
