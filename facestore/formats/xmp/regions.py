"""The face regions of one XMP packet, in the Metadata Working Group's schema.

A region's area is a centre and a size, as fractions of the stored image, before EXIF rotation. Boxes here are
facestore's: a corner and a size, as displayed. RDF lets any field be an attribute or an element, and any structure be
bare or wrapped in an `rdf:Description`; `_fields` and `_text` hide that. Changes are made in the parsed tree, so all
that facestore does not understand is written back as it was.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from facestore.common.boxes import Box
from facestore.common.matching import match_boxes, same_place
from facestore.errors import InputError, MissingExtraError
from facestore.formats.xmp.boxes import displayed, stored

try:
    from lxml import etree
except ImportError as error:
    raise MissingExtraError("Reading and writing XMP", "photos") from error

Element: TypeAlias = Any

NAMESPACES = {
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}
MWG, AREA, DIMENSIONS = (f"{{{address}}}" for address in NAMESPACES.values())
RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
FOR_EXTENSION = "{http://ns.adobe.com/photoshop/1.0/}SidecarForExtension"
ORIENTATION = "{http://ns.adobe.com/tiff/1.0/}Orientation"
STRUCTURE = {RDF + "parseType": "Resource"}
EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n<rdf:RDF xmlns:rdf="{RDF[1:-1]}">\n</rdf:RDF>\n</x:xmpmeta>'.encode()
MOST_REGIONS = 1000
PICASA_IGNORED = "ffffffffffffffff"  # what Picasa puts in place of a name


class Region(NamedTuple):
    box: Box
    name: str


class Verdict(NamedTuple):
    """What a catalog says of one face."""

    box: Box
    name: str | None  # confirmed
    denies: Callable[[str], bool]  # whether the user has decided against a name


class Packet:
    """One XMP document. `source` names it in errors."""

    def __init__(self, data: bytes, source: str) -> None:
        self.source = source
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
        try:
            self._tree = etree.fromstring(data if data.strip() else EMPTY, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise InputError(f"{source}: the XMP is not well-formed XML: {error.msg}") from error
        if self._tree.docinfo.doctype:
            raise InputError(f"{source}: XMP may not have a DOCTYPE")
        self._rdf: Element = next(self._tree.iter(RDF + "RDF"), None)
        if self._rdf is None:
            raise InputError(f"{source}: not XMP, since it has no rdf:RDF element")

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8", xml_declaration=False) + b"\n"

    def stated(self, name: str) -> str:
        """A simple property of the photograph, or the empty string."""
        return next(filter(None, (_text(subject, name) for subject in self._subjects())), "")

    def regions(self, orientation: int, problems: list[str]) -> list[Region]:
        """The named faces. One that cannot be placed is added to `problems` and does not spoil the others."""
        regions = []
        for face in self._faces():
            if name := _name(face):
                try:
                    regions.append(Region(displayed(_box(face), orientation), name))
                except ValueError as error:
                    problems.append(f"{self.source} line {face.sourceline}: the region of {name!r} {error}")
        return regions

    def update(self, verdicts: Sequence[Verdict], orientation: int, size: tuple[int, int]) -> list[tuple[str, str]]:
        """Bring the regions into line with a catalog, and return each change as the name before and after.

        A region that is there keeps its area and its other fields. `size` is the displayed size in pixels.
        """
        faces, boxes = self._placed_faces()
        wanted = [stored(verdict.box, orientation) for verdict in verdicts]
        pairs = match_boxes(wanted, boxes)
        spare = set(range(len(faces))) - set(pairs.values())
        changes = []
        for index, verdict in enumerate(verdicts):
            before = _name(faces[pairs[index]]) if index in pairs else ""
            after = verdict.name or ("" if verdict.denies(before) else before)
            if after == before:
                continue
            if index in pairs:  # with any repeats of the region, which would keep the old name alive
                repeats = [at for at in spare if same_place(boxes[at], wanted[index])]
                named = [faces[pairs[index]], *(faces[at] for at in repeats if before and _name(faces[at]) == before)]
            else:
                named = [self._add_face(wanted[index], size[::-1] if orientation >= 5 else size)]
            try:
                for face in named:
                    _set_text(face, MWG + "Name", after)
            except ValueError as error:
                raise InputError(f"{self.source}: XML cannot hold the name {after!r}") from error
            changes.append((before, after))
        return changes

    def _subjects(self) -> list[Element]:
        return list(self._rdf.iterchildren(etree.Element))

    def _region_sets(self) -> list[Element]:
        return [_fields(found) for subject in self._subjects() for found in subject.iterfind(MWG + "Regions")]

    def _faces(self) -> list[Element]:
        items = [item for found in self._region_sets() for item in found.iterfind(f"{MWG}RegionList/*/{RDF}li")]
        if len(items) > MOST_REGIONS:
            raise InputError(f"{self.source}: more than the limit of {MOST_REGIONS:,} regions")
        return [fields for fields in map(_fields, items) if _text(fields, MWG + "Type").lower() == "face"]

    def _placed_faces(self) -> tuple[list[Element], list[Box]]:
        faces, boxes = [], []
        for face in self._faces():
            try:
                boxes.append(_box(face))
            except ValueError:
                continue
            faces.append(face)
        return faces, boxes

    def _add_face(self, box: Box, stored_size: tuple[int, int]) -> Element:
        region_set = next(iter(self._region_sets()), None)
        if region_set is None:
            region_set = self._add_region_set(stored_size)
        listing = _child(region_set, MWG + "RegionList")
        bag = listing.find("*")
        face = _append(_append(listing, RDF + "Bag") if bag is None else bag, RDF + "li", STRUCTURE)
        _set_text(face, MWG + "Type", "Face")
        left, top, width, height = box
        numbers = {"x": left + width / 2, "y": top + height / 2, "w": width, "h": height}
        area = {AREA + key: f"{value:.6f}" for key, value in numbers.items()}
        _append(face, MWG + "Area", area | {AREA + "unit": "normalized"})
        return face

    def _add_region_set(self, stored_size: tuple[int, int]) -> Element:
        about = {RDF + "about": self.stated(RDF + "about")}  # every description in a packet must have the same one
        region_set = _append(_append(self._rdf, RDF + "Description", about, NAMESPACES), MWG + "Regions", STRUCTURE)
        size = {DIMENSIONS + key: str(value) for key, value in zip("wh", stored_size, strict=True)}
        _append(region_set, MWG + "AppliedToDimensions", size | {DIMENSIONS + "unit": "pixel"})
        return region_set


def embedded_regions(packets: Sequence[bytes], source: str, orientation: int, problems: list[str]) -> list[Region]:
    """The named faces in the packets of a photograph. A packet without regions is not parsed, so it may be damaged."""
    regions = []
    for data in packets:
        if NAMESPACES["mwg-rs"].encode() in data:
            try:
                regions += Packet(data.rstrip(b"\0 \r\n"), source).regions(orientation, problems)
            except InputError as error:
                problems.append(str(error))
    return regions


def _fields(structure: Element) -> Element:
    wrapper = structure.find(RDF + "Description")
    return structure if wrapper is None else wrapper


def _text(fields: Element, name: str) -> str:
    element = fields.find(name)
    if element is None:
        return fields.get(name, "").strip()
    first_language = element.find(f"{RDF}Alt/{RDF}li")
    return str((element if first_language is None else first_language).xpath("string()")).strip()


def _name(face: Element) -> str:
    name = re.sub(r"\s*[\t\r\n]\s*", " ", _text(face, MWG + "Name"))
    return "" if name == PICASA_IGNORED else name


def _box(face: Element) -> Box:
    """A region's area in the stored image, cut to the image's edges."""
    area = face.find(MWG + "Area")
    if area is None:
        raise ValueError("has no area")
    area = _fields(area)
    if (unit := _text(area, AREA + "unit")).lower() not in ("", "normalized"):
        raise ValueError(f"is measured in {unit!r}, and not in fractions")
    x, y, width, height = (_number(area, key) for key in "xywh")
    if not (0 <= x <= 1 and 0 <= y <= 1 and 0 < width <= 2 and 0 < height <= 2):
        raise ValueError(f"is empty or outside the photograph: centre {x:g}, {y:g} and size {width:g} x {height:g}")
    left, top = max(x - width / 2, 0), max(y - height / 2, 0)
    return left, top, min(x + width / 2, 1) - left, min(y + height / 2, 1) - top


def _number(area: Element, key: str) -> float:
    text = _text(area, AREA + key)
    try:
        number = float(text.replace(",", "."))  # some writers follow their locale; a fraction has no thousands
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise ValueError(f"has {text!r} where stArea:{key} should be a number" if text else f"has no stArea:{key}")
    return number


def _set_text(fields: Element, name: str, text: str) -> None:
    """Set a field in the form that it has, or drop it if the text is empty."""
    element = fields.find(name)
    if element is not None and not text:
        fields.remove(element)
    elif not text:
        del fields.attrib[name]
    elif element is not None:
        element[:], element.text = [], text
    elif any(key.startswith(MWG) for key in fields.attrib):
        fields.set(name, text)
    else:
        _append(fields, name).text = text


def _child(parent: Element, name: str) -> Element:
    found = parent.find(name)
    return _append(parent, name) if found is None else found


def _append(parent: Element, name: str, attributes: dict[str, str] | None = None, prefixes: Any = None) -> Element:
    """A new last child, indented by its depth."""
    indent = "\n" + " " * sum(1 for _ in parent.iterancestors())
    if len(parent):
        parent[-1].tail = indent + " "
    else:
        parent.text = indent + " "
    if name == MWG + "Area" and NAMESPACES["stArea"] not in parent.nsmap.values():
        prefixes = {"stArea": NAMESPACES["stArea"]}
    child = etree.SubElement(parent, name, attributes, prefixes)
    child.tail = indent
    return child
