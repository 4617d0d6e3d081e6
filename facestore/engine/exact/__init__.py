"""Constrained average link over all pairs of faces, exactly."""
