"""The queue of questions, ordered by how many faces an answer settles.

Naming a cluster settles its faces, and so does matching it to a person, which is asked first because it takes one key.
Joining two unnamed clusters settles the smaller. A doubtful suggestion settles one face, so those come last.
"""

from __future__ import annotations

from typing import Any

from facestore import Catalog, InputError, NotFoundError
from facestore.review import views

DOUBTFUL = 0.9  # a suggestion of lower confidence is worth a question


def next_question(catalog: Catalog, skipped: Any) -> views.Json:
    """The first question that is not skipped, or None, and how many there are."""
    if not isinstance(skipped, list) or not all(isinstance(key, str) for key in skipped):
        raise InputError("skipped must be a list of the questions' keys")
    try:
        return _first(catalog, skipped)
    except NotFoundError:  # a regroup landed between two reads
        return _first(catalog, skipped)


def _first(catalog: Catalog, skipped: list[str]) -> views.Json:
    firsts = [dict(row) for row in catalog.review.first_questions(skipped, views.PLAUSIBLE, DOUBTFUL)]
    remaining = sum(first.pop("remaining") for first in firsts)
    return {"question": _with_faces(catalog, firsts[0]) if firsts else None, "remaining": remaining}


def _with_faces(catalog: Catalog, question: views.Json) -> views.Json:
    if question["kind"] == "face":
        return {**question, "sample": views.confirmed_sample(catalog, question["person_id"])}
    other = question["other_cluster_id"]
    cluster = views.cluster(catalog, question["cluster_id"])
    return {**question, "cluster": cluster, "other": other and views.cluster(catalog, other)}
