"""The few faces that naming a cluster confirms."""

from __future__ import annotations

import apsw

from facestore.catalog.lookup import GIVEN, column, given
from facestore.records import ENOUGH_VOTES, Array

_SURE = 0.99  # a face this sure may be confirmed, and so may any in the surer half
_MOST_READ = 120  # of a larger cluster, evenly spaced faces show its spread as well
_BURST, _COPY = 0.9, 0.995  # cosines above which two faces are one moment, or one picture


def eligible(db: apsw.Connection, face_ids: list[int], person_id: int) -> list[int]:
    """Those of these faces that nothing rules out as this person, in their order."""
    query = f"""SELECT value FROM {GIVEN}
                WHERE NOT EXISTS (SELECT 1 FROM ruled_out WHERE face_id = value AND person_id = :person)"""
    return column(db, query, given(face_ids, person=person_id))


def representatives(db: apsw.Connection, face_ids: list[int]) -> list[int]:
    """Sure faces that span these clustered faces and are no copies of each other, surest first."""
    if len(face_ids) <= ENOUGH_VOTES:
        return face_ids
    import numpy as np

    from facestore.catalog.arrays import columns, embedding_model, read_vectors

    spaced = sorted(face_ids)[:: -(-len(face_ids) // _MOST_READ)]
    ids, vectors, _ = read_vectors(db, embedding_model(db)[1], len(spaced), f"face_id IN {GIVEN}", given(spaced))
    if len(ids) < ENOUGH_VOTES:  # another client has spoilt the vectors
        return face_ids[:ENOUGH_VOTES]
    source = f"(SELECT confidence FROM suggestions WHERE face_id IN {GIVEN} ORDER BY face_id)"
    (confidence,) = columns(db, ["confidence"], source, given(ids.tolist()), np.float64)
    order = np.argsort(-confidence, kind="stable")
    sure = max(ENOUGH_VOTES, int(np.sum(confidence >= min(np.median(confidence), _SURE))))
    return [int(ids[order[row]]) for row in sorted(_spanning(vectors[order], sure))]


def _spanning(vectors: Array, sure: int) -> list[int]:
    """Choose rows of (n, d) unit vectors, surest first, of which the first `sure` are preferred.

    Those are cut into equal parts along their main axis, and each part gives its most typical face. The faces
    farthest apart would span more, but they are the likeliest to be someone else.
    """
    import numpy as np

    centred = vectors[:sure] - vectors[:sure].mean(axis=0)
    along = np.linalg.eigh(centred @ centred.T)[1][:, -1]
    chosen: list[int] = []
    for part in np.array_split(np.argsort(along, kind="stable"), ENOUGH_VOTES):
        typical = np.argsort(-(vectors[:sure] @ vectors[part].mean(axis=0)), kind="stable")
        ranked = np.r_[typical, sure : len(vectors)]
        ranked = ranked[~np.isin(ranked, chosen)]
        likeness = (vectors[ranked] @ vectors[chosen].T).max(axis=1, initial=-1)
        chosen.append(int(ranked[np.digitize(likeness, [_BURST, _COPY]).argmin()]))
    return chosen
