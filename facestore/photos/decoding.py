"""A photograph's header, and its pixels upright at no more than the size that is needed."""

from __future__ import annotations

import math
import os
import re
import stat
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from facestore.errors import InputError, MissingExtraError, NotFoundError

try:
    import pillow_heif
    from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError
except ImportError as error:
    raise MissingExtraError("Reading photographs", "photos") from error

pillow_heif.register_heif_opener()

FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "TIFF")  # by content; nothing else reaches a decoder, whatever its name
MOST_PIXELS = 300_000_000  # of a JPEG; other formats have Pillow's own, lower limit
CROP_MARGIN = 1.4  # a crop's side over the longer side of the face's box
EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error, Image.DecompressionBombError)

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
TURNED_BY_DECODER = ("HEIF", "TIFF")  # Pillow gives these their displayed size and pixels by itself


class Header(NamedTuple):
    size: tuple[int, int]  # width and height in pixels, as displayed
    orientation: int  # EXIF's 1 to 8
    taken: str | None  # ISO 8601, by the camera's clock
    xmp: list[bytes]  # the embedded packets


def read_header(path: str) -> Header:
    with _opened(path) as image:
        return _header(image)


def decode(path: str, at_least: int) -> tuple[Image.Image, Header]:
    """The upright RGB picture, at the cheapest size whose longer side is `at_least` pixels if the file has them."""
    with _opened(path) as image:
        header = _header(image)
        scale = at_least / max(image.size)
        image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        image.load()
        picture = _as_rgb(image)
        if header.orientation in TURNS and image.format not in TURNED_BY_DECODER:
            picture = picture.transpose(TURNS[header.orientation])
    picture.info.clear()  # whoever saves the picture must not pass on an orientation or a location
    return picture, header


def photograph(path: str, max_px: int) -> Image.Image:
    picture, _ = decode(path, max_px)
    picture.thumbnail((max_px, max_px))
    return picture


def crop(path: str, box: Sequence[float], size: int) -> Image.Image:
    """A square of `size` pixels around a box, slid inwards where it would cross the photograph's edge."""
    left, top, width, height = box
    full_width, full_height = read_header(path).size
    side = min(max(CROP_MARGIN * width * full_width, CROP_MARGIN * height * full_height, 1), full_width, full_height)
    picture, _ = decode(path, math.ceil(max(full_width, full_height) * size / side))
    side = min(side * picture.width / full_width, *picture.size)
    x = min(max((left + width / 2) * picture.width - side / 2, 0), picture.width - side)
    y = min(max((top + height / 2) * picture.height - side / 2, 0), picture.height - side)
    return picture.resize((size, size), box=(x, y, x + side, y + side), reducing_gap=3)


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise OSError("not a regular file")
        with _open(path) as image:
            yield image
    except (FileNotFoundError, NotADirectoryError) as error:
        raise NotFoundError(f"{path}: no such file") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a JPEG, PNG, WebP, HEIC or TIFF image") from error
    except DAMAGE as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or str(error).strip()}") from error


def _open(path: str) -> Image.Image:
    try:
        return Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as too_large:
        # Phones take 200 megapixels, which is past Pillow's limit. A JPEG need not be decoded at that size.
        try:
            image = JpegImagePlugin.JpegImageFile(path)
        except SyntaxError:
            raise too_large from None
        if image.width * image.height > MOST_PIXELS:
            image.close()
            raise ValueError(f"larger than the limit of {MOST_PIXELS // 1_000_000} megapixels") from None
        return image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = image.convert("I").point(lambda level: level / 257)
    return image.convert("RGB")


def _header(image: Image.Image) -> Header:
    if image.format == "PNG":
        image.load()  # its metadata may follow the pixels
    orientation, taken = _exif(image)
    sideways = orientation >= 5 and image.format not in TURNED_BY_DECODER
    return Header((image.height, image.width) if sideways else image.size, orientation, taken, _packets(image))


def _exif(image: Image.Image) -> tuple[int, str | None]:
    """The orientation and the time taken. Damaged EXIF data is no reason to refuse sound pixels."""
    orientation, taken = None, None
    try:
        exif = image.getexif()
        orientation = image.info.get("original_orientation") or exif.get(ExifTags.Base.Orientation)
        times = exif.get_ifd(ExifTags.IFD.Exif)
        taken = _time(times.get(ExifTags.Base.DateTimeOriginal)) or _time(times.get(ExifTags.Base.DateTimeDigitized))
    except DAMAGE:
        pass
    return int(orientation) if orientation in TURNS else 1, taken


def _time(text: object) -> str | None:
    """EXIF's "2019:07:04 18:30:00" in ISO 8601. Cameras write zeros or blanks for a time that they do not know."""
    numbers = re.findall(r"\d+", text)[:6] if isinstance(text, str) else []
    if len(numbers) < 3 or len(numbers[0]) != 4:
        return None
    try:
        return datetime(*map(int, numbers)).isoformat()  # type: ignore[arg-type]
    except (ValueError, OverflowError):
        return None


def _packets(image: Image.Image) -> list[bytes]:
    """The main XMP packet and, in a JPEG, the extension to which writers move what exceeds 64 kB."""
    pieces = [data[len(EXTENDED_XMP) :] for _, data in getattr(image, "applist", ()) if data.startswith(EXTENDED_XMP)]
    extension = b"".join(piece[40:] for piece in sorted(pieces))  # each starts with a digest, a length and its offset
    main = image.info.get("xmp")
    return [packet for packet in (main.encode() if isinstance(main, str) else main, extension) if packet]
