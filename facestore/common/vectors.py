"""Scaling vectors."""

from typing import Any

import numpy as np


def unit_rows(rows: Any) -> Any:
    """Each of the (n, d) rows at length 1, as float64. A zero row stays zero."""
    rows = np.asarray(rows, np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.where(lengths == 0, 1, lengths)[:, None]
