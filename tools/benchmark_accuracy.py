#!/usr/bin/env python3
"""Score a default regroup on labelled faces, beside the peers' rules at their best cosines.

    benchmark_accuracy.py DATA                  # groups and confidence
    benchmark_accuracy.py DATA --peers          # the same, tuning the peers afresh, which takes long
    benchmark_accuracy.py DATA --table naming   # or shortcuts

DATA holds SOURCE_MODEL.npz files with `embeddings`, `image`, `truth` and perhaps `crop_px`.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from catalog_runs import honesty, imported, regrouped
from face_sets import FaceSet, Scores, load, score, sets_in
from peers import RULES, neighbour_graph

from facestore.engine.people import pipeline
from facestore.engine.people.unsupervised import Effort, Method
from facestore.engine.workers import Workers
from facestore.records import Array

NEIGHBOURS = 256
QUICK_STEPS = 100


class Peer(NamedTuple):
    """The best of any peer's rule at any cosine. The two may come from different rules."""

    bcubed: float
    corrections: int


PEERS = {
    "bolly_edgeface512": Peer(0.980, 48),
    "bolly_mbf128": Peer(0.972, 66),
    "bolly_sface128": Peer(0.979, 55),
    "cfp_edgeface512": Peer(0.971, 88),
    "cfp_mbf128": Peer(0.862, 353),
    "cfp_sface128": Peer(0.959, 124),
    "fiw_dlib128": Peer(0.780, 2937),
    "fiw_edgeface512": Peer(0.866, 1532),
    "fiw_mbf128": Peer(0.846, 1847),
    "fiw_sface128": Peer(0.843, 1888),
    "glint_mbf128": Peer(0.968, 30),
    "glint_sface128": Peer(0.977, 19),
    "lag_edgeface512": Peer(0.710, 531),
    "lag_mbf128": Peer(0.707, 548),
    "lag_sface128": Peer(0.688, 590),
    "lfw_dlib128": Peer(0.940, 1111),
    "lfw_edgeface512": Peer(0.991, 168),
    "lfw_mbf128": Peer(0.983, 313),
    "lfw_sface128": Peer(0.988, 225),
    "pins_dlib128": Peer(0.975, 114),
    "pins_edgeface512": Peer(0.995, 29),
    "pins_mbf128": Peer(0.993, 33),
    "pins_sface128": Peer(0.996, 20),
}


