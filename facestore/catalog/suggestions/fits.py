"""The `calibration` row as a `Fit`."""

from __future__ import annotations

import json
from typing import Any

import apsw

from facestore.catalog.suggestions import settings
from facestore.records import Calibration, Fit

_COLUMNS = "slope, intercept, size_weight, trustworthy, note, faces, evidence, parameters, pinned"


def load(db: apsw.Connection) -> Fit | None:
    """The stored fit, unless it was made under another pin than the user's present one."""
    row = db.execute(f"SELECT {_COLUMNS} FROM calibration").get
    if row is None:
        return None
    *terms, trustworthy, note, faces, evidence, parameters, pinned = row
    learnt = json.loads(evidence), json.loads(parameters)
    fit = Fit(Calibration(*terms), bool(trustworthy), note, faces, *learnt, bool(pinned))
    return fit if pin(fit) == settings.pinned(db) else None


def store(db: apsw.Connection, fit: Fit | None) -> None:
    db.execute("DELETE FROM calibration")
    if fit is not None:
        terms, learnt = map(float, fit.calibration), (to_json(fit.evidence), to_json(fit.parameters))
        db.execute(
            f"INSERT INTO calibration (id, {_COLUMNS}) VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*terms, bool(fit.trustworthy), fit.note, int(fit.faces), *learnt, bool(fit.pinned)],
        )


def pin(fit: Fit | None) -> Calibration | None:
    return fit.calibration if fit is not None and fit.pinned else None


def to_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=lambda array: array.tolist())
