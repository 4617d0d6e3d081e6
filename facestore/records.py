"""The plain data that passes between files, the catalog and the engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array: TypeAlias = NDArray[Any]
else:
    Array = Any  # numpy is slow to import, and queries do without it

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a phase's name, the work done and the work in all (0 when that is unknown)."""

Status: TypeAlias = Literal["confirmed", "suggested", "grouped", "alone", "ignored"]
Order: TypeAlias = Literal["best", "uncertain", "id"]
STATUSES: tuple[Status, ...] = get_args(Status)
COMPILING = "Compiling the engine (first run only)"
ENOUGH_VOTES = 3
"""The confirmations in one cluster that outweigh a slip, and so those that naming it makes. `rules.sql` has it too."""


def silent(phase: str, done: int, total: int) -> None:
    """The progress callback that shows nothing."""


@dataclass
class FaceBatch:
    """Faces on their way into or out of a catalog. Every column has one entry per face."""

    images: Sequence[str | int] | Array  # paths, or the app's integer keys
    embeddings: Array | None = None  # (n, d) of any float type and length; None when no face has a vector
    has_vector: Array | None = None  # (n,) bool; None when every row of `embeddings` is a vector
    keys: Sequence[str | int | None] | Array | None = None  # the app's own face ids
    boxes: Array | None = None  # (n, 4) left, top, width, height as fractions as displayed; NaN rows for none
    crop_px: Array | None = None  # (n,) NaN for unknown
    names: Sequence[str | None] | None = None  # confirmed names; None or empty for none
    person_keys: Sequence[str | int | None] | None = None  # tells apart people who share a name
    taken: Sequence[str | None] | None = None  # ISO 8601
    image_sizes: Array | None = None  # (n, 2) width and height in pixels as displayed; NaN for unknown
    model: str | None = None
    place: Callable[[int], str] = "row {}".format  # names a row of this batch in an error: "faces.csv line 12"
    sharp_px: Array | None = None  # (n,) the size at which each face still has real detail; NaN for unknown


class Calibration(NamedTuple):
    """Two faces are one person with probability sigmoid(slope * cosine + intercept + size term).

    The size term is `size_weight * log2(smaller crop_px)`. The intercept includes the log prior odds.
    """

    slope: float
    intercept: float
    size_weight: float = 0.0

    def log_odds(self, cosine: Any, log_size: Any) -> Any:
        """The log odds of pairs with these cosines, where `log_size` is log2 of the smaller `crop_px`."""
        return self.slope * cosine + self.intercept + self.size_weight * log_size

    def probability(self, cosine: Any, log_size: Any) -> Any:
        """The same as probabilities."""
        from facestore.common.probability import sigmoid

        return sigmoid(self.log_odds(cosine, log_size))

    def cosine_at(self, probability: float, log_size: float) -> float:
        """The cosine at which two faces of that size reach a probability."""
        from facestore.common.probability import logit

        return (logit(probability) - self.log_odds(0.0, log_size)) / self.slope


@dataclass(frozen=True)
class Fit:
    """What a library taught about its embedding model."""

    calibration: Calibration
    trustworthy: bool
    note: str  # one plain sentence for the user: what the fit rests on, or what would settle it
    faces: int  # how many faces the library had
    evidence: dict[str, int] = field(default_factory=dict)  # counts of pairs, by kind
    parameters: dict[str, Any] = field(default_factory=dict)  # whatever else the engine learnt, fit for JSON
    pinned: bool = False


class Mark(NamedTuple):
    """A decision about two clusters, with the members that they had then. Neither side is empty."""

    # "same": the two sides are one person. "different": no cluster or person holds faces of both sides.
    # "detached": like "different", but it is the faces of `one` that must leave.
    verdict: str
    one: Array  # (m,) int64 face rows
    other: Array  # (k,) int64 face rows


