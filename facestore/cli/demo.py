"""The whole job on a synthetic library, with nothing to download."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import click

import facestore
from facestore.cli.output import json_option, print_json, print_table, progress_bar, say
from facestore.errors import ConflictError

# An example of the user's own SQL, which the demo prints and runs.
QUERY = "SELECT other_name, photos FROM companions WHERE name = 'Grandma' ORDER BY photos DESC"


@click.command()
@click.argument("path", metavar="[CATALOG]", required=False, type=click.Path(path_type=Path))
@json_option
def demo(path: Path | None, as_json: bool) -> None:
    """Run the whole job on a synthetic library.

    The catalog stays, to try other commands on. It is facestore-demo.db, or the next free name: no file is replaced.
    """
    from facestore.demo import FAMILY, MODEL, synthetic_library

    library = synthetic_library()
    with new_file(path) as path, facestore.open(path, create=True) as catalog, progress_bar() as progress:
        ids = catalog.add_faces(
            library.embeddings, library.images, crop_px=library.crop_px, taken=library.taken, model=MODEL
        )
        truth = dict(zip(ids, library.truth.tolist(), strict=True))
        grouping = catalog.regroup(progress=progress)
        for cluster in catalog.clusters():
            if truth[cluster.cover_face_id] < len(FAMILY):
                catalog.name_cluster(cluster.id, FAMILY[truth[cluster.cover_face_id]])
        catalog.regroup(quick=True, progress=progress)
        suggested = catalog.faces(status="suggested")
        named = dict(enumerate(FAMILY))
        results = {
            "path": path,
            "synthetic": True,
            "faces": len(ids),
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
    say("2. Grouped it, with no threshold given:")
    say(f"   {results['regroup']}")
    say()
    say("3. Named the family's clusters, which confirms a few faces of each and suggests the rest:")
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
        f"merge {path} Son Daughter",
        f"split {path} Daughter",
        f"undo {path}",
        "--help",
    ):
        say(f"  facestore {command}")
