#!/usr/bin/env python3
"""How many answers the review page needs to name a library, beside naming tuned Chinese Whispers' clusters.

    benchmark_questions.py DATA [--sets NAME...] [--processes N]

The goal is 95% of the faces of the people who have five or more, rightly named. Precision is over all labelled faces
that have a name. A script answers from the labels: a cluster is its commonest person, and it types the right name
where "Is this A?" is wrong. When the questions run out it names the faces that match no other, one by one, as the page
suggests. It regroups each time that the number of answers has doubled, so far less often than the page does.

Chinese Whispers runs at the cosine that needs the fewest answers, which takes the labels. Its clusters are named
largest first, down to the single faces. Where a goal is never met, the table gives the most that was reached.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from catalog_runs import imported
from face_sets import FaceSet, load, majority, own_labels
from peers import chinese_whispers, neighbour_graph

import facestore
from facestore.records import Array

REGULAR = 5  # faces
SHARE, PRECISION = 0.95, 0.99
LOOKS = 50  # the catalog is scored, and the queue read again, after each fiftieth more answers
FIRST_REGROUP = 50  # answers
NEIGHBOURS = 128
NOT_SCORED = ("spoilt", "photos")


class Point(NamedTuple):
    answers: int
    share: float  # of the regulars' faces that are rightly named
    precision: float


def regulars(truth: Array) -> Array:
    return np.bincount(own_labels(truth))[own_labels(truth)] >= REGULAR


class Labels:
    """Answers questions in a catalog from a set's labels. A person is named for their number."""

    def __init__(self, catalog: facestore.Catalog, truth: Array) -> None:
        self.catalog, self.truth, self.regular = catalog, truth, regulars(truth)
        self.asked: set[str] = set()

    def score(self, answers: int) -> Point:
        query = """SELECT json_group_array(face_id - 1), json_group_array(CAST(name AS INTEGER))
                   FROM face_identities WHERE status IN ('confirmed', 'suggested')"""
        rows, name = (np.array(json.loads(column), int) for column in self.catalog.sql(query)[0])
        right, labelled = name == self.truth[rows], self.truth[rows] >= 0
        share = np.count_nonzero(right & self.regular[rows]) / np.count_nonzero(self.regular)
        return Point(answers, share, np.count_nonzero(right) / max(np.count_nonzero(labelled), 1))

    def person_of(self, cluster_id: int) -> int:
        query = "SELECT face_id - 1 FROM suggestions WHERE cluster_id = ? AND status = 'grouped'"
        people = self.truth[[row for (row,) in self.catalog.sql(query, [cluster_id])]]
        return next((int(person) for person, _ in Counter(people[people >= 0]).most_common(1)), -1)

    def answer(self, question: Any) -> None:
        self.asked.add(question.key)
        if question.face_id:
            self.name_face(question.face_id)
            return
        catalog, one, other = self.catalog, question.cluster_id, question.other_cluster_id
        person = self.person_of(one)
        if question.kind == "names":  # the labels give nobody two
            catalog.mark_different(one, other)
        elif other and not question.person_id:
            same = person >= 0 and person == self.person_of(other)
            (catalog.mark_same if same else catalog.mark_different)(one, other)
        elif person >= 0:
            catalog.name_cluster(one, str(person))
        elif other:
            catalog.mark_different(one, other)
        else:
            catalog.ignore_cluster(one)

    def name_face(self, face_id: int) -> None:
        person = self.truth[face_id - 1]
        self.catalog.confirm(face_id, str(person)) if person >= 0 else self.catalog.ignore(face_id)

    def answer_some(self, most: int) -> int:
        """Answer the first questions, short of one that an answer among them may have settled. Gives how many."""
        touched: set[tuple[str, int]] = set()
        answers = 0
        for question in self.catalog.review.questions(list(self.asked), 3 * most):
            about = {("face", question.face_id) if question.face_id else ("cluster", question.cluster_id)}
            if question.other_cluster_id and not question.person_id:
                about.add(("cluster", question.other_cluster_id))
            if answers < most and touched.isdisjoint(about):
                with suppress(facestore.ConflictError):  # a refused answer counts too
                    self.answer(question)
                touched |= about
                answers += 1
        if answers:
            return answers
        alone = self.catalog.faces(status="alone", order="uncertain", limit=most)
        for face in alone:
            self.name_face(face.face_id)
        return len(alone)


