#!/usr/bin/env python3
"""Score a default regroup on labelled faces, beside the peers' rules at their best cosines.

    benchmark_accuracy.py DATA [--sets NAME...] [--plot docs/reliability.svg]

DATA holds NAME.npz files with `embeddings`, `image`, `truth` and perhaps `crop_px`. Exits 1 if a target is missed.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from catalog_runs import Honesty, confirm_one_each, honesty, imported, regrouped
from face_sets import SETS, FaceSet, Scores, load, score
from peers import RULES, neighbour_graph

from facestore.records import Array

NEIGHBOURS = 256


class Naming(NamedTuple):
    """Of the unconfirmed faces of confirmed people: the share rightly suggested, and the share of suggestions right."""

    found: float
    precision: float


class Measured(NamedTuple):
    ours: Scores
    peers: dict[str, Scores]  # each at the cosine with its best BCubed F
    fewest_corrections: int  # of any peer at any cosine
    honesty: Honesty
    shuffled: Scores
    confirmed: Scores
    naming: Naming
    nearest_neighbour: Naming

    @property
    def best_peer(self) -> Scores:
        return max(self.peers.values())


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


def naming(truth: Array, confirmed: Array, name: Array) -> Naming:
    judged = truth >= 0
    judged[confirmed] = False
    right = np.count_nonzero(judged & (name == truth))
    wanted = np.count_nonzero(judged & np.isin(truth, truth[confirmed]))
    return Naming(right / max(wanted, 1), right / max(np.count_nonzero(judged & (name >= 0)), 1))


def tuned_nearest_neighbour(faces: FaceSet, confirmed: Array) -> Naming:
    """Each face takes the name of its nearest confirmed face, above the cosine with the best F score."""
    cosines = faces.vectors @ faces.vectors[confirmed].T
    name, best = faces.truth[confirmed][cosines.argmax(1)], cosines.max(1)
    tried = [
        naming(faces.truth, confirmed, np.where(best >= least, name, -1)) for least in np.percentile(best, range(99))
    ]
    return max(tried, key=lambda one: one.found * one.precision / max(one.found + one.precision, 1e-9))


def measure(faces: FaceSet) -> Measured:
    with imported(faces) as catalog:
        plain = regrouped(catalog)
        confirmed = confirm_one_each(catalog, faces.truth)
        named = regrouped(catalog)
    mixed = faces.take(np.random.default_rng(0).permutation(len(faces.truth)))
    with imported(mixed) as catalog:
        shuffled = score(mixed.truth, regrouped(catalog).labels)
    peers = tuned_peers(faces)
    return Measured(
        score(faces.truth, plain.labels),
        {name: max(tried) for name, tried in peers.items()},
        min(scores.corrections for tried in peers.values() for scores in tried),
        honesty(faces.truth, plain),
        shuffled,
        score(faces.truth, named.labels),
        naming(faces.truth, confirmed, named.name),
        tuned_nearest_neighbour(faces, confirmed),
    )


def targets(name: str, it: Measured) -> dict[str, bool]:
    met = {
        "BCubed F within 0.005 of the best peer": it.ours.bcubed >= it.best_peer.bcubed - 0.005,
        "calibration error at most 0.05": it.honesty.error <= 0.05,
        "half of the wrong faces in the least confident tenth": it.honesty.caught >= 0.5,
        "confirming raises no corrections": it.confirmed.corrections <= it.ours.corrections,
        "shuffling moves BCubed F by under 0.002": abs(it.shuffled.bcubed - it.ours.bcubed) < 0.002,
    }
    if name.startswith("fiw"):
        met["20% fewer corrections than any peer"] = it.ours.corrections <= 0.8 * it.fewest_corrections
        met["30% fewer wrong faces than the best peer"] = it.ours.wrong <= 0.7 * it.best_peer.wrong
    if name.startswith("lfw"):
        met["at most 1.25 times the best peer's absorbed faces"] = it.ours.absorbed <= 1.25 * it.best_peer.absorbed
    return {f"{name}: {target}": bool(value) for target, value in met.items()}


def columns(it: Measured) -> list[dict[str, str]]:
    """One row of each of the tables."""
    return [
        {"facestore": f"{it.ours.bcubed:.3f}"} | {name: f"{peer.bcubed:.3f}" for name, peer in it.peers.items()},
        {
            "corrections": f"{it.ours.corrections:,}",
            "fewest of any peer": f"{it.fewest_corrections:,}",
            "wrong faces": f"{it.ours.wrong:,}",
            "best peer's": f"{it.best_peer.wrong:,}",
            "absorbed (best peer)": f"{it.ours.absorbed:,} ({it.best_peer.absorbed:,})",
        },
        {
            "calibration error": f"{it.honesty.error:.3f}",
            "wrong faces in the least confident tenth": f"{it.honesty.caught:.0%}",
            "change in F when shuffled": f"{abs(it.shuffled.bcubed - it.ours.bcubed):.4f}",
        },
        {
            "corrections after confirming": f"{it.confirmed.corrections:,}",
            "found": f"{it.naming.found:.1%}",
            "precision": f"{it.naming.precision:.1%}",
            "nearest neighbour: found": f"{it.nearest_neighbour.found:.1%}",
            "its precision": f"{it.nearest_neighbour.precision:.1%}",
        },
    ]


def print_tables(measured: dict[str, Measured]) -> None:
    for table in zip(*map(columns, measured.values()), strict=True):
        print("\n| set |", " | ".join(table[0]), "|\n| --- |" + " ---: |" * len(table[0]))
        for name, row in zip(measured, table, strict=True):
            print("|", name, "|", " | ".join(row.values()), "|")


def plot_reliability(measured: dict[str, Measured], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.6, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":", linewidth=1)
    for number, (name, it) in enumerate(measured.items()):
        faces, confidence, right = it.honesty.curve.T
        shown = faces >= 20
        axes.plot(confidence[shown], right[shown], ("o-", "s--")[number % 2], color=f"C{number // 2}", label=name, ms=4)
    axes.set(xlabel="stored confidence (bins of at least 20 faces)", ylabel="share right", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(loc="lower right", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "facestore"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of labelled face sets")
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="NAME")
    parser.add_argument("--plot", type=Path, help="where to write the reliability plot")
    options = parser.parse_args()
    measured = {name: measure(load(options.data, name)) for name in options.sets}
    print_tables(measured)
    if options.plot:
        plot_reliability(measured, options.plot)
    met = {target: value for name, it in measured.items() for target, value in targets(name, it).items()}
    met["BCubed F above the best peer on average"] = (
        sum(it.ours.bcubed - it.best_peer.bcubed for it in measured.values()) > 0
    )
    missed = [target for target, value in met.items() if not value]
    print(f"\n{len(met) - len(missed)} of {len(met)} targets met", *missed, sep="\nmissed: ")
    raise SystemExit(bool(missed))


if __name__ == "__main__":
    main()
