"""Face regions in XMP, embedded or in sidecars."""
