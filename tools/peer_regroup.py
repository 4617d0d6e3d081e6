#!/usr/bin/env python3
"""The fastest peer as a whole process: read a catalog, run faiss HNSW16 with Immich's rule, and store the labels.

peer_regroup.py CATALOG     # adds the table peer_labels
"""

import sqlite3
import sys
from contextlib import closing

import faiss
import numpy as np
from peers import immich

COSINES = {128: 0.5, 512: 0.35}  # about the best for the synthetic libraries of these dimensions
NEIGHBOURS = 10


def regroup(path: str) -> None:
    with closing(sqlite3.connect(path)) as db, db:
        (dimension,), ids = db.execute("SELECT dimension FROM embedding_model").fetchone(), []
        vectors = np.empty((db.execute("SELECT count(*) FROM faces").fetchone()[0], dimension), np.float32)
        rows = db.execute("SELECT face_id, embedding FROM vectors")
        while block := rows.fetchmany(1024):
            faces, blobs = zip(*block, strict=True)
            vectors[len(ids) : len(ids) + len(block)] = np.frombuffer(b"".join(blobs), "<f4").reshape(-1, dimension)
            ids += faces
        faiss.normalize_L2(vectors)
        index = faiss.index_factory(dimension, "HNSW16", faiss.METRIC_INNER_PRODUCT)
        index.add(vectors)
        cosines, faces = index.search(vectors, NEIGHBOURS + 1)
        labels = immich(faces[:, 1:].copy(), cosines[:, 1:].copy(), COSINES.get(dimension, 0.35))
        db.execute("CREATE TABLE peer_labels (face_id INTEGER PRIMARY KEY, label INTEGER)")
        db.executemany("INSERT INTO peer_labels VALUES (?, ?)", zip(ids, labels.tolist(), strict=True))


if __name__ == "__main__":
    regroup(sys.argv[1])
