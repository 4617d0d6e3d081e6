"""Draws a hierarchy of faces, from a handful to tens of thousands, with a proposed split in colour."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import leaves_list, maxdists

from facestore.cli.output import plain
from facestore.common.words import counted
from facestore.errors import InputError, MissingExtraError
from facestore.records import Array

try:
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
except ImportError as error:
    raise MissingExtraError("--plot", "plot") from error

FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's, for any colour vision
GREY = "#8a8a8a"
MOST_LABELS = 80


def check_path(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in {', '.join(FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"cannot create {path}: there is no folder {path.parent}")


def dendrogram(face_ids: Sequence[int], tree: Array, groups: Sequence[Sequence[int]], title: str) -> Figure:
    """Draw `tree`, the linkage matrix of `face_ids`. `groups` are lists of those ids, largest first."""
    if len(face_ids) < 2:
        raise InputError("a dendrogram needs at least two faces with vectors")
    colour_of = {face: colour for colour, group in zip(COLOURS, groups, strict=False) for face in group}
    colours = [colour_of.get(face, GREY) for face in face_ids]
    leaves = leaves_list(tree)
    figure = Figure(figsize=(11, 6), dpi=150, layout="constrained")
    axes = figure.subplots()
    draw_branches(axes, tree, leaves, colours)
    if len(leaves) <= MOST_LABELS:
        axes.set_xticks(range(len(leaves)), [str(face_ids[leaf]) for leaf in leaves], rotation=90, fontsize=8)
    axes.set_xlabel("face id" if len(leaves) <= MOST_LABELS else "faces, in the order of the tree")
    axes.set_ylabel("cosine distance between the branches' mean faces")
    axes.set_title(f"{plain(title)}: {counted(len(leaves), 'face')}", loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if groups:
        figure.legend(handles=legend(colours), loc="outside lower center", ncols=4, frameon=False)
    return figure


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(path)


def draw_branches(axes: Axes, tree: Array, leaves: Array, leaf_colours: list[str]) -> None:
    """Draw each branch as a stem and an arm, as thick as it is large, in the colour of the group that dominates it."""
    heights = maxdists(tree)  # a merge can be closer than one inside it; drawn level with that, no lines cross
    forbidden = np.isinf(heights)
    ceiling = 1.08 * (heights[~forbidden].max(initial=0) or 1)
    across, up = np.argsort(leaves).tolist(), [0] * len(leaves) + np.minimum(heights, ceiling).tolist()
    sizes, colours = [1] * len(leaves) + tree[:, 3].tolist(), list(leaf_colours)
    branches = {}
    for merged, (first, second) in enumerate(tree[:, :2].astype(int).tolist(), len(leaves)):
        across.append((across[first] * sizes[first] + across[second] * sizes[second]) / sizes[merged])
        larger, smaller = sorted((first, second), key=lambda branch: -sizes[branch])
        stray = 4 * sizes[smaller] <= sizes[larger]
        colours.append(colours[larger] if stray or colours[smaller] == colours[larger] else GREY)
        for branch in (first, second):
            branches[branch] = [
                (across[branch], up[branch]),
                (across[branch], up[merged]),
                (across[merged], up[merged]),
            ]
    order = sorted(branches, key=sizes.__getitem__)
    thinnest = float(np.clip(200 / len(leaves), 0.08, 1.2))
    widths = [thinnest + 2 * (sizes[branch] / len(leaves)) ** 0.5 for branch in order]
    lines = [branches[branch] for branch in order]
    axes.add_collection(LineCollection(lines, colors=[colours[branch] for branch in order], linewidths=widths))
    axes.set(xlim=(-0.5 - len(leaves) / 200, len(leaves) * 1.005 - 0.5), ylim=(0, ceiling * 1.06))
    if forbidden.any():
        axes.axhline(ceiling, color=GREY, linestyle=":", linewidth=0.8)
        axes.text(
            0, ceiling * 1.015, "never joined: in one photograph, or known to differ", fontsize=9, color="#555555"
        )


def legend(colours: list[str]) -> list[Patch]:
    names = {colour: f"group {number}" for number, colour in enumerate(COLOURS, 1)} | {GREY: "the rest"}
    return [
        Patch(color=colour, label=f"{name}: {counted(colours.count(colour), 'face')}")
        for colour, name in names.items()
        if colour in colours
    ]