def with_questions(faces: FaceSet) -> Iterator[Point]:
    """The scores as the answers go on, until both goals are met or, past the share, the questions run out."""
    with imported(faces) as catalog:
        catalog.regroup(threads=1)
        labels, answers, next_regroup = Labels(catalog, faces.truth), 0, FIRST_REGROUP
        while True:
            with catalog.transaction():
                given = labels.answer_some(answers // LOOKS + 1)
            answers += given
            if answers >= next_regroup:
                catalog.regroup(quick=True, threads=1)
                next_regroup *= 2
            yield (point := labels.score(answers))
            finished = point.precision >= PRECISION or not catalog.review.questions(list(labels.asked), 1)
            if not given or (point.share >= SHARE and finished):
                return


def largest_first(truth: Array, clusters: Array) -> list[Point]:
    clusters, name = own_labels(clusters), majority(truth, clusters)
    sizes = np.bincount(clusters)
    order = np.lexsort((np.random.default_rng(0).random(len(sizes)), -sizes))
    right = (name == truth) & (truth >= 0)
    found, correct, named = (
        np.bincount(clusters, weights)[order].cumsum() for weights in (right & regulars(truth), right, truth >= 0)
    )
    shares, precisions = found / np.count_nonzero(regulars(truth)), correct / named.clip(1)
    return list(map(Point, range(1, len(order) + 1), shares.tolist(), precisions.tolist()))


def with_chinese_whispers(faces: FaceSet) -> list[list[Point]]:
    """The scores at each of a sweep of cosines, which are in the strangers' standard deviations."""
    graph = neighbour_graph(faces.vectors, NEIGHBOURS)
    sample = faces.vectors[:: len(faces.vectors) // 500 + 1]
    strangers = np.arctanh((sample @ sample.T)[np.triu_indices(len(sample), 1)].clip(-0.999, 0.999))
    cosines = np.tanh(np.median(strangers) + np.arange(2.5, 7.6, 0.25) * strangers.std())
    return [largest_first(faces.truth, chinese_whispers(*graph, cosine)) for cosine in cosines]


def cells(runs: list[list[Point]]) -> list[str]:
    """The fewest answers that reach the share, with the precision then, and the fewest that reach both goals."""
    points = [point for run in runs for point in run]
    enough = [point for point in points if point.share >= SHARE]
    if not enough:
        return [f"never ({max(point.share for point in points):.1%} named)", "never"]
    precise = [point for point in enough if point.precision >= PRECISION]
    best = f"never ({max(point.precision for point in enough):.1%})"
    return [f"{min(enough).answers:,} ({min(enough).precision:.1%})", f"{min(precise).answers:,}" if precise else best]


def row(folder: Path, name: str) -> str:
    faces = load(folder, name)
    people = len(np.unique(faces.truth[regulars(faces.truth)]))
    if not people:
        return f"| {name} | 0 | | | | |"
    ours, theirs = cells([list(with_questions(faces))]), cells(with_chinese_whispers(faces))
    return "| " + " | ".join([name, f"{people:,}", ours[0], theirs[0], ours[1], theirs[1]]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of labelled face sets")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="[default: all in DATA]")
    parser.add_argument("--processes", type=int, metavar="N", help="[default: one for each core]")
    options = parser.parse_args()
    names = options.sets or sorted(path.stem for path in options.data.glob("*.npz"))
    print("| set | people | answers to 95% (precision) | Chinese Whispers | and at 99% precision | Chinese Whispers |")
    print("| --- |" + " ---: |" * 5)
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        for line in pool.imap(partial(row, options.data), [name for name in names if not name.startswith(NOT_SCORED)]):
            print(line, flush=True)


if __name__ == "__main__":
    main()
