"""The public object. Each method gives its signature and meaning here, and forwards to `catalog/` or `jobs/`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from facestore.catalog import queries
from facestore.catalog.contents import faces as face_contents
from facestore.catalog.contents import folders as folder_contents
from facestore.catalog.contents import images as image_contents
from facestore.catalog.contents.folders import Folder
from facestore.catalog.decisions import clusters as cluster_decisions
from facestore.catalog.decisions import faces as face_decisions
from facestore.catalog.decisions import forgetting, history, ignoring, merging, people, splitting
from facestore.catalog.file.connection import BUSY_TIMEOUT, Database
from facestore.catalog.lookup import Ids, Image, Key, Person
from facestore.catalog.maintenance import tasks
from facestore.catalog.neighbours import query as neighbour_query
from facestore.catalog.neighbours.upkeep import update_index
from facestore.catalog.results import CheckReport, CompactReport, Decision, Erasure, ImportReport, Removal
from facestore.catalog.review import ReviewQueries
from facestore.catalog.row_types import (
    ClusterRow,
    FaceRow,
    HistoryRow,
    IdentityRow,
    ImageRow,
    InfoRow,
    NeighbourRow,
    PersonRow,
    PhotoRow,
)
from facestore.catalog.rows import Parameters, Rows
from facestore.engine.arguments import checked_progress
from facestore.jobs import folders, maintain, regroup, scan, sidecars, tables, xmp
from facestore.jobs.maintain import MaintainReport
from facestore.jobs.regroup import RegroupReport, Split, TuneRow
from facestore.jobs.sidecars import SidecarReport
from facestore.jobs.stock import ScanReport
from facestore.jobs.xmp import NamesReport
from facestore.records import Array, Calibration, FaceBatch, Fit, Order, Progress, Status

if TYPE_CHECKING:
    from PIL.Image import Image as Picture


def open(
    path: str | os.PathLike[str], create: bool = False, timeout: float = BUSY_TIMEOUT, *, read_only: bool = False
) -> Catalog:
    """Open a catalog. A missing file is an error unless `create` is true.

    `timeout` is how many seconds a call waits for other programs or threads that hold the file. With `read_only`,
    nothing is ever written to the file, and a call that would change it raises `CatalogError`.
    """
    return Catalog(path, create, timeout, read_only=read_only)


class Catalog:
    """An open catalog file. Use it in a `with` block, or call `close`.

    `path` is the file's absolute path. `review` holds the review page's own queries, which may change with the page.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        create: bool = False,
        timeout: float = BUSY_TIMEOUT,
        *,
        read_only: bool = False,
    ) -> None:
        self._file = Database(path, create, timeout, before_commit=update_index, read_only=read_only)
        self.path = self._file.path
        self.review = ReviewQueries(self._file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.path}{' (closed)' if self._file.closed else ''}>"

    # The file

    @property
    def timeout(self) -> float:
        """How many seconds a call waits for other programs before it gives up."""
        return self._file.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._file.timeout = seconds

    def close(self) -> None:
        """Release the file. Closing twice is harmless."""
        self._file.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the calls in a `with` block all or nothing. Other writers wait until it ends.

        On a read-only catalog, the calls see one state of the file.
        """
        with self._file.reading() if self._file.read_only else self._file.writing():
            yield

    # Faces and vectors

    def add_faces(
        self,
        embeddings: Any,
        images: Any,
        keys: Any = None,
        boxes: Any = None,
        crop_px: Any = None,
        model: str | None = None,
        names: Any = None,
        taken: Any = None,
        image_sizes: Any = None,
        append: bool = False,
    ) -> list[int | None]:
        """Add faces, or update those that the catalog has. Gives their ids in row order, None for a forgotten face.

        `embeddings` is (n, d), or None for faces with no vector yet. The rest have one entry per face, as in a
        `FaceBatch`. A name that conflicts with a decision is left out with a warning; `add_batches` reports it.
        """
        return face_contents.add_faces(
            self._file, embeddings, images, keys, boxes, crop_px, model, names, taken, image_sizes, append
        )

    def add_batches(
        self, batches: Iterable[FaceBatch], append: bool = False, progress: Progress | None = None
    ) -> ImportReport:
        """Add batches of faces as one import: all of them, or on any error none.

        A face is one that an earlier import left if it has the same key; failing that, a box on the same place in the
        image; failing that, the same vector there. `append` admits a new face with neither key nor box to that image.
        """
        return face_contents.add_batches(self._file, batches, append, checked_progress(progress), refuse_corners=True)

    def face_batches(self, size: int = 4096) -> Iterator[FaceBatch]:
        """Every face by rising id, with its confirmed name. Each batch shows the catalog as it is then."""
        return face_contents.face_batches(self._file, size)

    def remove_faces(self, face_ids: Ids) -> Removal:
        """Delete faces with their vectors and decisions. It cannot be undone, and an import may bring them back."""
        return face_contents.remove_faces(self._file, face_ids)

    def set_embeddings(self, face_ids: Ids, embeddings: Any, model: str | None = None) -> None:
        """Give faces their vectors, one row of (n, d) `embeddings` each, in place of any that they have."""
        face_contents.set_embeddings(self._file, face_ids, embeddings, model)

    def change_model(self, model: str | None) -> int:
        """Move to another embedding model, of any dimension. Gives the number of vectors dropped.

        Faces, people and decisions stay; vectors, suggestions and the calibration go. The next import or scan gives
        faces their new vectors by key or box, and `set_embeddings` does so by id.
        """
        return face_contents.change_model(self._file, model)

    # Images

    def record_images(self, images: Iterable[Mapping[str, Any]]) -> list[int]:
        """Add or update images, with or without faces, and give their ids.

        Each is a dict with a `path` and any other columns of `images`. A column that it leaves out stays as it is.
        """
        return image_contents.record_images(self._file, images)

    def image_files(self) -> Rows[ImageRow]:
        """Every row of `images`, by path."""
        return image_contents.image_files(self._file).of(ImageRow)

    def move_images(self, old: Image, new: Image) -> int:
        """Record that a file or a folder now has another path. Gives the number of images; no file is moved."""
        return folders.move_images(self._file, old, new)

    def remove_images(
        self, paths: Image | Iterable[Image] | None = None, missing: bool = False, strict: bool = False
    ) -> Removal:
        """Delete images, each given by its path, key, id or folder, with their faces. No file is deleted.

        `missing` takes only those whose files were deleted, and keeps any that may just be out of reach. An image that
        the catalog lacks, as it may one with no faces, gets a notice, or with `strict` an error.
        """
        return image_contents.remove_images(self._file, paths, missing, strict)

    # Tables

    def import_files(
        self,
        *paths: str | os.PathLike[str],
        append: bool = False,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> ImportReport:
        """Add the faces in .npz, .npy, CSV, TSV, JSON Lines or Parquet files: all of them, or on any error none.

        `model` names the embedding model for files that do not. `append` admits a face with neither key nor box to
        an image from an earlier import or an earlier file.
        """
        return tables.import_files(self._file, *paths, append=append, model=model, progress=progress)

    def export(self, path: str | os.PathLike[str], progress: Progress | None = None) -> int:
        """Write every face with its vector and confirmed name, in the format that the path's ending names.

        The file appears whole or not at all. Gives the number of faces.
        """
        return tables.export(self._file, path, progress)

    # Photographs and XMP

    def scan(
        self,
        folder: str | os.PathLike[str],
        recogniser: str | os.PathLike[str] | None = None,
        models: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
        threads: int | None = None,
        exclude: str | Iterable[str] = (),
        again: bool = False,
        copies: bool = False,
    ) -> ScanReport:
        """Find and embed the faces in a folder's new and changed photographs, take in their XMP names, and regroup.

        `recogniser` is an ArcFace-style ONNX file to use in place of SFace. `models` is a folder that holds the
        default model files, so that nothing is downloaded. A file that is gone is reported, and nothing is deleted.
        The folder is remembered, with those two and the glob patterns in `exclude`. `again` searches unchanged
        photographs too; `folder` may be a single one. `copies` admits a second copy of the library.
        """
        return scan.scan(self._file, folder, recogniser, models, progress, threads, exclude, again, copies)

    def folders(self) -> list[Folder]:
        """The folders that `maintain` scans, with the choices for each."""
        return folder_contents.folders(self._file)

    def set_folder(
        self,
        folder: str | os.PathLike[str],
        exclude: str | Iterable[str] | None = None,
        write_xmp: bool | None = None,
        min_confidence: float | None = None,
    ) -> Folder:
        """Replace a remembered folder's exclusions, or choose whether `maintain` writes its XMP. None changes nothing.

        `min_confidence` goes with `write_xmp=True`, and is that of `write_xmp`.
        """
        return folders.set_folder(self._file, folder, exclude, write_xmp, min_confidence)

    def drop_folder(self, folder: str | os.PathLike[str]) -> Folder:
        """Stop remembering a folder. Its photographs stay in the catalog."""
        return folder_contents.drop_folder(self._file, folder)

    def photograph(self, image_id: int, max_px: int = 1600) -> Picture:
        """An image of the catalog, upright and in RGB, with neither side longer than `max_px`."""
        return scan.photograph(self._file, image_id, max_px)

    def crop(self, face_id: int, size: int = 160) -> Picture:
        """A face with a margin, cut from its photograph as an upright square of `size` pixels."""
        return scan.crop(self._file, face_id, size)

    def read_xmp(self, folder: str | os.PathLike[str] | None = None, progress: Progress | None = None) -> NamesReport:
        """Confirm the names in the XMP of the catalog's photographs: all of them, or those under `folder`.

        A name never overrides a decision made in the catalog.
        """
        return xmp.read_xmp(self._file, folder, progress)

    def write_xmp(
        self,
        folder: str | os.PathLike[str] | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
        min_confidence: float | None = None,
        overwrite: bool = False,
    ) -> SidecarReport:
        """Write confirmed names to sidecars, and any suggestions of `min_confidence`. No photograph is changed.

        A name that somebody has corrected in a sidecar is left and reported, unless `overwrite` is true.
        """
        return sidecars.write_xmp(self._file, folder, dry_run, progress, min_confidence, overwrite)

    # Grouping

    def regroup(
        self,
        quick: bool = False,
        min_probability: float | Literal["default"] | None = None,
        progress: Progress | None = None,
        dry_run: bool = False,
        threads: int | None = None,
    ) -> RegroupReport:
        """Group the faces and store the suggestions. No decision is changed.

        `quick` reworks only what has changed since the last regroup, and runs in full when there is too little to
        build on. A `min_probability` is kept for later regroups, until "default" is given. A dry run keeps nothing,
        and lists in `changes` the rows that `identity_changes` would gain.
        """
        return regroup.regroup(self._file, quick, min_probability, progress, dry_run, threads)

    def identify(self, embeddings: Any, images: Any = None, crop_px: Any = None) -> Rows[IdentityRow]:
        """Say who some vectors are, without adding them: a row for each, with a person, a cluster or nobody.

        Vectors with equal `images` are different people, and none is someone whom the catalog has in that image.
        """
        from facestore.jobs.identify import identify

        return identify(self._file, embeddings, images, crop_px)

    def calibrate(
        self, pin: Calibration | None = None, unpin: bool = False, refit: bool = False, progress: Progress | None = None
    ) -> Fit:
        """The stored calibration, or the one that a regroup would learn if none is stored yet.

        `refit` learns and stores it now. `pin` sets one that no regroup replaces, until `unpin`.
        """
        return regroup.calibrate(self._file, pin, unpin, refit, progress)

    def split(
        self,
        person: str | int | None = None,
        cluster: int | None = None,
        min_probability: float | None = None,
        progress: Progress | None = None,
    ) -> Split | None:
        """Propose how to take a person or a cluster apart, or None if it holds together. Nothing is written."""
        return regroup.split(self._file, person, cluster, min_probability, progress)

    def tune(self, probabilities: Iterable[float] | None = None, progress: Progress | None = None) -> list[TuneRow]:
        """What a full regroup would give at each probability. Nothing is written."""
        return regroup.tune(self._file, probabilities, progress)

    def hierarchy(
        self, person: str | int | None = None, cluster: int | None = None, progress: Progress | None = None
    ) -> tuple[list[int], Array]:
        """The face ids of a person or a cluster, and their SciPy linkage matrix under the catalog's constraints."""
        return regroup.hierarchy(self._file, person, cluster, progress)

    # Queries

    def people(
        self, hidden: bool = False, search: str | None = None, limit: int | None = None, offset: int = 0
    ) -> Rows[PersonRow]:
        """People, those with most faces first. `hidden` includes the hidden; `search` is any part of a name."""
        return queries.people(self._file, hidden, search, limit, offset)

    def person(self, person: Person) -> PersonRow:
        """One person, hidden or not, as `people` lists them."""
        return queries.person(self._file, person)

    def clusters(
        self, person: Person | None = None, named: bool | None = None, limit: int | None = None, offset: int = 0
    ) -> Rows[ClusterRow]:
        """Clusters, largest first: one person's, or the named, the unnamed or all but those of hidden people."""
        return queries.clusters(self._file, person, named, limit, offset)

    def faces(
        self,
        person: Person | None = None,
        cluster: int | None = None,
        image: Image | None = None,
        status: Status | None = None,
        order: Order = "best",
        limit: int | None = None,
        offset: int = 0,
    ) -> Rows[FaceRow]:
        """Rows of `face_identities`, with each face's key, box and runner-up. `image` is a path, key or id.

        `order` is "best" (surest first), "uncertain" (least certain first) or "id".
        """
        return queries.faces(self._file, person, cluster, image, status, order, limit, offset)

    def face(self, face_id: int | None = None, *, key: Key | None = None) -> FaceRow:
        """One face as `faces` lists it, by its id or by the app's own key."""
        return queries.face(self._file, face_id, key)

    def photos(
        self,
        people: Person | Iterable[Person] = (),
        without: Person | Iterable[Person] = (),
        min_confidence: float = 0.0,
        since: str | date | None = None,
        until: str | date | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> Rows[PhotoRow]:
        """The photographs that show all of `people`, each at least that surely, and none of `without`. Oldest first.

        `since` and `until` are a year, a month, a date or a time. Both are included, and leave out undated photographs.
        """
        return queries.photos(self._file, people, without, min_confidence, since, until, limit, offset)

    def neighbours(
        self,
        face_or_vector: Any,
        k: int = 10,
        person: Person | None = None,
        status: Status | None = None,
        exact: bool = False,
    ) -> Rows[NeighbourRow]:
        """The k most similar faces, best first, without the face itself. `person` and `status` choose among which.

        `exact` compares every vector instead of asking the index, which now and then misses a distant neighbour.
        """
        return neighbour_query.neighbours(self._file, face_or_vector, k, person, status, exact).of(NeighbourRow)

    def info(self) -> InfoRow:
        """The catalog at a glance: its model, its faces by status, and whether a regroup is due."""
        return queries.info(self._file)

    def sql(self, query: str, parameters: Parameters = (), write: bool = False) -> Rows:
        """Run SQL in one transaction and give its rows. It can only read, unless `write` is true."""
        return queries.sql(self._file, query, parameters, write)

    # Decisions about faces

    def confirm(self, face_ids: Ids, person: Person) -> Decision:
        """Confirm faces as a person, whatever was decided about them before. A new name creates the person.

        Repeating a confirmation that is in `doubtful_confirmations` ends the doubt for good.
        """
        return face_decisions.confirm(self._file, face_ids, person)

    def unconfirm(self, face_ids: Ids) -> Decision:
        """Withdraw confirmations. The faces may be suggested again, but no import will name them."""
        return face_decisions.unconfirm(self._file, face_ids)

    def reject(self, face_ids: Ids, person: Person) -> Decision:
        """Record that faces are not this person, even if they were confirmed so. They stay free for anyone else."""
        return face_decisions.reject(self._file, face_ids, person)

    def ignore(self, face_ids: Ids) -> Decision:
        """Keep faces out of every group, such as strangers and posters. A confirmation on one is withdrawn."""
        return ignoring.ignore(self._file, face_ids)

    def unignore(self, face_ids: Ids) -> Decision:
        """Let ignored faces be grouped again."""
        return ignoring.unignore(self._file, face_ids)

    # Decisions about clusters

    def name_cluster(self, cluster_id: int, person: Person, all_faces: bool = False) -> Decision:
        """Confirm three faces that span a cluster as this person, so that the rest are suggested; or confirm all.

        A face that was rejected as this person stays so.
        """
        return cluster_decisions.name_cluster(self._file, cluster_id, person, all_faces)

    def ignore_cluster(self, cluster_id: int) -> Decision:
        """Ignore every face of a cluster that is not confirmed. If it is unnamed, ignore its later faces too."""
        return ignoring.ignore_cluster(self._file, cluster_id)

    def unignore_cluster(self, cluster_id: int) -> Decision:
        """Bring back an ignored cluster. Its id is on the rows of `faces(status="ignored")`."""
        return ignoring.unignore_cluster(self._file, cluster_id)

    def detach(self, face_ids: Ids, person: Person | None = None) -> Decision:
        """Take faces out of their unnamed clusters for good. They stay free for any other, or become `person`."""
        return cluster_decisions.detach(self._file, face_ids, person)

    def mark_same(self, cluster_id: int, other_cluster_id: int) -> Decision:
        """Record that two clusters are one person. If one of them is named, this names the other."""
        return cluster_decisions.mark_same(self._file, cluster_id, other_cluster_id)

    def mark_different(self, cluster_id: int, other_cluster_id: int) -> Decision:
        """Record that two clusters are different people. No regroup will join them."""
        return cluster_decisions.mark_different(self._file, cluster_id, other_cluster_id)

    def apply_split(self, person: Person | None, face_ids: Ids, name: Person) -> Decision:
        """Give some of a person's faces, such as a group that `split` proposed, to someone else.

        Those that were confirmed stay confirmed, and so are a few on a side with none. The faces that move stay
        apart from the first person until a later decision says otherwise. Parting a merge gives back what each had.
        With None for `person` the faces leave an unnamed cluster, and the rest of it stays unnamed.
        """
        return splitting.apply_split(self._file, person, face_ids, name)

    # Decisions about people

    def add_person(self, name: str) -> Decision:
        """Create a person, even if another has this name. The result's `person_id` is theirs."""
        return people.add_person(self._file, name)

    def rename(self, person: Person, name: str) -> Decision:
        """Change a name. Imports that bring the old one still mean this person. It never merges two people."""
        return people.rename(self._file, person, name)

    def merge(self, person: Person, into: Person) -> Decision:
        """Merge two people. The second takes the first's confirmations, rejections and, lacking one, birth date."""
        return merging.merge(self._file, person, into)

    def hide(self, person: Person, hidden: bool = True) -> Decision:
        """Leave a person out of listings, or show them again. Their faces are still recognised as theirs."""
        return people.hide(self._file, person, hidden)

    def set_birth_date(self, person: Person, born: str | date | None) -> Decision:
        """Set a birth date, or clear it with None. The person is never suggested in a photograph dated earlier."""
        return people.set_birth_date(self._file, person, born)

    def set_cover(self, person: Person, face_id: int | None) -> Decision:
        """Choose one of a person's faces as their cover, which confirms it. None leaves the choice to facestore."""
        return people.set_cover(self._file, person, face_id)

    def delete_person(self, person: Person) -> Decision:
        """Delete a person and the decisions about them. Their faces stay, unnamed; `forget` erases those too."""
        return people.delete_person(self._file, person)

    def forget(self, person: Person, suggested: bool = False, dry_run: bool = False) -> Erasure:
        """Erase a person's name, confirmed faces, vectors and history for good; with `suggested`, those faces too.

        `dry_run` only reports what would go. A marker with no name and no vector keeps each face from coming back.
        The copy that a migration made is deleted too. The reply names those of `backup` and `maintain`, which stay.
        """
        return forgetting.forget(self._file, person, suggested, dry_run)

    # History

    def history(self, limit: int | None = None) -> Rows[HistoryRow]:
        """The decisions that can be undone, newest first: id, made (UTC), action and summary."""
        return history.history(self._file, limit).of(HistoryRow)

    def undo(self, discard: bool = False, history_id: int | None = None) -> Decision:
        """Take back the latest decision. If another program has changed its rows since, refuse and change nothing.

        `discard` drops it from the history and leaves it standing, so that the ones before it can be reached. With
        `history_id`, it refuses unless that entry is still the latest.
        """
        return history.undo(self._file, discard, history_id)

    # Maintenance

    def check(self, repair: bool = False) -> CheckReport:
        """Verify the file, its schema, its rules and the neighbour index. `repair` rebuilds derived data only."""
        return tasks.check(self._file, repair)

    def backup(self, destination: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Copy one committed state of the catalog while it is in use. `overwrite` replaces a catalog, nothing else."""
        return tasks.backup(self._file, destination, overwrite)

    def compact(self) -> CompactReport:
        """Give freed space back to the disk. It needs room for two more copies of the catalog while it runs."""
        return tasks.compact(self._file)

    def maintain(
        self,
        backup: str | os.PathLike[str] | None = None,
        keep: int | None = None,
        quick: bool = False,
        threads: int | None = None,
        write_xmp: bool = False,
        min_confidence: float | None = None,
        progress: Progress | None = None,
    ) -> MaintainReport:
        """Do the night's work: check, back up into a folder, scan the remembered folders, regroup, compact, write XMP.

        Damage, or a backup that fails, raises. A folder or a sidecar that fails stops nothing else, and makes the
        report's `ok` false. `quick` only regroups what has changed. `write_xmp` writes sidecars for every photograph.
        """
        return maintain.maintain(self._file, backup, keep, quick, threads, write_xmp, min_confidence, progress)
