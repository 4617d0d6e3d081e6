"""What the page may change, and the checks that an answer reaches only what was on screen.

Each face, person and cluster is shown with a stamp, which changes with whatever is decided about it. The page sends
the stamps back, and they are compared with the catalog in the decision's own transaction: optimistic concurrency.
"""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from facestore import Catalog, ConflictError, Decision, InputError, NotFoundError
from facestore.common.words import counted, sample
from facestore.records import ENOUGH_VOTES
from facestore.review import names, views

LOCK_WAIT = 0.5  # seconds; then the page says that it is waiting, and tries again
ABOUT_FACES = ("confirm", "unconfirm", "reject", "ignore", "unignore")
ABOUT_PEOPLE = ("rename", "merge", "hide", "set_birth_date", "set_cover", "delete_person")
ABOUT_CLUSTERS = ("name_cluster", "ignore_cluster", "unignore_cluster", "mark_same", "mark_different", "detach")
CHECKED = (*ABOUT_CLUSTERS, "apply_split", "undo")  # by a method here


class StaleError(ConflictError):
    """What the page showed is no longer so, and it should draw itself again."""


class Actions:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def do(self, action: str, arguments: dict[str, Any]) -> Decision:
        """Make a decision. Beside its method's arguments, `stamps` holds those of the faces and people as shown."""
        if action not in ABOUT_FACES + ABOUT_PEOPLE + CHECKED:
            raise NotFoundError(f"the page has no action {action!r:.60}")
        method: Callable[..., Decision] = getattr(self if action in CHECKED else self._catalog, action)
        stamps = arguments.pop("stamps", {})
        try:
            inspect.signature(method).bind(**arguments)
        except TypeError as error:
            raise InputError(f"{action}: {error}") from None
        face_ids = arguments.get("face_ids", [arguments.get("face_id")])
        if not isinstance(face_ids, list) or not isinstance(stamps, dict):
            raise InputError("face_ids must be a list, and stamps an object")
        with self._catalog.review.writing(LOCK_WAIT):
            for argument in arguments.keys() & {"person", "into", "source"}:
                arguments[argument] = names.meant(self._catalog, arguments[argument])
                self._check_person(arguments[argument], stamps)
            self._check_faces(face_ids, stamps)
            if action not in ABOUT_FACES:
                return method(**arguments)
            before = self._catalog.review.bystanders(face_ids)
            decision = method(**arguments)
            after = self._catalog.review.identities([face.face_id for face in before])
            return replace(decision, notices=(*decision.notices, *_side_effects(before, after)))

    def name_cluster(self, cluster: Any, person: str | int) -> Decision:
        return self._catalog.name_cluster(self._as_shown(cluster), person)

    def ignore_cluster(self, cluster: Any) -> Decision:
        return self._catalog.ignore_cluster(self._as_shown(cluster))

    def unignore_cluster(self, cluster: Any) -> Decision:
        return self._catalog.unignore_cluster(self._as_shown(cluster))

    def mark_same(self, cluster: Any, other: Any) -> Decision:
        return self._catalog.mark_same(self._as_shown(cluster), self._as_shown(other))

    def mark_different(self, cluster: Any, other: Any) -> Decision:
        return self._catalog.mark_different(self._as_shown(cluster), self._as_shown(other))

    def detach(self, cluster: Any, face_ids: Any, person: str | int | None = None) -> Decision:
        self._as_shown(cluster)
        return self._catalog.detach(face_ids, person)

    def apply_split(self, source: int, face_ids: Any, person: str | int) -> Decision:
        return self._catalog.apply_split(source, face_ids, person)

    def undo(self, history_id: Any) -> Decision:
        if history_id is None:
            raise InputError("there is nothing to undo without the history_id of the decision that was shown")
        try:
            return self._catalog.undo(history_id=history_id)
        except ConflictError as error:
            raise StaleError(str(error)) from error

    def _check_faces(self, face_ids: list[Any], stamps: dict[str, Any]) -> None:
        now = self._catalog.review.face_stamps(face_ids)
        if changed := sum(stamp != stamps.get(str(face_id), "") for face_id, stamp in now.items()):
            which = "this face" if len(face_ids) == 1 else f"{changed:,} of these faces"
            raise StaleError(f"another tab or program has decided about {which}, so nothing was changed: look again")

    def _check_person(self, person: Any, stamps: dict[str, Any]) -> None:
        """A person who is given by id must still exist, and be as shown if their stamp is given."""
        if not isinstance(person, int):
            return
        now = self._catalog.review.person_stamp(person)
        if now is None or now != stamps.get(f"person {person}", now):
            raise StaleError("another tab or program has changed this person, so nothing was changed: look again")

    def _as_shown(self, shown: Any) -> int:
        """The id that a cluster has now, provided that it is still as `views.cluster` described it."""
        match shown:
            case {"stamp": str(stamp), "sample": [int(first), *_] as seen}:
                cluster_id = self._catalog.review.cluster_of(first)
                now = views.cluster(self._catalog, cluster_id) if cluster_id else None
                if now and now["stamp"] == stamp:
                    to_confirm = [] if now["person_id"] else now["sample"][:ENOUGH_VOTES]  # as naming it would
                    if all(face_id in seen for face_id in to_confirm):
                        return int(now["id"])
                raise StaleError("these faces changed while you looked, so nothing was changed: look again")
        raise InputError("a cluster is given as it was shown, with its stamp and sample")


def _side_effects(before: list[Any], after: list[Any]) -> list[str]:
    """A sentence for each name that the faces around a decision have gained or lost by it."""
    changes: defaultdict[tuple[bool, str], list[int]] = defaultdict(list)
    for old, new in zip(before, after, strict=True):
        for face, when in (old, "no longer"), (new, "now"):
            if face.name and old.person_id != new.person_id:
                changes[old.shares_photograph, f"{when} {face.status} as {face.name}"].append(face.face_id)
    sentences = []
    for (shares_photograph, change), ids in changes.items():
        others = f"{counted(len(ids), 'other face')} of the cluster"
        which = f"In the same photograph, face {sample(ids)}" if shares_photograph else others
        sentences.append(f"{which} {'is' if len(ids) == 1 else 'are'} {change}.")
    return sentences
