"""The next question, with the faces that it shows. `catalog.review.questions` has their order."""

from __future__ import annotations

from typing import Any

from facestore import Catalog, InputError
from facestore.review import views


def next_question(catalog: Catalog, skipped: Any) -> views.Json:
    """The first question that is not skipped, or None, and how many there are."""
    if not isinstance(skipped, list) or not all(isinstance(key, str) for key in skipped):
        raise InputError("skipped must be a list of the questions' keys")
    for question in catalog.review.questions(skipped, limit=1):
        return {"question": with_faces(catalog, question), "remaining": question.remaining}
    return {"question": None, "remaining": 0}


def with_faces(catalog: Catalog, question: Any) -> views.Json:
    """A question with what its sides show: a `face` and a `person`, or a `cluster` and perhaps an `other`."""
    facts = {name: question[name] for name in ("kind", "key", "settles", "probability")}
    if face_id := question.face_id:
        face = {
            "face_id": face_id,
            "likelier": catalog.review.likelier_name(face_id),
            **views.stamps(catalog, [face_id]),
        }
        return {**facts, "face": face, "person": views.person(catalog, question.person_id)}
    cluster = views.cluster(catalog, question.cluster_id)
    other = question.other_cluster_id and views.cluster(catalog, question.other_cluster_id)
    if question.kind == "names":
        facts["people"] = [views.person(catalog, side["person_id"]) for side in (cluster, other)]
    return {**facts, "cluster": cluster, "other": other}
