"""A photograph's header, and its pixels upright at no more than the size that is needed."""

from __future__ import annotations

import io
import math
import os
import re
import stat
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from facestore.errors import InputError, MissingExtraError, NotFoundError
from facestore.photos.kinds import RAW_SUFFIXES, suffix

try:
    import pillow_heif
    from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError
except ImportError as error:
    raise MissingExtraError("Reading photographs", "photos") from error

pillow_heif.register_heif_opener()

# By content: nothing else reaches one of Pillow's decoders, whatever its name.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
MOST_PIXELS = 300_000_000  # of a JPEG; other formats have Pillow's own, lower limit
CROP_MARGIN = 1.4  # a crop's side over the longer side of the face's box
EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
DAMAGE = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    IndexError,
    RuntimeError,
    struct.error,
    Image.DecompressionBombError,
)
_LIMIT_LOCK = threading.Lock()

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
UNDONE_BY = {6: 8, 8: 6}  # every other orientation undoes itself
# HEIF's quarter turns anticlockwise, then its mirroring (none, top to bottom, left to right), as EXIF orientations.
HEIF_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}
LIBRAW_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)


class Header(NamedTuple):
    size: tuple[int, int]  # width and height in pixels, as displayed
    orientation: int  # EXIF's 1 to 8
    taken: str | None  # ISO 8601, by the camera's clock
    xmp: list[bytes]  # the embedded packets
    digitised: str | None = None  # the same, or for a print, when it was scanned
    cut_short: bool = False  # a JPEG that ends early, which only decoding shows

    def turned(self, orientation: int | None) -> Header:
        """The header of the same pixels under another orientation, if one is given."""
        if orientation is None:
            return self
        swapped = (orientation >= 5) != (self.orientation >= 5)
        return self._replace(size=self.size[::-1] if swapped else self.size, orientation=orientation)


def read_header(path: str) -> Header:
    with _errors_named(path):
        if suffix(path) in RAW_SUFFIXES:
            with _opened_raw(path) as raw:
                return _raw_header(path, raw)
        with _open(path) as image:
            return _header(path, image)


def decode(path: str, at_least: int, orientation: int | None = None) -> tuple[Image.Image, Header]:
    """The upright RGB picture, at the cheapest size whose longer side is `at_least` pixels if the file has them.

    `orientation` replaces the file's own.
    """
    with _errors_named(path):
        picture, own, applied = (_decode_raw if suffix(path) in RAW_SUFFIXES else _decode)(path, at_least)
    header = own.turned(orientation)
    if applied != header.orientation:
        for step in (UNDONE_BY.get(applied, applied), header.orientation):
            picture = picture.transpose(TURNS[step]) if step in TURNS else picture
    picture.info.clear()  # whoever saves the picture must not pass on an orientation or a location
    for tag in list(picture.getexif()):  # `clear` would parse each, and one may be damaged
        del picture.getexif()[tag]
    return picture, header


def photograph(path: str, max_px: int, orientation: int | None = None) -> Image.Image:
    picture, _ = decode(path, max_px, orientation)
    picture.thumbnail((max_px, max_px))
    return picture.copy()  # bare pixels, with nothing of the file


def crop(path: str, box: Sequence[float], size: int, orientation: int | None = None) -> Image.Image:
    """A square of `size` pixels around a box, slid inwards where it would cross the photograph's edge."""
    left, top, width, height = box
    full_width, full_height = read_header(path).turned(orientation).size
    side = min(max(CROP_MARGIN * width * full_width, CROP_MARGIN * height * full_height, 1), full_width, full_height)
    picture, _ = decode(path, math.ceil(max(full_width, full_height) * size / side), orientation)
    side = min(side * picture.width / full_width, *picture.size)
    x = min(max((left + width / 2) * picture.width - side / 2, 0), picture.width - side)
    y = min(max((top + height / 2) * picture.height - side / 2, 0), picture.height - side)
    return picture.resize((size, size), box=(x, y, x + side, y + side), reducing_gap=3)


def _decode(path: str, at_least: int) -> tuple[Image.Image, Header, int]:
    """The pixels, the header, and the orientation that the decoder has already applied."""
    with _open(path) as image:
        header = _header(path, image)
        try:
            return _pixels(image, at_least), header, header.orientation if image.format in TURNED_BY_DECODER else 1
        except OSError as error:
            if not isinstance(image, JpegImagePlugin.JpegImageFile) or "truncated" not in str(error):
                raise
    with open(path, "rb") as file:  # Pillow's own switch for this is global, and would hide the damage
        ended = _open(io.BytesIO(file.read() + b"\xff\xd9"))
    return _pixels(ended, at_least), header._replace(cut_short=True), 1


def _pixels(image: Image.Image, at_least: int) -> Image.Image:
    scale = at_least / max(image.size)
    image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    image.load()
    return _as_rgb(image)


