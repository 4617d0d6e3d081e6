"""Fields of RDF structures, in whichever form they are written.

RDF lets any field be an attribute or an element, and any structure be bare or wrapped in an `rdf:Description`.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from facestore.errors import MissingExtraError

try:
    from lxml import etree
except ImportError as error:
    raise MissingExtraError("Reading and writing XMP", "photos") from error

Element: TypeAlias = Any

PREFIXES = {
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf",
    "http://www.metadataworkinggroup.com/schemas/regions/": "mwg-rs",
    "http://ns.adobe.com/xmp/sType/Area#": "stArea",
    "http://ns.adobe.com/xap/1.0/sType/Dimensions#": "stDim",
    "http://ns.microsoft.com/photo/1.2/": "MP",
    "http://ns.microsoft.com/photo/1.2/t/RegionInfo#": "MPRI",
    "http://ns.microsoft.com/photo/1.2/t/Region#": "MPReg",
    "http://ns.acdsee.com/regions/": "acdsee-rs",
    "http://ns.acdsee.com/sType/Area#": "acdsee-stArea",
    "http://ns.adobe.com/exif/1.0/": "exif",
    "http://ns.adobe.com/photoshop/1.0/": "photoshop",
    "http://ns.adobe.com/tiff/1.0/": "tiff",
    "http://ns.adobe.com/xap/1.0/": "xmp",
    "http://ns.adobe.com/xmp/note/": "xmpNote",
    "urn:facestore:xmp:1.0/": "facestore",
}
NS = {prefix: f"{{{address}}}" for address, prefix in PREFIXES.items()}
RDF = NS["rdf"]
STRUCTURE = {RDF + "parseType": "Resource"}


def fields_of(structure: Element) -> Element:
    wrapper = structure.find(RDF + "Description")
    return structure if wrapper is None else wrapper


def text_of(fields: Element, name: str) -> str:
    element = fields.find(name)
    if element is None:
        return fields.get(name, "").strip()
    first_language = element.find(f"{RDF}Alt/{RDF}li")
    return str((element if first_language is None else first_language).xpath("string()")).strip()


def set_text(fields: Element, name: str, text: str) -> None:
    """Set a field in the form that it has, or drop it if the text is empty."""
    element, namespace = fields.find(name), name.partition("}")[0]
    if element is not None and not text:
        fields.remove(element)
    elif not text:
        fields.attrib.pop(name, None)
    elif element is not None:
        element[:], element.text = [], text
    elif any(key.startswith(namespace) for key in fields.attrib):
        fields.set(name, text)
    else:
        append(fields, name).text = text


def child(parent: Element, name: str) -> Element:
    found = parent.find(name)
    return append(parent, name) if found is None else found


def append(parent: Element, name: str, attributes: dict[str, str] | None = None, prefixes: Any = None) -> Element:
    """A new last child, indented by its depth. Its namespaces get their usual prefixes, which some readers rely on."""
    indent = "\n" + " " * sum(1 for _ in parent.iterancestors())
    if len(parent):
        parent[-1].tail = indent + " "
    else:
        parent.text = indent + " "
    undeclared = {etree.QName(key).namespace for key in [name, *(attributes or ())]} - set(parent.nsmap.values())
    usual = {PREFIXES[address]: address for address in undeclared if address in PREFIXES}
    element = etree.SubElement(parent, name, attributes, usual | (prefixes or {}))
    element.tail = indent
    return element
