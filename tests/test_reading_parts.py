"""A part of a library reads the same whether its decisions are looked up one by one or read all together."""

import numpy as np
import pytest
from sharing import make_catalog

from facestore.catalog.suggestions.library import marks_on, read_library


@pytest.mark.parametrize("count", [1, 2, 5, 20, 39])
def test_a_part_holds_the_decisions_about_its_own_faces_and_photographs(tmp_path, count):
    with make_catalog(tmp_path / "library.db", people=4, each=10) as catalog:
        catalog.confirm([1, 2, 3, 12], "Ada")
        catalog.reject([4, 21, 22, 35], "Ada")
        catalog.sql(
            """UPDATE faces SET image_id = (SELECT image_id FROM faces WHERE id = 12) WHERE id = 36;
               INSERT INTO marks (verdict) VALUES ('same'), ('same');
               INSERT INTO marked_faces VALUES (1, 5, 1), (1, 6, 2), (2, 36, 1), (2, 37, 2)""",
            write=True,
        )
        part = np.sort(np.array([36, 4, 1, 22, 5, *np.setdiff1d(np.arange(1, 41), [36, 4, 1, 22, 5, 12])])[:count])
        with catalog._file.reading() as db:
            whole, (faces, library, _), marks = read_library(db)[1], read_library(db, part), marks_on(db, part)
    assert faces.tolist() == part.tolist()
    assert library.confirmed.tolist() == whole.confirmed[part - 1].tolist()
    assert set(faces[library.rejected[:, 0]]) == {4, 21, 22, 35} & set(part)
    assert marks.tolist() == ([1, 2] if 5 in part else [2])
    outside = [face - 1 for face in (1, 2, 3, 12) if face not in part and whole.image[face - 1] in library.image]
    assert sorted(library.absent.tolist()) == sorted([whole.image[row], 1] for row in outside)
    assert 11 in outside
