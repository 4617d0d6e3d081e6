"""The face regions of one XMP packet.

Boxes here are facestore's: a corner and a size, as displayed. Changes are made in the parsed tree, so all that
facestore does not understand is written back as it was.

The names that are only suggestions are listed in a property of the photograph, `facestore:Suggested`. A mark on the
region itself would be lost, since a manager that saves one face writes all the regions afresh.

What a sidecar copied from its photograph is listed in `facestore:Copied`, each property with a digest of its value. A
later difference between the two files then tells which of them was changed.
"""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from facestore.common.boxes import Box
from facestore.common.matching import match_boxes, same_place
from facestore.errors import InputError
from facestore.formats.xmp.boxes import STEPS, displayed, stored
from facestore.formats.xmp.rdf import NS, RDF, STRUCTURE, Element, append, etree, fields_of, set_text, text_of
from facestore.formats.xmp.schemas import MICROSOFT, MWG, SCHEMAS, Schema, add_face, box_of, is_face, name_of

FOR_EXTENSION = NS["photoshop"] + "SidecarForExtension"
ORIENTATION = NS["tiff"] + "Orientation"
SUGGESTED = NS["facestore"] + "Suggested"
COPIED = NS["facestore"] + "Copied"
EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n<rdf:RDF xmlns:rdf="{RDF[1:-1]}">\n</rdf:RDF>\n</x:xmpmeta>'.encode()
MOST_REGIONS = 1000
LARGEST_COPIED = 2**16  # characters of a property; a longer one is a phone's depth map or a second picture


class Region(NamedTuple):
    box: Box
    name: str  # empty for a suggestion that facestore wrote


class Verdict(NamedTuple):
    """What a catalog says of one face."""

    box: Box
    name: str | None
    denies: Callable[[str], bool]  # whether a name is to go although the face has no other
    replaces: Callable[[str], bool] = bool  # whether a name that is there is older than the catalog's
    suggested: bool = False
    was_suggested: bool = False  # this catalog has written a suggestion for the face


