"""The whole job on a synthetic library, with nothing to download."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import facestore
from facestore.cli.output import json_option, print_json, print_table, progress_bar, say
from facestore.errors import ConflictError

if TYPE_CHECKING:
    from facestore.demo import SyntheticLibrary

LATE_FACES = 40  # about so many come after the naming, as a night's new photographs do

# An example of the user's own SQL, which the demo prints and runs.
QUERY = "SELECT other_name, photos FROM companions WHERE name = 'Grandma' ORDER BY photos DESC"


@click.command()
@click.argument("path", metavar="[CATALOG]", required=False, type=click.Path(path_type=Path))
@json_option
def demo(path: Path | None, as_json: bool) -> None:
    """Run the whole job on a synthetic library.

    The catalog stays, to try other commands on. It is facestore-demo.db, or the next free name: no file is replaced.
    """
    from facestore.demo import FAMILY, aged, synthetic_library

    library = aged(synthetic_library())
    last_night = library.images.index(library.images[-LATE_FACES])
    with new_file(path) as path, facestore.open(path, create=True) as catalog, progress_bar() as progress:
        truth = add(catalog, library, slice(last_night))
        grouping = catalog.regroup(progress=progress)
        for cluster in catalog.clusters():
            if truth[cluster.cover_face_id] < len(FAMILY):
                catalog.name_cluster(cluster.id, FAMILY[truth[cluster.cover_face_id]])
        slip = make_slip(catalog)
        late = add(catalog, library, slice(last_night, None))
        truth |= late
        catalog.regroup(quick=True, progress=progress)
        suggested = catalog.faces(status="suggested")
        named = dict(enumerate(FAMILY))
        results = {
            "path": path,
            "synthetic": True,
            "faces": len(truth),
            "late_faces": len(late),
            "slip": slip,
            "photographs": len(set(library.images)),
            "regroup": grouping,
            "people": catalog.people(),
            "suggestions": len(suggested),
            "right": sum(face.name == named.get(truth[face.face_id]) for face in suggested),
            "companions": catalog.sql(QUERY),
        }
    if as_json:
        print_json(results)
    else:
        tell(results)


def add(catalog: facestore.Catalog, library: SyntheticLibrary, rows: slice) -> dict[int | None, int]:
    """Add some of the library's faces. Gives who each really is, by its id."""
    from facestore.demo import MODEL

    embeddings, images, crop_px, taken, truth = (column[rows] for column in library)
    ids = catalog.add_faces(embeddings, images, crop_px=crop_px, taken=taken, model=MODEL)
    return dict(zip(ids, map(int, truth), strict=True))


def make_slip(catalog: facestore.Catalog) -> int:
    """Confirm a face of Father as Grandpa, as a hurried user might. Gives its id."""
    apart = {photo.image_id for photo in catalog.photos("Father", without="Grandpa")}
    face_id = next(face.face_id for face in catalog.faces("Father", status="suggested") if face.image_id in apart)
    catalog.confirm(face_id, "Grandpa")
    return face_id


@contextmanager
def new_file(path: Path | None) -> Iterator[Path]:
    """An empty file that did not exist before, and goes again if the block fails."""
    if path is None:
        path = first_free_name()
    elif not claim(path):
        raise ConflictError(f"{path} exists, and the demo replaces nothing: name a new file")
    try:
        yield path
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def claim(path: Path) -> bool:
    with suppress(FileExistsError):
        path.touch(exist_ok=False)
        return True
    return False


def first_free_name() -> Path:
    import tempfile

    folder = Path() if os.access(".", os.W_OK) else Path(tempfile.mkdtemp(prefix="facestore-"))
    names = (f"facestore-demo{f'-{number}' if number > 1 else ''}.db" for number in count(1))
    return next(folder / name for name in names if claim(folder / name))


def tell(results: dict[str, Any]) -> None:
    path = shlex.quote(str(results["path"]))
    say(f"1. Made a synthetic library in {path}: {results['faces']:,} faces in {results['photographs']:,} photographs.")
    say("   Its faces are random vectors, drawn as a lookalike family, friends and passers-by.")
    say()
    say(f"2. Grouped all but the last {results['late_faces']} faces, with no threshold given:")
    say(f"   {results['regroup']}")
    say()
    say("3. Named the family's clusters, which confirms a few faces of each and suggests the rest.")
    say(f"   Slipped once, confirming Father's face {results['slip']} as Grandpa. Added the last faces and regrouped:")
    print_table(results["people"], columns=["id", "name", "faces", "confirmed", "suggested"])
    say(f"   By the generator's own record, {results['right']:,} of {results['suggestions']:,} suggestions are right.")
    say()
    say("4. Asked in SQL who appears with Grandma:")
    say(f"   {QUERY}")
    print_table(results["companions"])
    say()
    say("Try next:")
    for command in (
        f"clusters {path} --unnamed",
        f"faces {path} --person Grandma --order uncertain --limit 5",
        f"photos {path} Mother Father --without Son --since 2024",
        f"merge {path} Son Daughter",
        f"split {path} Daughter",
        f"undo {path}",
        "--help",
    ):
        say(f"  facestore {command}")