def tuned_peers(faces: FaceSet) -> dict[str, list[Scores]]:
    """Each rule's scores over a coarse sweep of cosines and a fine one around its best, which takes the labels."""
    graph = neighbour_graph(faces.vectors, NEIGHBOURS)
    sample = faces.vectors[:: len(faces.vectors) // 500 + 1]
    strangers = np.arctanh((sample @ sample.T)[np.triu_indices(len(sample), 1)].clip(-0.999, 0.999))
    tried = {}
    for name, rule in RULES.items():
        scores: dict[float, Scores] = {}
        levels = np.arange(2.5, 7.6, 0.5)
        for step in (0.25, 0.12, 0.06, 0):
            for z in levels:
                scores[z] = score(faces.truth, rule(*graph, np.tanh(np.median(strangers) + z * strangers.std())))
            levels = max(scores, key=scores.__getitem__) + np.array([-step, step])
        tried[name] = list(scores.values())
    return tried


def groups_table(name: str, faces: FaceSet, afresh: bool) -> dict[str, float]:
    peer = PEERS.get(name)
    if afresh or peer is None:
        tried = [scores for rule in tuned_peers(faces).values() for scores in rule]
        peer = Peer(max(tried).bcubed, min(scores.corrections for scores in tried))
    with imported(faces) as catalog:
        result = regrouped(catalog)
    ours, honest = score(faces.truth, result.labels), honesty(faces.truth, result)
    return {
        "BCubed F": ours.bcubed,
        "peer's F": peer.bcubed,
        "corrections": ours.corrections,
        "peer's corrections": peer.corrections,
        "calibration error": honest.error,
        "worst bin": honest.worst_bin,
        "wrong faces in the least confident tenth": honest.caught,
    }


def naming_score(truth: Array, told: Array, name: Array) -> float:
    """The F of the names suggested for faces that were `told` none (-1)."""
    judged = (truth >= 0) & (told < 0)
    wanted = judged & np.isin(truth, told)
    return 2 * np.sum(judged & (name == truth)) / max(np.sum(wanted) + np.sum(judged & (name >= 0)), 1)


def told_names(truth: Array, share: float, slips: float, seed: int = 0) -> Array:
    """A name or -1 for each face: a share of the faces of 70% of the people, some of them named as another."""
    rng = np.random.default_rng(seed)
    known = rng.random(truth.max() + 1) < 0.7
    told = np.where((truth >= 0) & known[truth] & (rng.random(len(truth)) < share), truth, -1)
    slipped = (told >= 0) & (rng.random(len(truth)) < slips)
    told[slipped] = rng.choice(told[told >= 0], slipped.sum())
    return told


def nearest_neighbour_score(faces: FaceSet, told: Array) -> float:
    """Each face takes the name of its nearest confirmed face, above the cosine that scores best."""
    cosines = faces.vectors @ faces.vectors[told >= 0].T
    name, best = told[told >= 0][cosines.argmax(1)], cosines.max(1)
    levels = np.percentile(best[told < 0], np.arange(0, 100, 0.5))
    return max(naming_score(faces.truth, told, np.where(best >= least, name, -1)) for least in levels)


def naming_table(name: str, faces: FaceSet, afresh: bool) -> dict[str, float]:
    row = {}
    for share, slips in ((0.2, 0), (0.2, 0.02), (0.5, 0), (0.5, 0.02)):
        told, title = told_names(faces.truth, share, slips), f"{share:.0%} named, {slips:.0%} wrongly"
        with imported(faces, names=told) as catalog:
            row[title] = naming_score(faces.truth, told, regrouped(catalog).name)
        row[f"{title}: nearest neighbour"] = nearest_neighbour_score(faces, told)
    return row


def shortcuts_table(name: str, faces: FaceSet, afresh: bool) -> dict[str, float]:
    """BCubed F when searching exhaustively, as in a library ten times the size, and after many quick regroups."""
    row = {}
    for title, effort in (("exhaustive", Effort()), ("approximate", Effort(0, *np.array(Effort()[1:]) / 10))):
        with Workers() as workers:
            row[title] = score(
                faces.truth, pipeline.full(faces.library(), Method(workers, effort=effort))[0].labels
            ).bcubed
    late = np.random.default_rng(0).permutation(faces.image.max() + 1)[faces.image] / (faces.image.max() + 1)
    step = np.maximum(np.ceil((late - 0.87) / 0.13 * QUICK_STEPS), 0)  # so little growth that every step stays quick
    with imported(faces.take(step == 0)) as catalog:
        catalog.regroup()
        for new in (faces.take(step == number) for number in range(1, QUICK_STEPS + 1)):
            catalog.add_faces(new.vectors * new.length[:, None], new.image, crop_px=new.crop_px)
            catalog.regroup(quick=True)
        labels = regrouped(catalog, quick=True).labels
    return row | {"quick steps": score(faces.truth[np.argsort(step, kind="stable")], labels).bcubed}


TABLES = {"groups": groups_table, "naming": naming_table, "shortcuts": shortcuts_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of labelled face sets")
    parser.add_argument("--sets", nargs="+", metavar="NAME")
    parser.add_argument("--table", choices=TABLES, default="groups")
    parser.add_argument("--peers", action="store_true", help="tune the peers afresh")
    options, rows = parser.parse_args(), []
    for name in options.sets or sets_in(options.data):
        rows.append(TABLES[options.table](name, load(options.data, name), options.peers))
        if len(rows) == 1:
            print("| set |", " | ".join(rows[0]), "|\n| --- |" + " ---: |" * len(rows[0]))
        cells = (f"{value:,}" if isinstance(value, int) else f"{value:.3f}" for value in rows[-1].values())
        print("|", name, "|", " | ".join(cells), "|", flush=True)
    if options.table == "groups":
        ratio = np.exp(np.mean([np.log(row["corrections"] / row["peer's corrections"]) for row in rows]))
        lead = np.mean([row["BCubed F"] - row["peer's F"] for row in rows])
        print(f"\nCorrections over the peer's, geometric mean: {ratio:.3f}. Mean F over the peer's: {lead:+.4f}.")


if __name__ == "__main__":
    main()
