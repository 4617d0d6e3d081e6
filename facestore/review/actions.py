"""What the page may change, and the checks that an answer reaches only the faces that were on screen.

Face ids and person ids never change their meaning. A cluster id does, whenever a regroup lands, and so does "the latest
decision". So the page sends back what it showed, and that is compared with the catalog in the decision's transaction.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from facestore import Catalog, ConflictError, Decision, InputError, NotFoundError
from facestore.review import views

SUREST = 3  # a decision about a cluster is stored against this many of its faces, so they must have been seen
ABOUT_FACES = ("confirm", "unconfirm", "reject", "ignore", "unignore")
ABOUT_PEOPLE = ("rename", "merge", "apply_split", "hide", "set_birth_date")
CHECKED = ("name_cluster", "ignore_cluster", "mark_same", "mark_different", "detach", "move", "undo")


class StaleError(ConflictError):
    """What the page showed is no longer so, and it should draw itself again."""


class Actions:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def do(self, action: str, arguments: dict[str, Any]) -> Decision:
        if action not in ABOUT_FACES + ABOUT_PEOPLE + CHECKED:
            raise NotFoundError(f"the page has no action {action!r:.60}")
        method: Callable[..., Decision] = getattr(self if action in CHECKED else self._catalog, action)
        try:
            inspect.signature(method).bind(**arguments)
        except TypeError as error:
            raise InputError(f"{action}: {error}") from None
        with self._catalog.transaction():
            return method(**arguments)

    def name_cluster(self, cluster: Any, person: str | int) -> Decision:
        return self._catalog.name_cluster(self._as_shown(cluster), person)

    def ignore_cluster(self, cluster: Any) -> Decision:
        return self._catalog.ignore_cluster(self._as_shown(cluster))

    def mark_same(self, cluster: Any, other: Any) -> Decision:
        return self._catalog.mark_same(self._as_shown(cluster), self._as_shown(other))

    def mark_different(self, cluster: Any, other: Any) -> Decision:
        return self._catalog.mark_different(self._as_shown(cluster), self._as_shown(other))

    def detach(self, cluster: Any, face_ids: Any) -> Decision:
        self._as_shown(cluster)
        return self._catalog.detach(face_ids)

    def move(self, cluster: Any, face_ids: Any, person: str | int) -> Decision:
        """Name some faces of an unnamed cluster, without the rest of it becoming that person's too."""
        self._as_shown(cluster)
        return self._catalog.detach(face_ids, person)

    def undo(self, history_id: Any) -> Decision:
        if self._latest() != history_id:
            raise StaleError("the latest decision is no longer the one shown, so nothing was undone")
        return self._catalog.undo()

    def _latest(self) -> int | None:
        return next((row.id for row in self._catalog.history(limit=1)), None)

    def _as_shown(self, shown: Any) -> int:
        """The id of a cluster that `views.cluster` described, provided that it is still that cluster."""
        match shown:
            case {"id": int(cluster_id), "stamp": str(stamp), "sample": list(sample)}:
                try:
                    now = views.cluster(self._catalog, cluster_id)
                except NotFoundError:
                    now = None
                if now and now["stamp"] == stamp and all(face in sample for face in now["sample"][:SUREST]):
                    return cluster_id
                raise StaleError("these faces were regrouped while you looked, so nothing was changed: look again")
        raise InputError("a cluster is given as it was shown, with its id, stamp and sample")
