"""Files to records and back. Nothing here knows the catalog."""
