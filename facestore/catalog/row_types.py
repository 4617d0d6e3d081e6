"""The rows that the listings give, column by column, for editors and type checkers."""

from __future__ import annotations

from facestore.catalog.rows import BaseRow, ImageId
from facestore.records import Status


class PersonRow(BaseRow):
    """A person, with counts of their faces and clusters."""

    id: int
    name: str
    faces: int
    confirmed: int
    suggested: int
    clusters: int
    born: str | None
    hidden: int
    cover_face_id: int | None


class ClusterRow(BaseRow):
    """A cluster, with its person if it is named."""

    id: int
    person_id: int | None
    name: str | None
    size: int
    cover_face_id: int


class FaceRow(BaseRow):
    """A face: where it is, whose it is and how surely, and who else it may be."""

    face_id: int
    image_id: ImageId
    path: str
    cluster_id: int | None
    person_id: int | None
    name: str | None
    status: Status
    confidence: float
    taken: str | None
    key: str | None
    crop_px: float | None
    box_left: float | None
    box_top: float | None
    box_width: float | None
    box_height: float | None
    runner_up_id: int | None
    runner_up: str | None
    runner_up_probability: float | None


class IdentityRow(BaseRow):
    """Who a vector is: a person, an unnamed cluster, or nobody at confidence 0."""

    person_id: int | None
    name: str | None
    cluster_id: int | None
    confidence: float


class PhotoRow(BaseRow):
    """A photograph. `confidence` is that of the least certain of the people asked for."""

    image_id: ImageId
    path: str
    taken: str | None
    confidence: float


class ImageRow(BaseRow):
    """An image, with what a scan knows of its file."""

    id: ImageId
    path: str
    width: int | None
    height: int | None
    taken: str | None
    file_size: int | None
    modified_ns: int | None
    fingerprint: str | None
    sidecar_stamp: str | None


class NeighbourRow(BaseRow):
    """A similar face. `probability` is that the two are one person, once there is a calibration."""

    face_id: int
    cosine: float
    probability: float | None
    image_id: ImageId
    path: str
    cluster_id: int | None
    person_id: int | None
    name: str | None
    status: Status


class HistoryRow(BaseRow):
    """A decision that can be undone. `made` is in UTC."""

    id: int
    made: str
    action: str
    summary: str


class InfoRow(BaseRow):
    """The catalog at a glance."""

    path: str
    bytes: int
    model: str | None
    dimension: int | None
    images: int
    faces: int
    confirmed: int
    suggested: int
    grouped: int
    alone: int
    ignored: int
    people: int
    clusters: int
    rejections: int
    last_regroup: str | None
    needs_regroup: bool
    calibration: str | None
