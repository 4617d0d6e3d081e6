"""What a regroup reads from the catalog, and how its outcome is stored."""