class Placed(NamedTuple):
    """A region in the tree."""

    schema: Schema
    fields: Element
    name: str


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
        return next(filter(None, (text_of(subject, name) for subject in self._subjects())), "")

    def orientation(self) -> int | None:
        return next((number for number in STEPS if str(number) == self.stated(ORIENTATION)), None)

    def properties(self) -> set[str]:
        names = {name for subject in self._subjects() for name in [*subject.attrib, *(part.tag for part in subject)]}
        return {name for name in names if isinstance(name, str) and not name.startswith(RDF)}

    def regions(self, orientation: int, problems: list[str]) -> list[Region]:
        """The named faces. One that cannot be placed is added to `problems` and does not spoil the others."""
        regions: list[Region] = []
        suggested = self._listed(SUGGESTED)
        for schema in SCHEMAS:
            found = []
            for face in self._faces(schema):
                if name := name_of(schema, face):
                    try:
                        box = displayed(box_of(schema, face), orientation)
                    except ValueError as error:
                        problems.append(f"{self.source} line {face.sourceline}: the region of {name!r} {error}")
                    else:
                        found.append(Region(box, "" if name in suggested else name))
            regions = joined(regions, found)
        return regions

    def names_on(self, boxes: Sequence[Box], orientation: int) -> list[set[str]]:
        """The names that any schema gives to the face in each box."""
        found = self._regions_on([stored(box, orientation) for box in boxes])
        return [{region.name for region in regions} - {""} for regions in found]

    def update(
        self, verdicts: Sequence[Verdict], orientation: int, size: tuple[int, int], disputed: dict[int, str]
    ) -> list[tuple[str, str]]:
        """Bring the regions into line with a catalog, and return each change as the name before and after.

        A region that is there keeps its area and its other fields. A face with a name that its verdict does not
        replace is left alone, and entered in `disputed` by its position. `size` is the displayed size in pixels.
        """
        boxes = [stored(verdict.box, orientation) for verdict in verdicts]
        suggested, changes = self._listed(SUGGESTED), []
        for index, (verdict, regions) in enumerate(zip(verdicts, self._regions_on(boxes), strict=True)):
            names = {region.name for region in regions} - {""}
            others = sorted(names - {verdict.name})
            if verdict.name:
                # Even the same name stands in a suggestion's way: if a person wrote it, it is no guess.
                given = sorted(names if verdict.suggested else others)
                if kept := [name for name in given if name not in suggested and not verdict.replaces(name)]:
                    disputed[index] = kept[0]
                    continue
                going = others
                regions += self._missing_regions(regions, boxes[index], size[::-1] if orientation >= 5 else size)
            else:
                guesses = suggested if verdict.was_suggested else set()
                going = [name for name in others if name in guesses or verdict.denies(name)]
            after = verdict.name or ""
            renamed = [region for region in regions if region.name in going or (after and not region.name)]
            for region in renamed:
                self._set_name(region, after)
            if renamed:
                changes += [(before, after) for before in going or [""]]
            suggested = suggested - {*going, after} | ({after} if verdict.suggested else set())
        self._set_listed(SUGGESTED, suggested)
        self._put_nameless_last()
        return changes

    def follow(self, embedded: Sequence[Packet], left_out: Collection[str]) -> None:
        """Keep a sidecar's copy of the embedded XMP up to date. A property that was changed in the sidecar stays.

        A sidecar with nothing but regions starts such a copy. One that another program made is left as it is.
        """
        ours, is_bare = self.properties(), self.properties() <= {MWG.root, SUGGESTED}
        if not is_bare and COPIED not in ours:
            return
        regional = {SUGGESTED, COPIED, *(schema.root for schema in SCHEMAS)}  # the catalog keeps these in step
        copied = self._copied()
        sources = {name: packet for packet in reversed(embedded) for name in packet.properties() - {*left_out, COPIED}}
        wanted = sources.keys() & regional - ours if is_bare else set()
        for name in (sources.keys() | copied.keys()) - regional:
            digest = sources[name]._digest(name) if name in sources else None
            if self._digest(name) in (copied.get(name), digest) and digest != copied.get(name):
                self._remove(name)
                copied.pop(name, None)
                if digest:
                    wanted.add(name)
                    copied[name] = digest
        for packet in embedded:
            self._adopt(packet, {name for name in wanted if sources[name] is packet})
        self._set_listed(COPIED, {f"{digest} {name}" for name, digest in copied.items()})

    def is_copy(self, name: str) -> bool:
        """Whether a property is still as it was copied from the photograph, and so corrects nothing."""
        return self._copied().get(name, "") == self._digest(name)

    def _copied(self) -> dict[str, str]:
        return {name: digest for digest, _, name in (item.partition(" ") for item in self._listed(COPIED))}

    def _digest(self, name: str) -> str | None:
        """A digest of a property's values that does not depend on the form in which they are written."""
        if name not in self.properties():
            return None
        texts = [subject.get(name, "") for subject in self._subjects()]
        for part in self._rdf.iterfind(f"*/{name}"):
            texts += part.xpath(".//text() | .//@*[local-name() != 'parseType']")
        return hashlib.sha256("\0".join(sorted(filter(None, map(str.strip, texts)))).encode()).hexdigest()[:16]

    def _adopt(self, other: Packet, wanted: Collection[str]) -> None:
        for subject in other._subjects():
            attributes = {key: text for key, text in subject.attrib.items() if key in wanted}
            attributes = {key: text for key, text in attributes.items() if len(text) <= LARGEST_COPIED}
            parts = [part for part in subject if part.tag in wanted and len(part.text or "") <= LARGEST_COPIED]
            if attributes or parts:
                self._add_subject(attributes, subject.nsmap).extend(map(copy.deepcopy, parts))

    def _subjects(self) -> list[Element]:
        return list(self._rdf.iterchildren(etree.Element))

    def _add_subject(self, attributes: dict[str, str], prefixes: dict[str, str]) -> Element:
        about = {RDF + "about": self.stated(RDF + "about")}  # every description in a packet must have the same one
        return append(self._rdf, RDF + "Description", about | attributes, prefixes)

    def _region_sets(self, schema: Schema) -> list[Element]:
        return [fields_of(found) for subject in self._subjects() for found in subject.iterfind(schema.root)]

    def _items(self, schema: Schema) -> list[Element]:
        items = [item for found in self._region_sets(schema) for item in found.iterfind(f"{schema.listing}/*/{RDF}li")]
        if len(items) > MOST_REGIONS:
            raise InputError(f"{self.source}: more than the limit of {MOST_REGIONS:,} regions")
        return items

    def _faces(self, schema: Schema) -> list[Element]:
        return [fields for fields in map(fields_of, self._items(schema)) if is_face(schema, fields)]

    def _placed_faces(self, schema: Schema) -> Iterator[tuple[Placed, Box]]:
        for face in self._faces(schema):
            try:
                yield Placed(schema, face, name_of(schema, face)), box_of(schema, face)
            except ValueError:
                continue

    def _regions_on(self, wanted: list[Box]) -> list[list[Placed]]:
        """Each stored box's region in every schema, with any repeats of it, which would keep an old name alive."""
        found: list[list[Placed]] = [[] for _ in wanted]
        for schema in SCHEMAS:
            placed = list(self._placed_faces(schema))
            pairs = match_boxes(wanted, [box for _, box in placed])
            spare = [placed[at] for at in set(range(len(placed))) - set(pairs.values())]
            for index, at in pairs.items():
                region = placed[at][0]
                repeats = [
                    other for other, box in spare if other.name == region.name and same_place(box, wanted[index])
                ]
                found[index] += [region, *(repeats if region.name else ())]
        return found

    def _missing_regions(self, regions: list[Placed], box: Box, stored_size: tuple[int, int]) -> list[Placed]:
        """Add a face to the Working Group's regions, and to Microsoft's if the packet has those."""
        if not self._region_sets(MWG):
            prefixes = {prefix: NS[prefix][1:-1] for prefix in ("mwg-rs", "stArea", "stDim")}
            region_set = append(self._add_subject({}, prefixes), MWG.root, STRUCTURE)
            size = {NS["stDim"] + key: str(value) for key, value in zip("wh", stored_size, strict=True)}
            append(region_set, NS["mwg-rs"] + "AppliedToDimensions", size | {NS["stDim"] + "unit": "pixel"})
        lacking = [schema for schema in (MWG, MICROSOFT) if schema not in {region.schema for region in regions}]
        return [
            Placed(schema, add_face(schema, region_set, box), "")
            for schema in lacking
            for region_set in self._region_sets(schema)[:1]
        ]

    def _set_name(self, region: Placed, name: str) -> None:
        try:
            set_text(region.fields, region.schema.name, name)
        except ValueError as error:
            raise InputError(f"{self.source}: XML cannot hold the name {name!r}") from error

    def _put_nameless_last(self) -> None:
        """digiKam stops reading at the first region with no name."""
        for schema in MWG, MICROSOFT:
            items = self._items(schema)
            named = [bool(text_of(fields_of(item), schema.name)) for item in items]
            if named != sorted(named, reverse=True):
                for item in [item for item, has_name in zip(items, named, strict=True) if not has_name]:
                    item.getparent().append(item)

    def _listed(self, name: str) -> set[str]:
        return {(item.text or "").strip() for item in self._rdf.iterfind(f"*/{name}/*/{RDF}li")}

    def _set_listed(self, name: str, items: set[str]) -> None:
        if items == self._listed(name):
            return
        self._remove(name)
        if items:
            bag = append(append(self._add_subject({}, {}), name), RDF + "Bag")
            for item in sorted(items):
                append(bag, RDF + "li").text = item

    def _remove(self, name: str) -> None:
        for subject in self._subjects():
            parts = subject.findall(name)
            for part in parts:
                subject.remove(part)
            had_it = subject.attrib.pop(name, None) is not None or parts
            if had_it and not len(subject) and set(subject.attrib) <= {RDF + "about"}:
                self._rdf.remove(subject)


def embedded_packets(packets: Sequence[bytes], source: str, problems: list[str]) -> list[Packet]:
    """The packets of a photograph. A damaged one is a problem only if it has regions."""
    parsed = []
    for data in packets:
        try:
            parsed.append(Packet(data.rstrip(b"\0 \r\n"), source))
        except InputError as error:
            if any(etree.QName(schema.root).namespace.encode() in data for schema in SCHEMAS):
                problems.append(str(error))
    return parsed


def joined(regions: list[Region], others: list[Region]) -> list[Region]:
    """`regions`, and those of `others` that are of further faces. A region given twice counts once."""
    outranked = match_boxes([other.box for other in others], [region.box for region in regions])
    every = list(regions)
    for index, other in enumerate(others):
        if index not in outranked and not match_boxes([other.box], [box for box, name in every if name == other.name]):
            every.append(other)
    return every
