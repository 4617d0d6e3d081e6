import os
import subprocess
import sys

import numpy as np
import pytest
from photographs import LEFT, RED, Image, paint, patch
from PIL import ImageOps

from facestore.errors import InputError, NotFoundError
from facestore.photos import decoding


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".heic", ".avif", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_format_comes_out_upright(tmp_path, suffix, orientation):
    size = 128, 64
    upright = ImageOps.exif_transpose(Image.open(paint(tmp_path / "a.png", size=size, orientation=orientation)))
    path = paint(tmp_path / f"b{suffix}", size=size, orientation=orientation, taken="2019:07:04 18:30:00")
    picture, header = decoding.decode(path, 1000)
    assert header[:4] == (upright.size, orientation, "2019-07-04T18:30:00", [])
    assert picture.size == upright.size
    assert patch(picture) == pytest.approx(patch(upright), abs=0.04)
    assert not picture.getexif()


@pytest.mark.parametrize(
    ("written", "taken"),
    [
        ("2019-07-04 18:30:00", "2019-07-04T18:30:00"),
        ("2019:07:04 18:30:00+02:00", "2019-07-04T18:30:00"),
        ("2019:07:04", "2019-07-04T00:00:00"),
        ("0000:00:00 00:00:00", None),
        ("    :  :     :  :  ", None),
        ("04/07/2019 18:30", None),
    ],
)
def test_a_time_is_read_or_left_unknown(tmp_path, written, taken):
    assert decoding.read_header(paint(tmp_path / "a.jpg", taken=written)).taken == taken


def test_a_large_jpeg_is_decoded_at_reduced_size(tmp_path):
    path = paint(tmp_path / "a.jpg", size=(4000, 2000), orientation=6)
    picture, header = decoding.decode(path, 900)
    assert (picture.size, header.size) == ((500, 1000), (2000, 4000))
    assert decoding.photograph(path, 300).size == (150, 300)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_jpeg_past_pillows_limit_is_read_up_to_our_own(tmp_path, monkeypatch):
    jpeg, png = paint(tmp_path / "a.jpg"), paint(tmp_path / "a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10_000)
    assert decoding.decode(jpeg, 100)[0].size == (100, 50)
    with pytest.raises(InputError, match="exceeds limit"):
        decoding.decode(png, 100)
    assert Image.MAX_IMAGE_PIXELS == 10_000
    monkeypatch.setattr(decoding, "MOST_PIXELS", 50_000)
    with pytest.raises(InputError, match="larger than the limit"):
        decoding.decode(jpeg, 100)


@pytest.mark.parametrize(("mode", "suffix"), [("L", ".jpg"), ("CMYK", ".jpg"), ("RGBA", ".png"), ("P", ".png")])
def test_other_colour_modes_become_rgb(tmp_path, mode, suffix):
    Image.new("RGB", (20, 20), (102, 102, 102)).convert(mode).save(tmp_path / f"a{suffix}")
    assert decoding.decode(str(tmp_path / f"a{suffix}"), 20)[0].getpixel((5, 5)) == pytest.approx([102] * 3, abs=2)


def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path):
    Image.fromarray(np.full((20, 20), 100 * 257, np.uint16)).save(tmp_path / "a.png")
    assert decoding.decode(str(tmp_path / "a.png"), 20)[0].getpixel((5, 5)) == pytest.approx([100] * 3, abs=1)


def test_the_contents_decide_the_format(tmp_path):
    os.rename(paint(tmp_path / "a.heic", size=(64, 64)), tmp_path / "a.jpg")
    assert decoding.read_header(str(tmp_path / "a.jpg")).size == (64, 64)
    Image.new("RGB", (9, 9)).save(tmp_path / "b.jpg", "EPS")
    with pytest.raises(InputError, match="not a JPEG"):
        decoding.decode(str(tmp_path / "b.jpg"), 9)


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".heic", ".avif", ".tif", ".bmp", ".gif"])
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    paint(path, size=(64, 64), orientation=6, taken="2019:07:04 18:30:00")
    sound, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for attempt in range(60):
        data = np.frombuffer(sound, np.uint8).copy()
        data[random.integers(min(len(data), 400), size=2)] = random.integers(256, size=2)
        path.write_bytes(data[: len(data) * attempt // 10].tobytes())
        try:
            decoding.decode(str(path), 32)
        except InputError as error:
            refused += str(error).startswith(str(path))
    assert refused >= 5


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(NotFoundError, match="no such file"):
        decoding.read_header(str(tmp_path / "a.jpg"))
    with pytest.raises(InputError, match="not a regular file"):
        decoding.read_header(str(tmp_path))


def test_a_crop_is_a_square_around_the_face(tmp_path):
    picture = decoding.crop(paint(tmp_path / "a.jpg", size=(2000, 1000)), LEFT, 70)
    assert picture.size == (70, 70)
    assert patch(picture) == pytest.approx((1 / 7, 1 / 7, 5 / 7, 5 / 7), abs=0.03)


@pytest.mark.parametrize("box", [(0, 0, 0.1, 0.2), (0.9, 0.8, 0.1, 0.2), (0, 0, 1, 1), (0.5, 0.5, 0.011, 0.011)])
def test_a_crop_stays_inside_the_photograph(tmp_path, box):
    picture = decoding.crop(paint(tmp_path / "a.jpg", {RED: box}, size=(1001, 503)), box, 40)
    assert patch(picture) and not patch(picture, (0, 0, 0))


def test_showing_a_photograph_needs_no_opencv():
    code = "import sys, facestore.photos.decoding; sys.exit('cv2' in sys.modules or 'lxml' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
