"""Synthetic libraries for the benchmarks. They are for timing only: accuracy is judged on real faces.

The generator is `make_library.py`, which lies beside the folder of real face sets and is not part of this project.
FACESTORE_LIBRARIES may name another script with a `library(kind, faces, seed, dimension)` function.
"""

import os
import runpy
from pathlib import Path
from typing import Any

GENERATOR = Path(os.environ.get("FACESTORE_LIBRARIES", Path(__file__).parents[2] / "shared" / "make_library.py"))


def synthetic(kind: str, faces: int, dimension: int = 512, seed: int = 1) -> dict[str, Any]:
    """The arrays `embeddings`, `image`, `crop_px` and `truth` of a "crowd" or a "family" library."""
    if not GENERATOR.exists():
        raise SystemExit(f"{GENERATOR} is missing: set FACESTORE_LIBRARIES to a library generator")
    return runpy.run_path(str(GENERATOR))["library"](kind, faces, seed, dimension)
