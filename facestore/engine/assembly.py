"""The second step: people from the exact engine's groups."""

from facestore.engine.workers import Workers
from facestore.records import Array, Fit, Library


def assemble(
    library: Library, fit: Fit, labels: Array, min_probability: float, workers: Workers, active: Array | None = None
) -> Array:
    """The (n,) int64 groups, numbered from 0; a face alone has its own number."""
    return labels
