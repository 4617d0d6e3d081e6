"""Images, faces and vectors: adding, matching, moving and removing them."""
