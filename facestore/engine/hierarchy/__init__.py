"""Hierarchical clustering of any vectors, by pooled linkage."""
