import os

import numpy as np
import pytest
from photographs import recogniser_file

import facestore
from facestore.common.boxes import overlap

pytest.importorskip("cv2", reason="the photos extra is not installed")


def test_a_scan_groups_the_labelled_people_and_keeps_strangers_out(tmp_path, real_data):
    with facestore.open(tmp_path / "library.db", create=True) as catalog:
        assert not catalog.scan(real_data / "photos", recogniser_file(), real_data).problems
        found = catalog.sql("""SELECT path, coalesce(cluster_id, -face_id), box_left, box_top, box_width, box_height
                               FROM face_identities JOIN faces ON faces.id = face_id""")
    with np.load(real_data / "photos.npz") as data:
        rows = zip(data["image"], data["box"], data["truth"], strict=True)
        labelled = {os.path.basename(image): (box, person) for image, box, person in rows if person >= 0}
    truth = np.full(len(found), -1)
    for row, (path, _, *box) in enumerate(found):
        labelled_box, person = labelled[os.path.basename(path)]
        if overlap(box, labelled_box) > 0.5:
            truth[row] = person
    clusters = np.array([row[1] for row in found])
    people, theirs = truth[truth >= 0], clusters[truth >= 0]
    same_person, same_cluster = people[:, None] == people, theirs[:, None] == theirs
    precision, recall = (np.mean((same_person & same_cluster).sum(1) / m.sum(1)) for m in (same_cluster, same_person))
    bcubed, absorbed = 2 * precision * recall / (precision + recall), np.isin(clusters[truth < 0], theirs).sum()
    print(f"{len(people)} labelled faces of {len(found)}; BCubed F {bcubed:.3f}; {absorbed} background faces absorbed")
    assert len(people) == len(labelled)
    assert bcubed >= 0.97
    assert absorbed == 0
