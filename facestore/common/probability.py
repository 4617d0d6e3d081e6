"""Between probabilities and log odds, and the size that a pair's probability depends on."""

from typing import Any

import numpy as np

UNKNOWN_CROP_PX = 128.0


def sigmoid(log_odds: Any) -> Any:
    return np.exp(-np.logaddexp(0, -log_odds))


def logit(probability: float) -> float:
    return float(np.log(probability) - np.log1p(-probability))


def log_sizes(crop_px: Any, known: Any = None) -> Any:
    """log2 of each crop size. An unknown (NaN) one counts as the median of the others, or of the sizes `known`."""
    unknown = np.isnan(crop_px)
    known = crop_px[~unknown] if known is None else known
    typical = np.median(known) if len(known) else UNKNOWN_CROP_PX
    return np.log2(np.where(unknown, typical, crop_px)).astype(np.float32)
