"""The user's choices for every regroup: the row of `settings`."""

from __future__ import annotations

import apsw

from facestore.records import Calibration


def min_probability(db: apsw.Connection) -> float | None:
    chosen: float | None = db.execute("SELECT min_probability FROM settings").get
    return chosen


def choose_min_probability(db: apsw.Connection, probability: float | None) -> None:
    _change(db, min_probability=probability)


def pinned(db: apsw.Connection) -> Calibration | None:
    terms = db.execute("SELECT slope, intercept, size_weight FROM settings WHERE slope IS NOT NULL").get
    return Calibration(*terms) if terms else None


def pin(db: apsw.Connection, calibration: Calibration | None) -> None:
    if calibration != pinned(db):
        db.execute("INSERT INTO changes (face_id) VALUES (NULL)")  # a regroup is due
    slope, intercept, size_weight = map(float, calibration) if calibration else (None, None, None)
    _change(db, slope=slope, intercept=intercept, size_weight=size_weight)


def _change(db: apsw.Connection, **values: float | None) -> None:
    assignments = ", ".join(f"{name} = :{name}" for name in values)
    db.execute(
        f"INSERT INTO settings (id) VALUES (1) ON CONFLICT DO NOTHING; UPDATE settings SET {assignments}", values
    )
