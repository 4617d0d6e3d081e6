"""What tools/benchmark_catalog.py times: each public method with its command, and each view.

`scan` and the review page have benchmarks of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

import facestore

Call = Callable[[facestore.Catalog], Any]
NEW_FACES = 100
VIEWS = {
    "face_identities": ("person_id", "name", "cluster_id", "image_id", "path"),
    "person_photos": ("person_id", "name", "image_id", "path"),
    "photo_people": ("image_id", "path"),
    "person_summaries": ("person_id", "name"),
    "cluster_summaries": ("person_id", "name", "cluster_id"),
    "uncertain_suggestions": ("person_id", "name", "image_id", "path"),
    "face_runners_up": ("person_id", "name", "image_id"),
    "companions": ("person_id", "name"),
    "cluster_lookalikes": ("person_id", "name", "cluster_id"),
    "doubtful_confirmations": ("person_id", "image_id"),
    "identity_changes": ("person_id", "face_id"),
    "catalog_revision": (),
}


class Work(NamedTuple):
    name: str
    call: Call
    command: str = ""  # its words, without the catalog
    before: Call | None = None  # not timed
    slow: bool = False  # it rewrites much of the library, or reads every vector


def subjects(catalog: facestore.Catalog, folder: Path) -> SimpleNamespace:
    """What the work is done on. People's ids go by falling size, so person 1 has the most faces."""
    person = catalog.info().people // 2
    face = catalog.faces(person, status="suggested", limit=1)[0]
    unnamed = [cluster.id for cluster in catalog.clusters(named=False, limit=2)]
    batch = next(catalog.face_batches(NEW_FACES))
    new = batch.embeddings + np.random.default_rng(0).normal(0, 0.03, batch.embeddings.shape).astype(np.float32)
    paths = [f"/new/{row}.jpg" for row in range(NEW_FACES)]
    np.savez(folder / "new.npz", embeddings=new, image=paths)
    (folder / "photos").mkdir()
    return SimpleNamespace(
        person=person,
        row=face,
        face=face.face_id,
        confirmed=catalog.faces(person, status="confirmed", limit=1)[0].face_id,
        of_largest=catalog.faces(1, status="suggested", limit=1)[0].face_id,
        largest=catalog.clusters(person=1, limit=1)[0].id,
        cluster=unnamed[0],
        other=unnamed[1],
        member=catalog.faces(cluster=unnamed[0], limit=1)[0].face_id,
        new=new,
        paths=paths,
        folder=folder,
    )


def everything(on: SimpleNamespace) -> Iterator[Work]:
    for family in (queries, views, decisions, contents, photographs, grouping, upkeep):
        yield from family(on)


def method(name: str, *arguments: Any, **options: Any) -> Call:
    return lambda catalog: getattr(catalog, name)(*arguments, **options)


def both(name: str, *arguments: Any, note: str = "", before: Call | None = None, **options: Any) -> Work:
    """A method, and the command that has the same name, arguments and options."""
    flags = [f"--{key.replace('_', '-')}{'' if value is True else f'={value}'}" for key, value in options.items()]
    command = " ".join([name.replace("_", "-"), *map(str, arguments), *flags])
    return Work(f"{name}, {note}" if note else name, method(name, *arguments, **options), command, before)


def queries(on: SimpleNamespace) -> Iterator[Work]:
    yield Work("open", lambda catalog: facestore.open(catalog.path).close())
    yield both("info")
    yield both("people", limit=100)
    yield Work("people, searched", method("people", search="son 1"), "people 1")
    yield Work("person, the largest", method("person", 1))
    yield both("clusters", limit=100)
    yield both("clusters", person=on.person, note="of a person")
    yield both("faces", limit=100)
    yield both("faces", order="id", limit=100, note="by id")
    yield both("faces", person=on.person, limit=100, note="of a person")
    yield both("faces", person=1, limit=100, note="of the largest")
    yield both("faces", cluster=on.cluster, limit=100, note="of a cluster")
    yield both("faces", image=on.row.path, note="of an image")
    yield both("faces", status="alone", limit=100, note="alone")
    yield both("faces", status="suggested", order="uncertain", limit=100, note="least certain")
    yield Work("face", method("face", on.face))
    yield Work("photos, the first 100", method("photos", limit=100))
    yield both("photos", on.person, note="of a person")
    yield Work("photos, with the largest", method("photos", [on.person, 1]), f"photos {on.person} 1")
    yield both("photos", on.person, without=1, note="without the largest")
    yield Work("photos, of the two largest", method("photos", [1, 2], limit=100))
    yield both("neighbours", on.face)
    yield both("neighbours", on.face, person=on.person, note="in a person")
    yield both("neighbours", on.face, person=1, note="in the largest")
    yield both("neighbours", on.face, status="grouped", note="grouped")
    yield both("neighbours", on.face, status="alone", note="alone")
    yield both("neighbours", on.face, exact=True, note="exact")
    yield both("history", limit=100)
    yield both("sql", "VALUES(1)")


def views(on: SimpleNamespace) -> Iterator[Work]:
    """Each view by every column that an index serves, for a typical person and one of their photographs."""
    for view, columns in VIEWS.items():
        queries = [(f"SELECT * FROM {view} WHERE {column} = ?", [on.row[column]]) for column in columns]
        if queries:
            yield Work(f"{view}, {len(queries)} look-ups", lambda catalog, all=queries: [catalog.sql(*q) for q in all])
        yield Work(f"{view}, 100 rows", method("sql", f"SELECT * FROM {view} LIMIT 100"))


