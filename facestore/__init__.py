"""A photo library's images, faces and people in one SQLite file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facestore.api import Catalog, open
from facestore.catalog.results import Decision
from facestore.errors import (
    BusyError,
    CatalogError,
    ConflictError,
    FacestoreError,
    InputError,
    MissingExtraError,
    NotFoundError,
)
from facestore.jobs.regroup import Split
from facestore.records import Calibration, FaceBatch

if TYPE_CHECKING:
    from facestore.engine.exact.cluster import Grouping, cluster

__version__ = "0.1.0"
__all__ = [
    "BusyError",
    "Calibration",
    "Catalog",
    "CatalogError",
    "ConflictError",
    "Decision",
    "FaceBatch",
    "FacestoreError",
    "Grouping",
    "InputError",
    "MissingExtraError",
    "NotFoundError",
    "Split",
    "cluster",
    "open",
]


def __getattr__(name: str) -> Any:
    """The engine is slow to import, so it waits until it is asked for."""
    if name in ("cluster", "Grouping"):
        return getattr(import_module("facestore.engine.exact.cluster"), name)
    if name == "hierarchy":
        return import_module("facestore.hierarchy")
    raise AttributeError(f"module 'facestore' has no attribute {name!r}")
