"""Checking, repairing, copying and shrinking a catalog."""
