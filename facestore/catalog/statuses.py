"""The faces of each status, as in `face_identities`, without the joins that make it slow for most of a library."""

from __future__ import annotations

_IGNORED = """SELECT face_id FROM ignored_faces UNION SELECT face_id FROM suggestions
              WHERE cluster_id IN (SELECT id FROM clusters WHERE ignored) AND status = 'ignored'"""
_ALONE = """SELECT id AS face_id FROM faces
            WHERE NOT EXISTS (SELECT 1 FROM suggestions WHERE face_id = id AND status <> 'withheld')
              AND id NOT IN (SELECT face_id FROM confirmations) AND id NOT IN (SELECT face_id FROM ignored_faces)"""
FIXED_CONFIDENCE = {"confirmed": 1.0, "alone": 0.0, "ignored": 0.0}


def faces_by_status(status: str | None = None, person_id: int | None = None) -> dict[str, str]:
    """For each status that passes the filters, a query for the `face_id` and `confidence` of its faces that do."""
    whose = "person_id IS NOT NULL" if person_id is None else f"person_id = {person_id}"
    unnamed = "true" if person_id is None else "false"
    sources = {
        "confirmed": f"confirmations WHERE {whose}",
        "suggested": f"suggestions WHERE {whose} AND status = 'suggested'",
        "grouped": f"suggestions WHERE {unnamed} AND status = 'grouped'",
        "alone": f"({_ALONE}) WHERE {unnamed}",
        "ignored": f"({_IGNORED}) WHERE {unnamed}",
    }
    return {
        name: f"SELECT face_id, {FIXED_CONFIDENCE.get(name, 'confidence')} AS confidence FROM {source}"
        for name, source in sources.items()
        if status in (None, name)
    }
