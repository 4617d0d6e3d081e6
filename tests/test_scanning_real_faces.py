"""Scanning with the 8-bit editions of the default models, and a public-domain portrait that comes with matplotlib."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from photographs import Image
from PIL import ImageFilter

import facestore
from facestore.common.boxes import overlap

cv2 = pytest.importorskip("cv2", reason="the photos extra is not installed")
onnx = pytest.importorskip("onnx", reason="the photos extra is not installed")
matplotlib = pytest.importorskip("matplotlib", reason="the plot extra is not installed")

from facestore.photos import models  # noqa: E402
from facestore.photos.detection import FaceFinder  # noqa: E402
from facestore.photos.files import fingerprint  # noqa: E402
from facestore.photos.recognition import align, read_graph  # noqa: E402

if not os.environ.get("FACESTORE_TEST_MODELS"):
    pytest.skip("no models; .ci/models fetches them, for FACESTORE_TEST_MODELS to name", allow_module_level=True)

SFACE, YUNET = (
    Path(os.environ["FACESTORE_TEST_MODELS"], model.file.replace(".onnx", "_int8bq.onnx"))
    for model in (models.SFACE, models.YUNET)
)
PORTRAIT = Image.open(Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")).convert("RGB")


@pytest.fixture(scope="module")
def defaults(tmp_path_factory):
    """A folder of models in which the 8-bit SFace passes for the full one."""
    folder = tmp_path_factory.mktemp("models")
    (folder / models.YUNET.file).write_bytes(YUNET.read_bytes())
    (folder / models.SFACE.file).write_bytes(read_graph(SFACE)[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, "SFACE_SHA256", fingerprint(folder / models.SFACE.file))
        yield folder


@pytest.fixture(scope="module")
def finder(defaults):
    return FaceFinder(models.locate(defaults))


@pytest.fixture
def find(finder, tmp_path):
    def find(picture):
        picture.save(tmp_path / "a.jpg", quality=90)
        return finder.find(str(tmp_path / "a.jpg"))

    return find


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def test_the_default_is_fed_as_opencvs_own_recogniser_class_feeds_it(defaults, finder):
    picture = PORTRAIT.reduce(2)
    pixels = np.asarray(picture)[..., ::-1].copy()
    face = cv2.FaceDetectorYN.create(str(YUNET), "", picture.size).detect(pixels)[1][0]
    theirs = cv2.FaceRecognizerSF.create(str(defaults / models.SFACE.file), "")
    chip = theirs.alignCrop(pixels, face)
    ours = align(picture, face[4:14].reshape(5, 2) @ [1, 1j])
    assert np.abs(ours.astype(int) - chip[..., ::-1]).mean() < 0.2
    assert finder.embed(chip[..., ::-1]) == pytest.approx(theirs.feature(chip).ravel(), abs=1e-4)


def test_sface_gives_the_same_vector_with_and_without_its_own_scaling(defaults, finder, tmp_path):
    model = onnx.load(SFACE)
    for node in model.graph.node:
        if node.op_type in ("Sub", "Mul"):
            node.op_type = "Identity"
            del node.input[1]
    onnx.save(model, tmp_path / "signed.onnx")
    chip = np.asarray(PORTRAIT.resize((112, 112)))
    for file in SFACE, tmp_path / "signed.onnx":
        assert cosine(FaceFinder(models.locate(defaults, file)).embed(chip), finder.embed(chip)) > 0.999


def test_a_detector_is_refused_as_a_recogniser(defaults):
    with pytest.raises(facestore.InputError, match="is not an ONNX recogniser"):
        FaceFinder(models.locate(defaults, YUNET))


@pytest.mark.parametrize("width", [200, 1200, 2400, 5000])
def test_a_face_of_any_size_in_a_large_photograph_is_found_once(find, width):
    original, canvas = find(PORTRAIT), Image.new("RGB", (4000, 3000), "grey")
    canvas.paste(PORTRAIT.resize((width, width * 600 // 512)), (2000 - width // 2, 1500 - width * 44 // 100))
    found = find(canvas)
    assert len(found.boxes) == 1
    assert cosine(found.vectors[0], original.vectors[0]) > 0.85
    assert found.crop_px[0] == pytest.approx(original.crop_px[0] * width / 512, rel=0.2)


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_print_that_lies_the_wrong_way_up_gives_the_upright_face(find, angle):
    original, found = find(PORTRAIT), find(PORTRAIT.rotate(angle, expand=True))
    left, top, width, height = original.boxes[0]
    for _ in range(angle // 90):
        left, top, width, height = top, 1 - left - width, height, width
    assert len(found.boxes) == 1 and overlap(found.boxes[0], (left, top, width, height)) > 0.7
    assert cosine(found.vectors[0], original.vectors[0]) > 0.85


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_someone_lying_down_is_found_beside_someone_upright(find, angle):
    canvas = Image.new("RGB", (2000, 1500), "grey")
    canvas.paste(PORTRAIT, (200, 400))
    canvas.paste(PORTRAIT.rotate(angle, expand=True), (1200, 400))
    first, second = find(canvas).vectors
    assert cosine(first, second) > 0.85


def test_every_face_in_a_panorama_is_found(find):
    canvas = Image.new("RGB", (12_000, 1_500), "grey")
    for at in range(12):
        canvas.paste(PORTRAIT.resize((170, 200)), (400 + 1000 * at, 600))
    assert len(find(canvas).boxes) == 12


def test_a_blurred_or_enlarged_face_has_less_sharp_px_than_its_box(find):
    sharp, small = find(PORTRAIT), find(PORTRAIT.reduce(4))
    assert (sharp.sharp_px, small.sharp_px) == (sharp.crop_px, small.crop_px)
    enlarged = PORTRAIT.resize((85, 100), Image.Resampling.LANCZOS).resize(PORTRAIT.size)
    assert find(enlarged).sharp_px[0] == pytest.approx(sharp.crop_px[0] / 6, rel=0.4)
    assert find(PORTRAIT.filter(ImageFilter.GaussianBlur(5))).sharp_px[0] < 30


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (5000, 2), (700, 500)])
def test_a_blank_picture_of_any_shape_has_no_face(find, size):
    assert find(Image.new("RGB", size)).boxes.shape == (0, 4)


def test_threads_find_what_one_thread_finds(finder, tmp_path):
    paths = [str(tmp_path / f"{angle}.jpg") for angle in range(6)]
    for angle, path in enumerate(paths):
        PORTRAIT.reduce(2).rotate(5 * angle).save(path)
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(finder.find, paths))
    for path, found in zip(paths, together, strict=True):
        assert np.allclose(found.vectors, finder.find(path).vectors, atol=1e-4)


def test_the_default_scan_stores_the_models_own_vector_and_the_night_repeats_it(defaults, find, tmp_path, catalog):
    expected = find(PORTRAIT)
    assert catalog.scan(tmp_path, models=defaults).model == "sface-2021dec"
    [(vector, sharp_px)] = catalog.sql("SELECT embedding, sharp_px FROM faces JOIN vectors ON face_id = id")
    assert np.frombuffer(vector, "<f4") == pytest.approx(expected.vectors[0], abs=1e-4)
    assert np.linalg.norm(expected.vectors[0]) > 5 and sharp_px == pytest.approx(expected.sharp_px[0])
    PORTRAIT.rotate(10).save(tmp_path / "b.jpg")
    assert catalog.maintain().scans[0].faces_added == 1


def test_a_scan_groups_the_labelled_people_and_keeps_strangers_out(tmp_path, real_data, defaults):
    with facestore.open(tmp_path / "library.db", create=True) as catalog:
        assert not catalog.scan(real_data / "photos", models=defaults).problems
        found = catalog.sql("""SELECT path, coalesce(cluster_id, -face_id), box_left, box_top, box_width, box_height
                               FROM face_identities JOIN faces ON faces.id = face_id""")
    with np.load(real_data / "photos.npz") as data:
        rows = zip(data["image"], data["box"], data["truth"], strict=True)
        labelled = {os.path.basename(image): (box, person) for image, box, person in rows if person >= 0}
    truth = np.full(len(found), -1)
    for row, (path, _, *box) in enumerate(found):
        labelled_box, person = labelled[os.path.basename(path)]
        if overlap(box, labelled_box) > 0.5:
            truth[row] = person
    clusters = np.array([row[1] for row in found])
    people, theirs = truth[truth >= 0], clusters[truth >= 0]
    same_person, same_cluster = people[:, None] == people, theirs[:, None] == theirs
    precision, recall = (np.mean((same_person & same_cluster).sum(1) / m.sum(1)) for m in (same_cluster, same_person))
    bcubed, absorbed = 2 * precision * recall / (precision + recall), np.isin(clusters[truth < 0], theirs).sum()
    print(f"{len(people)} labelled faces of {len(found)}; BCubed F {bcubed:.3f}; {absorbed} background faces absorbed")
    assert len(people) == len(labelled)
    assert bcubed >= 0.97
    assert absorbed == 0
