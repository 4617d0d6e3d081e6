"""Arrays in, arrays out. Only this package imports numba, and importing this file alone does not."""

VERSION = "3"
"""Raised whenever the same library would be grouped differently, so that the next regroup does not skip its work."""

DEFAULT_PROBABILITY = 0.8