class Library(NamedTuple):
    """What the engine knows of a catalog: the faces with a sound vector, by rising id, but for those ignored singly."""

    vectors: Array  # (n, d) float32, unit length
    length: Array  # (n,) float32; the vectors' lengths as they are stored
    image: Array  # (n,) int64; equal within one photograph
    crop_px: Array  # (n,) float32; the smaller of crop_px and sharp_px; NaN for unknown
    confirmed: Array  # (n,) int64 person id, or -1
    affirmed: Array  # (n,) bool: the user repeated the confirmation after it was doubted
    ignored: Array  # (n,) bool: ignored as one of a cluster
    rejected: Array  # (m, 2) int64 face row and person id: "not this person", as said or as a mark implies
    absent: Array  # (m, 2) int64 image and person id: confirmed there on a face that is not in these arrays
    marks: list[Mark]  # in the order made
    taken: Array  # (n,) float64 Julian day of the photograph; NaN for undated
    born: dict[int, float]  # person id to the Julian day at which the birth date starts
    model: str | None = None


class Summaries(NamedTuple):
    """Clusters as the engine needs them without their faces."""

    mean: Array  # (m, d) float32 of the unit vectors
    shots: Array  # (m,) int64 faces, with copies counted once
    cohesion: Array  # (m,) the mean cosine between two of those
    flaws: Array  # (m, 2) float32 means: by how much a vector is shorter than usual, and a face smaller


class Surroundings(NamedTuple):
    """The stored clusters and lone faces near a part of a library, which is regrouped among them."""

    ids: Array  # (m,) int64 cluster id, or minus the id of a face alone
    mean: Array  # these three as in `Summaries`
    shots: Array
    flaws: Array
    person: Array  # (m,) int64 id, or -1
    votes: Array  # (m,) int64 confirmations
    ignored: Array  # (m,) bool
    beside: Array  # (k, 2) int64: an image of the part, and the place here of a cluster that has a face in it

    @classmethod
    def nothing(cls, dimension: int) -> Surroundings:
        import numpy as np

        ids, pairs = np.empty(0, np.int64), np.empty((0, 2), np.int64)
        return cls(ids, np.empty((0, dimension), np.float32), ids, pairs, ids, ids, ids > 0, pairs)


class Outcome(NamedTuple):
    """What the engine makes of a `Library`."""

    labels: Array  # (n,) int64 cluster number from 0, largest first; -1 for a face alone
    person: Array  # (clusters,) int64 person id, or -1 for an unnamed cluster
    confidence: Array  # (n,) float32
    runners_up: Array  # (m, 2) int64 face row and the id of another person it may be
    runner_up_probability: Array  # (m,) float32
    lookalikes: Array  # (m, 2) int64 numbers of two clusters that may be one person
    lookalike_probability: Array  # (m,) float32
    ignored: Array  # (clusters,) bool: someone whose cluster the user ignored
    doubts: Array  # (m, 3) int64 confirmed face's row, likelier person id or -1, likelier cluster or -1
    doubt_probability: Array  # (m,) float32 that the confirmation is right
    summaries: Summaries  # of the clusters
    kept: Array  # (clusters,) int64 id of the stored cluster that it is, with more faces than these, or -1

    @classmethod
    def nothing(cls, dimension: int) -> Outcome:
        import numpy as np

        ids, values, pairs = np.empty(0, np.int64), np.empty(0, np.float32), np.empty((0, 2), np.int64)
        summaries = Summaries(np.empty((0, dimension), np.float32), ids, values, pairs)
        doubts = np.empty((0, 3), np.int64)
        return cls(ids, ids, values, pairs, values, pairs, values, ids > 0, doubts, values, summaries, ids)


@dataclass(frozen=True)
class Written:
    """What storing an outcome changed, or would change. The first six describe the result itself."""

    clusters: int = 0
    confirmed: int = 0  # faces that the engine saw, by status
    suggested: int = 0
    grouped: int = 0
    alone: int = 0
    ignored: int = 0
    new_clusters: int = 0
    removed_clusters: int = 0
    moved_faces: int = 0  # into, out of or between clusters
    new_suggestions: int = 0  # faces now suggested for a person that they were not suggested for before
    withdrawn_suggestions: int = 0
    rows: int = 0  # of `suggestions`: added, updated or deleted
    overtaken: bool = False  # the catalog changed while the engine ran; those changes wait for the next regroup
    superseded: bool = False  # nothing was stored, because another regroup or another model came first
    changes: tuple[Any, ...] = field(default=(), repr=False, compare=False)  # a dry run's rows of `identity_changes`

    @property
    def seen(self) -> int:
        return self.confirmed + self.suggested + self.grouped + self.alone + self.ignored
