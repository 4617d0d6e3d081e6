"""Made-up photographs, whose "faces" are patches of colour, and what else the tests of photographs share."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("lxml", reason="the photos extra is not installed")
pytest.importorskip("pillow_heif", reason="the photos extra is not installed").register_heif_opener()

from PIL import ExifTags, Image, ImageDraw, TiffImagePlugin  # noqa: E402

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
LEFT, MIDDLE, RIGHT = (0.1, 0.2, 0.15, 0.3), (0.4, 0.5, 0.15, 0.3), (0.75, 0.1, 0.15, 0.3)

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")


def paint(path, patches=None, size=(400, 200), orientation=None, taken=None, **options):
    """Save a picture with a patch of each colour at its box, as stored. The file's name seeds its background."""
    path = Path(path)
    noise = np.random.default_rng(list(os.fsencode(path.name))).integers(90, 110, (2, 4), np.uint8)
    image = Image.fromarray(noise).resize(size).convert("RGB")
    for colour, box in ({RED: LEFT} if patches is None else patches).items():
        left, top, width, height = np.array(box) * (size * 2)
        ImageDraw.Draw(image).rectangle(np.round([left, top, left + width - 1, top + height - 1]).tolist(), colour)
    exif = Image.Exif()
    if orientation:
        exif[ExifTags.Base.Orientation] = orientation
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        exif[ExifTags.IFD.Exif] = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=exif.tobytes(), **options)
    return str(path)


def paint_raw(path, patches=None, size=(400, 200), orientation=1, xmp=None):
    """Save the same picture as a DNG with a Bayer mosaic and no preview."""
    colours = np.asarray(Image.open(paint(path, patches, size, format="PNG")), np.uint16)
    rows, columns = np.indices(colours.shape[:2])
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    for tag, kind, value in [
        *[
            (262, 3, 32803),
            (271, 2, "Maker"),
            (272, 2, "Camera"),
            (274, 3, orientation),
            (306, 2, "2019:07:04 18:30:00"),
        ],
        *[(33421, 3, (2, 2)), (33422, 1, bytes([0, 1, 1, 2])), (50706, 1, bytes([1, 4, 0, 0])), (50728, 5, (1, 1, 1))],
        *([(700, 1, xmp)] if xmp else []),
    ]:
        tags.tagtype[tag] = kind
        tags[tag] = value
    Image.fromarray(colours[rows, columns, rows % 2 + columns % 2] * 257).save(path, "TIFF", tiffinfo=tags)
    return str(path)


def patch(picture, colour=RED):
    """The box of a colour in a picture, or None."""
    rows, columns = np.nonzero(np.abs(np.asarray(picture.convert("RGB"), int) - colour).max(axis=2) < 70)
    if not len(rows):
        return None
    pixels = np.array([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1])
    return tuple(pixels / (picture.size * 2))


def region(name, box=LEFT, kind="Face"):
    left, top, width, height = box
    return f"""<rdf:li><rdf:Description mwg-rs:Name="{name}" mwg-rs:Type="{kind}">
      <mwg-rs:Area stArea:x="{left + width / 2:.4f}" stArea:y="{top + height / 2:.4f}" stArea:w="{width:.4f}"
        stArea:h="{height:.4f}" stArea:unit="normalized"/>
    </rdf:Description></rdf:li>"""


def packet(*regions, attributes=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
    xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#" xmlns:stDim="http://ns.adobe.com/xap/1.0/sType/Dimensions#"
    xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/" {attributes}>
   <mwg-rs:Regions rdf:parseType="Resource">
    <mwg-rs:AppliedToDimensions stDim:w="7" stDim:h="9000" stDim:unit="pixel"/>
    <mwg-rs:RegionList><rdf:Bag>{"".join(regions)}</rdf:Bag></mwg-rs:RegionList>
   </mwg-rs:Regions>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>""".encode()


def exiftool(*commands):
    """Run several commands, each a list of arguments, in one process."""
    arguments = [str(argument) for command in commands for argument in [*command, "-q", "-execute"]][:-1]
    return subprocess.run(["exiftool", *arguments], check=True, capture_output=True, encoding="utf-8").stdout


def exiftool_tags(*paths):
    return json.loads(exiftool(["-json", "-struct", "-n", "-XMP:all", *paths]))


def exiftool_region(name, box):
    left, top, width, height = box
    area = f"X={left + width / 2},Y={top + height / 2},W={width},H={height},Unit=normalized"
    return f"-XMP-mwg-rs:RegionInfo={{RegionList=[{{Name={name},Type=Face,Area={{{area}}}}}]}}"
