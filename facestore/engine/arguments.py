"""Checks on what callers hand to the engine. Importing this does not load numba."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real

from facestore.errors import InputError
from facestore.records import Calibration, Progress, silent

LARGEST_TERM = 1e6


def checked_probability(value: float) -> float:
    if not isinstance(value, Real) or not 0 < value < 1:
        raise InputError(f"a probability is a number above 0 and below 1, such as 0.8, not {value!r}")
    return float(value)


def checked_calibration(terms: Sequence[float]) -> Calibration:
    try:
        calibration = Calibration(*map(float, terms))
    except (TypeError, ValueError) as error:
        raise InputError(f"a calibration is a slope, an intercept and a size weight, not {terms!r}") from error
    if not all(math.fabs(term) <= LARGEST_TERM for term in calibration) or calibration.slope < 1 / LARGEST_TERM:
        raise InputError(f"a calibration needs a positive slope and terms within {LARGEST_TERM:g}, not {calibration}")
    return calibration


def checked_progress(progress: Progress | None) -> Progress:
    if progress is not None and not callable(progress):
        raise InputError(f"progress is a function of a phase, the work done and the work in all, not {progress!r}")
    return progress or silent