@contextmanager
def _opened_raw(path: str) -> Iterator[Any]:
    try:
        import rawpy
    except ImportError as error:
        raise MissingExtraError("Reading raw files", "photos") from error
    try:
        with rawpy.RawPy() as raw:
            raw.open_file(path)
            yield raw
    except rawpy.LibRawError as error:
        cause = error.args[0].decode() if error.args and isinstance(error.args[0], bytes) else error
        raise ValueError(f"not a raw file that LibRaw can read ({cause})") from error


def _raw_header(path: str, raw: Any) -> Header:
    """LibRaw gives no XMP. Most raw files are TIFF files too, and have it where a TIFF does."""
    tags, packet = Image.Exif(), None
    with open(path, "rb") as file, suppress(*DAMAGE):
        tags.load_from_fp(file)
        packet = tags.get(ExifTags.Base.XMLPacket)
    moment = raw.other.timestamp  # the camera's clock, read as if it were in this machine's time zone
    taken = moment.isoformat() if moment and moment.timestamp() > 0 else None
    stored = Header((raw.sizes.width, raw.sizes.height), 1, taken, [packet] if isinstance(packet, bytes) else [])
    return stored.turned(LIBRAW_ORIENTATIONS[raw.sizes.flip & 7])


def _decode_raw(path: str, at_least: int) -> tuple[Image.Image, Header, int]:
    """The camera's own JPEG preview if it is large enough and shows the whole frame, since developing is slow."""
    with _opened_raw(path) as raw:
        import rawpy

        header = _raw_header(path, raw)
        width, height = header.turned(1).size
        with suppress(rawpy.LibRawNonFatalError, *DAMAGE):
            if (thumbnail := raw.extract_thumb()).format == rawpy.ThumbFormat.JPEG:
                preview = Image.open(io.BytesIO(thumbnail.data), formats=["JPEG"])
                whole = math.isclose(preview.width / preview.height, width / height, rel_tol=0.02)
                if whole and max(preview.size) >= min(at_least, 0.95 * max(width, height)):
                    return _pixels(preview, at_least), header, 1
        half = 2 * at_least <= max(width, height)
        return (
            Image.fromarray(raw.postprocess(half_size=half, use_camera_wb=True, user_flip=0).squeeze()).convert("RGB"),
            header,
            1,
        )


@contextmanager
def _errors_named(path: str) -> Iterator[None]:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise OSError("not a regular file")
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise NotFoundError(f"{path}: no such file") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF image") from error
    except DAMAGE as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or str(error).strip()}") from error


def _open(source: str | io.BytesIO) -> Image.Image:
    try:
        return Image.open(source, formats=FORMATS)
    except Image.DecompressionBombError as too_large:
        # Phones take 200 megapixels, which is past Pillow's limit. A JPEG need not be decoded at that size.
        with _LIMIT_LOCK:  # the limit is the whole process's, so it is raised only while this header is read
            usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MOST_PIXELS
            try:
                image = Image.open(source, formats=["JPEG"])
            except UnidentifiedImageError:
                raise too_large from None
            finally:
                Image.MAX_IMAGE_PIXELS = usual
        if image.width * image.height > MOST_PIXELS:
            image.close()
            raise ValueError(f"larger than the limit of {MOST_PIXELS // 1_000_000} megapixels") from None
        return image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = image.convert("I").point(lambda level: level / 257)
    return image if (image.format, image.mode) == ("JPEG", "RGB") else image.convert("RGB")  # a copy takes time


def _header(path: str, image: Image.Image) -> Header:
    if image.format == "PNG":
        image.load()  # its metadata may follow the pixels
    orientation, taken, digitised = _exif(image)
    if image.format == "HEIF":
        orientation = _heif_orientation(path)
    sideways = orientation >= 5 and image.format not in TURNED_BY_DECODER
    return Header(image.size[::-1] if sideways else image.size, orientation, taken, _packets(image), digitised)


def _heif_orientation(path: str) -> int:
    """The turn that the container prescribes and the decoder applies. In HEIF, the EXIF tag is only a remark."""
    with open(path, "rb") as file:
        head = file.read(2**20)
    start = head.find(b"ipco")  # the box of properties, after its length
    properties = head[start : start + int.from_bytes(head[start - 4 : start])] if start >= 4 else b""
    turn, mirror = (re.search(b"\0\0\0\x09" + name + b"(.)", properties, re.DOTALL) for name in (b"irot", b"imir"))
    return HEIF_ORIENTATIONS[mirror[1][0] & 1 if mirror else None][turn[1][0] & 3 if turn else 0]


def _exif(image: Image.Image) -> tuple[int, str | None, str | None]:
    """The orientation, and the times taken and digitised. Damaged EXIF data is no reason to refuse sound pixels."""
    orientation, taken, digitised = None, None, None
    try:
        exif = image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
        times = exif.get_ifd(ExifTags.IFD.Exif)
        taken = _time(times.get(ExifTags.Base.DateTimeOriginal))
        digitised = _time(times.get(ExifTags.Base.DateTimeDigitized))
    except DAMAGE:
        pass
    return int(orientation) if orientation in TURNS else 1, taken, digitised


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
