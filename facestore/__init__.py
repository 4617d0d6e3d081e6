"""A photo library's images, faces and people in one SQLite file."""
