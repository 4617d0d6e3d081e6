"""A photo library's images, faces and people in one SQLite file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facestore.api import Catalog, open
from facestore.catalog.contents.folders import Folder
from facestore.catalog.results import (
    CheckReport,
    CompactReport,
    Conflict,
    Decision,
    Erasure,
    ImportReport,
    Problem,
    Removal,
)
from facestore.catalog.row_types import (
    ClusterRow,
    FaceRow,
    HistoryRow,
    IdentityRow,
    ImageRow,
    InfoRow,
    NeighbourRow,
    PersonRow,
    PhotoRow,
)
from facestore.catalog.rows import ImageId, Row, Rows
from facestore.errors import (
    BusyError,
    CatalogError,
    ConflictError,
    FacestoreError,
    InputError,
    MissingExtraError,
    NotFoundError,
)
from facestore.jobs.maintain import MaintainReport
from facestore.jobs.regroup import RegroupReport, Split, TuneRow
from facestore.jobs.sidecars import SidecarReport
from facestore.jobs.stock import ScanReport
from facestore.jobs.xmp import NamesReport
from facestore.records import Calibration, FaceBatch, Fit, Order, Status

if TYPE_CHECKING:
    from facestore.engine.exact.cluster import Grouping, cluster

__version__ = "0.2.0"
__all__ = [
    "BusyError",
    "Calibration",
    "Catalog",
    "CatalogError",
    "CheckReport",
    "ClusterRow",
    "CompactReport",
    "Conflict",
    "ConflictError",
    "Decision",
    "Erasure",
    "FaceBatch",
    "FaceRow",
    "FacestoreError",
    "Fit",
    "Folder",
    "Grouping",
    "HistoryRow",
    "IdentityRow",
    "ImageId",
    "ImageRow",
    "ImportReport",
    "InfoRow",
    "InputError",
    "MaintainReport",
    "MissingExtraError",
    "NamesReport",
    "NeighbourRow",
    "NotFoundError",
    "Order",
    "PersonRow",
    "PhotoRow",
    "Problem",
    "RegroupReport",
    "Removal",
    "Row",
    "Rows",
    "ScanReport",
    "SidecarReport",
    "Split",
    "Status",
    "TuneRow",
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
