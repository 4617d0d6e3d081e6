"""What a catalog holds, as plain values to compare."""

import numpy as np

USER_TABLES = (
    *("embedding_model", "images", "faces", "vectors", "people", "confirmations", "rejections", "ignored_faces"),
    *("marks", "unconfirmed_faces", "former_names", "forgotten_faces", "history", "history_rows"),
    *("marked_faces", "merges", "merged_faces", "affirmations", "ignored_cluster_faces", "settings"),
    *("scanned_folders", "turned_images", "xmp_names"),
)
QUERY = """
    SELECT path, key, name, taken, crop_px, sharp_px, width, height,
           box_left, box_top, box_width, box_height, embedding
    FROM faces
    JOIN images ON images.id = image_id
    LEFT JOIN vectors ON vectors.face_id = faces.id
    LEFT JOIN confirmations ON confirmations.face_id = faces.id
    LEFT JOIN people ON people.id = person_id
    ORDER BY faces.id
"""


def stored(catalog):
    faces = [dict(row) for row in catalog.sql(QUERY)]
    for face in faces:
        box = [face.pop(f"box_{side}") for side in ("left", "top", "width", "height")]
        face["box"] = None if None in box else box
        face["embedding"] = face["embedding"] and np.frombuffer(face["embedding"], "<f4").tolist()
    return faces


def column(catalog, name):
    return [face[name] for face in stored(catalog)]


def contents(catalog, tables=USER_TABLES):
    return {table: [tuple(row) for row in catalog.sql(f"SELECT * FROM {table}")] for table in tables}


def user_rows(catalog):
    """In no order, since undo may put a row back in another place."""
    return {table: set(rows) for table, rows in contents(catalog).items()}