def decisions(on: SimpleNamespace) -> Iterator[Work]:
    yield both("confirm", on.of_largest, 1)
    yield both("unconfirm", on.confirmed)
    yield both("reject", on.of_largest, 1)
    yield both("ignore", on.of_largest)
    yield both("unignore", on.face, before=method("ignore", on.face))
    yield both("name_cluster", on.cluster, "New")
    yield both("name_cluster", on.largest, 1, all_faces=True, note="all of the largest")._replace(slow=True)
    yield both("ignore_cluster", on.cluster)
    yield both("unignore_cluster", on.cluster, before=method("ignore_cluster", on.cluster))
    yield both("detach", on.member)
    yield both("mark_same", on.cluster, on.other)
    yield both("mark_different", on.cluster, on.other)
    yield both("apply_split", on.person, on.face, "New")
    yield both("apply_split", 1, on.of_largest, "New", note="from the largest")._replace(slow=True)
    yield both("add_person", "New")
    yield both("rename", 1, "New")
    yield both("merge", on.person, 1, note="into the largest")
    yield both("merge", 1, 2, note="the two largest")._replace(slow=True)
    yield both("hide", 1)
    yield both("set_birth_date", 1, "1950-03-21", note="of the largest")
    yield both("set_cover", 1, on.of_largest)
    yield both("delete_person", on.person)
    yield both("undo", before=method("confirm", on.face, on.person))


def contents(on: SimpleNamespace) -> Iterator[Work]:
    def surely(work: Work) -> Work:
        return work._replace(command=f"{work.command} --yes")

    yield Work(f"add_faces, {NEW_FACES}", method("add_faces", on.new, on.paths))
    yield Work(
        f"add_batches, {NEW_FACES}", method("add_batches", [facestore.FaceBatch(images=on.paths, embeddings=on.new)])
    )
    new, exported = on.folder / "new.npz", on.folder / "all.npz"
    yield Work(f"import_files, {NEW_FACES}", method("import_files", new), f"import {new}")
    yield Work("set_embeddings, one", method("set_embeddings", [on.face], on.new[:1]))
    yield Work("record_images, one", method("record_images", [{"path": on.row.path, "width": 9, "height": 9}]))
    yield Work("face_batches, the first", lambda catalog: next(catalog.face_batches()))
    yield Work("image_files", method("image_files"))
    yield both("move_images", on.row.path, "/moved.jpg", note="one")
    yield both("move_images", "/photos/0", "/moved", note="a folder")
    yield surely(both("remove_faces", on.face, note="one"))
    yield surely(both("remove_images", on.row.path, note="one"))
    yield surely(both("forget", on.person))._replace(slow=True)
    yield surely(both("change_model", "other"))._replace(slow=True)
    yield both("export", exported, before=lambda _: exported.unlink(missing_ok=True))._replace(slow=True)


def photographs(on: SimpleNamespace) -> Iterator[Work]:
    """The catalog's side of the work, with one photograph on disk. tools/benchmark_scan.py times the rest."""
    folder = on.folder / "photos"

    def place(catalog: facestore.Catalog) -> None:
        from PIL import Image

        (folder / "one.jpg.xmp").unlink(missing_ok=True)
        Image.new("RGB", (640, 480)).save(folder / "one.jpg")
        catalog.move_images(on.row.path, folder / "one.jpg")
        catalog.sql("INSERT INTO scanned_folders (path) VALUES (?)", [str(folder)], write=True)

    yield Work("photograph", method("photograph", on.row.image_id), before=place)
    yield Work("crop", method("crop", on.face), before=place)
    yield both("read_xmp", folder, before=place)
    yield both("write_xmp", folder, min_confidence=0.5, before=place)
    yield both("folders")
    yield both("set_folder", folder, write_xmp=True, before=place)
    yield both("drop_folder", folder, before=place)


def grouping(on: SimpleNamespace) -> Iterator[Work]:
    """The first `identify` on an open catalog reads every cluster's mean, which the methods after it find done."""

    def warm(change: Call) -> Call:
        return lambda catalog: (catalog.identify(on.new[:1]), change(catalog))

    add = method("add_faces", on.new, on.paths)
    yield Work("identify, the first", method("identify", on.new[:1]), before=method("info"))
    yield Work("identify", method("identify", on.new[:1]), before=method("identify", on.new[1:2]))
    yield both("regroup", note="nothing to do", before=method("info"))
    yield both("regroup", quick=True, note=f"quick, {NEW_FACES} new", before=warm(add))
    yield both("regroup", quick=True, note="quick, a rejection", before=warm(method("reject", on.face, on.person)))
    from_largest = warm(method("reject", on.of_largest, 1))
    yield both("regroup", quick=True, note="quick, from the largest", before=from_largest)._replace(slow=True)
    yield both("regroup", note="full", before=add)._replace(slow=True)
    yield both("calibrate")
    yield Work("tune, one step", method("tune", [0.9]), "tune 0.9", slow=True)
    yield both("split", on.person)
    yield Work("hierarchy", method("hierarchy", on.person))


def upkeep(on: SimpleNamespace) -> Iterator[Work]:
    yield both("check")._replace(slow=True)
    yield both("backup", on.folder / "backup.db", overwrite=True)
    yield both("compact")._replace(slow=True)
    yield both("maintain", quick=True, note="quick")
