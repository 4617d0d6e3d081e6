"""All that a full regroup learns of a library and later work builds on, and its form in the calibration's row."""

from __future__ import annotations

from base64 import b64decode, b64encode
from typing import Any, NamedTuple

import numpy as np

from facestore.engine.people.background import AXES, Background, Strangers
from facestore.engine.people.measurements import Census
from facestore.records import Array, Library

NORMALISED = (
    0.25  # a vector whose length is this near to 1, in logarithms, has been scaled, and its length says nothing
)


class Usual(NamedTuple):
    """The vector length and size of an ordinary face. Many models give a poor face a shorter vector."""

    length: float = 1.0
    crop_px: float = 112.0  # what face models take in, so more is no better

    @classmethod
    def of(cls, library: Library) -> Usual:
        known = library.length[np.abs(np.log(library.length)) >= NORMALISED], library.crop_px[library.crop_px > 0]
        length, size = (np.quantile(values, 0.75) if len(values) else cls()[at] for at, values in enumerate(known))
        return cls(float(length), min(float(size), cls().crop_px))

    def flaws(self, library: Library) -> Array:
        """(n, 2) float32: by how much each vector is shorter, and each face smaller, in logarithms. 0 for unknown."""
        faint = np.log(self.length / library.length)
        telling = (np.abs(np.log(library.length)) >= NORMALISED) & (faint > -0.7) & (faint < 1.6)
        small = np.nan_to_num(np.log2(self.crop_px / library.crop_px)).clip(0, 2.5)
        return np.column_stack([np.where(telling, faint, 0), small]).astype(np.float32)


class Learnt(NamedTuple):
    strangers: Strangers
    background: Background
    census: Census
    usual: Usual

    def stored(self) -> dict[str, Any]:
        """As JSON holds it, with arrays in base 64."""
        return {
            name: [b64encode(value.tobytes()).decode() if np.ndim(value) else float(value) for value in part]
            for name, part in self._asdict().items()
        }

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Learnt | None:
        """None if an earlier engine wrote it, or it is damaged."""
        try:
            centre, distance, spread, axes, variance = stored["background"]
            codes = _array(axes, np.int8).reshape(AXES, -1)
            return cls(
                Strangers(_array(stored["strangers"][0], "<f4"), *stored["strangers"][1:]),
                Background(_array(centre, "<f4"), distance, spread, codes, _array(variance, "<f4")),
                Census(int(stored["census"][0]), *stored["census"][1:]),
                Usual(*stored["usual"]),
            )
        except (LookupError, TypeError, ValueError):
            return None


def _array(text: str, dtype: Any) -> Array:
    return np.frombuffer(b64decode(text), dtype).copy()
