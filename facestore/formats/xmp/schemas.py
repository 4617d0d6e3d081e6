"""Three ways to write a face in XMP: the Metadata Working Group's, Microsoft's and ACDSee's.

All give fractions of the stored image, before EXIF rotation. Microsoft's gives a corner, and the others a centre.
"""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from facestore.common.boxes import Box
from facestore.formats.xmp.rdf import NS, RDF, STRUCTURE, Element, append, child, fields_of, set_text, text_of

PICASA_IGNORED = "ffffffffffffffff"  # what Picasa puts in place of a name
_MWG, _ACDSEE, _AREA, _RECTANGLE = NS["mwg-rs"], NS["acdsee-rs"], NS["stArea"], NS["MPReg"] + "Rectangle"


class Schema(NamedTuple):
    """The names of a schema's properties."""

    root: str
    listing: str
    name: str
    kind: str = ""  # which tells faces from pets and the like
    areas: tuple[str, ...] = ()  # the first that a region has counts
    area_prefix: str = ""


MWG = Schema(_MWG + "Regions", _MWG + "RegionList", _MWG + "Name", _MWG + "Type", (_MWG + "Area",), "stArea")
MICROSOFT = Schema(NS["MP"] + "RegionInfo", NS["MPRI"] + "Regions", NS["MPReg"] + "PersonDisplayName")
ACDSEE = Schema(
    _ACDSEE + "Regions",
    _ACDSEE + "RegionList",
    _ACDSEE + "Name",
    _ACDSEE + "Type",
    areas=(_ACDSEE + "DLYArea", _ACDSEE + "ALGArea"),
    area_prefix="acdsee-stArea",
)
SCHEMAS = (MWG, MICROSOFT, ACDSEE)  # where they name one face differently, the first counts


def is_face(schema: Schema, region: Element) -> bool:
    if schema is MICROSOFT:
        return bool(text_of(region, _RECTANGLE))  # without one it only says that a person is somewhere in the picture
    return text_of(region, schema.kind).lower() == "face"


def name_of(schema: Schema, face: Element) -> str:
    name = re.sub(r"\s*[\t\r\n]\s*", " ", text_of(face, schema.name))
    return "" if name == PICASA_IGNORED else name


def box_of(schema: Schema, face: Element) -> Box:
    """A region's area in the stored image, cut to the image's edges. A ValueError says what is wrong with it."""
    x, y, width, height = _rectangle(face) if schema is MICROSOFT else _area(schema, face)
    if not (0 <= x <= 1 and 0 <= y <= 1 and 0 < width <= 2 and 0 < height <= 2):
        raise ValueError(f"is empty or outside the photograph: centre {x:g}, {y:g} and size {width:g} x {height:g}")
    left, top = max(x - width / 2, 0), max(y - height / 2, 0)
    return left, top, min(x + width / 2, 1) - left, min(y + height / 2, 1) - top


def add_face(schema: Schema, region_set: Element, box: Box) -> Element:
    """A new region with no name yet, in the Working Group's schema or in Microsoft's."""
    listing = child(region_set, schema.listing)
    bag = listing.find("*")
    face = append(append(listing, RDF + "Bag") if bag is None else bag, RDF + "li", STRUCTURE)
    left, top, width, height = box
    if schema is MICROSOFT:
        set_text(face, _RECTANGLE, ", ".join(f"{value:.6f}" for value in box))
    else:
        set_text(face, schema.kind, "Face")
        numbers = {"x": left + width / 2, "y": top + height / 2, "w": width, "h": height}
        area = {_AREA + key: f"{value:.6f}" for key, value in numbers.items()}
        append(face, schema.areas[0], area | {_AREA + "unit": "normalized"})
    return face


def _area(schema: Schema, face: Element) -> list[float]:
    found = [fields_of(area) for name in schema.areas for area in face.iterfind(name)]
    if not found:
        raise ValueError("has no area")
    prefix = schema.area_prefix
    if (unit := text_of(found[0], NS[prefix] + "unit")).lower() not in ("", "normalized"):
        raise ValueError(f"is measured in {unit!r}, and not in fractions")
    return [_number(text_of(found[0], NS[prefix] + key), f"{prefix}:{key}") for key in "xywh"]


def _rectangle(face: Element) -> list[float]:
    text = text_of(face, _RECTANGLE)
    parts = re.split(r",\s+" if text.count(",") > 3 else ",", text)  # more commas are decimal ones
    if len(parts) != 4:
        raise ValueError(f"has {text!r} where MPReg:Rectangle should be four numbers")
    left, top, width, height = (_number(part, "each part of MPReg:Rectangle") for part in parts)
    return [left + width / 2, top + height / 2, width, height]


def _number(text: str, what: str) -> float:
    try:
        number = float(text.replace(",", "."))  # some writers follow their locale; a fraction has no thousands
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise ValueError(f"has {text!r} where {what} should be a number" if text else f"has no {what}")
    return number
