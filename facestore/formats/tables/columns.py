"""Which columns of a table, or arrays of an .npz, hold which part of a face."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from facestore.errors import InputError

Column: TypeAlias = Any  # a list of Python values, or a numpy array (masked where cells are empty); an entry per row
Place: TypeAlias = Callable[[int], str]

CHUNK_ROWS = 4096
CHUNK_BYTES = 32 << 20
LONGEST_TEXT = 4 << 20  # of a line or a cell

# Each field with the headings that it goes by when one column holds it.
HEADINGS = {
    "image": ("image", "images", "path", "image_path"),
    "embedding": ("embedding", "embeddings", "vector", "vectors"),
    "has_vector": ("has_vector",),
    "key": ("key", "keys"),
    "model": ("model",),
    "name": ("name", "names"),
    "person_key": ("person_key",),
    "taken": ("taken", "taken_at", "time_taken", "date_taken"),
    "crop_px": ("crop_px", "crop_size"),
    "sharp_px": ("sharp_px",),
    "box": ("box", "boxes"),
    "image_size": ("image_size", "image_sizes"),
    "verbatim": ("verbatim",),
}
# The fields that may be spread over several columns. `corners` is a box given as left, top, right, bottom.
BOX_PARTS = {
    "box": ("left top width height", "x y w h", "x y width height", "left top w h"),
    "corners": ("left top right bottom", "x1 y1 x2 y2", "xmin ymin xmax ymax"),
}
SPREAD = [
    *(
        (field, [prefix + part for part in parts.split()])
        for prefix in ("box", "")
        for field, spellings in BOX_PARTS.items()
        for parts in spellings
    ),
    ("box", ["box0", "box1", "box2", "box3"]),
    ("image_size", ["imagewidth", "imageheight"]),
]
VECTOR_PREFIX = re.compile(r"|e|emb|embed|embeddings?|v|vec|vectors?|d|dim|f|feat|features?|x")
FEWEST_UNDER_ANY_PREFIX = 32  # more than the landmarks or attributes that detectors number, less than any embedding


class Layout(NamedTuple):
    fields: dict[str, list[int]]  # the positions of each field's columns, in the order of its parts
    headings: Sequence[str]

    @property
    def used(self) -> list[int]:
        return sorted({position for positions in self.fields.values() for position in positions})

    @property
    def unused(self) -> list[str]:
        used = set(self.used)
        return [heading for position, heading in enumerate(self.headings) if heading.strip() and position not in used]

    def chunk(self, columns: Mapping[int, Column], place: Place) -> Chunk:
        """Sort the used columns, given by position, into their fields."""
        fields = {field: [columns[position] for position in positions] for field, positions in self.fields.items()}
        return Chunk(fields, self.unused, place)


class Chunk(NamedTuple):
    """Some rows of a file, as a reader found them."""

    fields: dict[str, list[Column]]  # each field's columns, in the order of its parts
    unused: list[str]  # the other columns' headings
    place: Place  # names a row of this chunk in an error: "faces.csv line 12"


def rows_per_chunk(row_bytes: int) -> int:
    return max(1, min(CHUNK_ROWS, CHUNK_BYTES // max(row_bytes, 1)))


def numbering(label: str, numbers: Sequence[int]) -> Place:
    return lambda row: f"{label} {numbers[row]}"


def fold(heading: str) -> str:
    """One spelling for "crop_px", "Crop px" and "cropPx"."""
    return re.sub(r"[\W_]+", "", heading.casefold())


FIELDS = {fold(heading): field for field, headings in HEADINGS.items() for heading in headings}


def find_layout(headings: Sequence[str], source: str) -> Layout:
    """Match a file's headings to fields, or refuse the file."""
    folded = [fold(heading) for heading in headings]
    fields: dict[str, list[int]] = {}
    for position, heading in enumerate(folded):
        if field := FIELDS.get(heading):
            if field in fields:
                both = f"{headings[fields[field][0]]!r} and {headings[position]!r}"
                raise InputError(f"{source}: both {both} give the {field}; drop or rename one")
            fields[field] = [position]
    for field, parts in SPREAD:
        known = {"box", "corners"} if field in BOX_PARTS else {field}
        if known.isdisjoint(fields) and all(folded.count(part) == 1 for part in parts):
            fields[field] = [folded.index(part) for part in parts]
    if BOX_PARTS.keys().isdisjoint(fields):
        refuse_partial_box(folded, headings, source)
    if "embedding" not in fields and (numbered := numbered_vector(folded, Layout(fields, headings), source)):
        fields["embedding"] = numbered
    layout = Layout(fields, headings)
    require_faces(layout, source)
    return layout


def refuse_partial_box(folded: Sequence[str], headings: Sequence[str], source: str) -> None:
    for _, parts in SPREAD:
        found = [repr(headings[folded.index(part)]) for part in parts if part in folded]
        if len(found) == 3:
            (missing,) = set(parts).difference(folded)
            raise InputError(f"{source} has the box columns {', '.join(found)} but no {missing!r}")


def numbered_vector(folded: Sequence[str], layout: Layout, source: str) -> list[int]:
    """The positions of columns such as e0, e1, e2, in the order of their numbers."""
    used = set(layout.used)
    families: dict[str, list[tuple[int, int]]] = {}
    for position, heading in enumerate(folded):
        if position not in used and (match := re.fullmatch(r"(.*?)([0-9]{1,6})", heading)):
            families.setdefault(match[1], []).append((int(match[2]), position))
    prefixes = [prefix for prefix, members in families.items() if VECTOR_PREFIX.fullmatch(prefix) and len(members) > 1]
    prefixes = prefixes or [prefix for prefix, members in families.items() if len(members) >= FEWEST_UNDER_ANY_PREFIX]
    if not prefixes:
        return []
    if len(prefixes) > 1:
        first, second = (layout.headings[families[prefix][0][1]] for prefix in prefixes[:2])
        raise InputError(f"{source}: the vector could start at {first!r} or at {second!r}; drop one set of columns")
    members = sorted(families[prefixes[0]])
    for expected, (number, position) in enumerate(members, start=min(members[0][0], 1)):
        if number != expected:
            heading = layout.headings[position]
            raise InputError(f"{source}: the vector's columns need number {expected} next, but have {heading!r}")
    return [position for _, position in members]


def require_faces(layout: Layout, source: str) -> None:
    """Refuse a file that does not say where its faces are, or says nothing about them."""
    if "image" not in layout.fields:
        lack = "no 'image' to give each face's photograph"
    elif {"embedding", "name"}.isdisjoint(layout.fields):
        lack = "no 'embedding' and no numbered columns such as e0, e1"
    else:
        return
    if not layout.headings:
        raise InputError(f"{source} is empty")
    found = ", ".join(repr(heading[:30]) for heading in layout.headings[:10]) + ", ..." * (len(layout.headings) > 10)
    raise InputError(f"{source} has {lack}; it has {found}")
