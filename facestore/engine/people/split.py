"""Proposing how to take a person or a cluster apart.

The faces are grouped again with their names forgotten. A group is someone else if the scorer finds it unlike every
larger one. If there is no such group, the faces are tried for a distinct division, which parts lookalikes.
"""

from __future__ import annotations

import numpy as np

from facestore.common.probability import log_sizes
from facestore.engine.exact.blocks import members
from facestore.engine.exact.grouping import by_size, grow
from facestore.engine.exact.pairs import Faces
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.dividing import FEWEST_TO_DIVIDE, sides
from facestore.engine.people.learnt import Learnt
from facestore.engine.people.scorer import BELONGS
from facestore.engine.people.unsupervised import Method, group_part
from facestore.records import Array, Calibration, Library, Surroundings

UNLIKE = -5.0  # log odds. The user or the engine has put the faces together, so only a clear no counts
LEAST_SHARE = 1 / 30  # of the faces. Fewer are strays to reject, and no person to split off
LEAST_SIDE = 1 / 8  # a smaller side, which the scorer takes for the same person, is one of their looks
MOST_PEOPLE = 30


def split(
    library: Library, calibration: Calibration, learnt: Learnt, min_probability: float | None, method: Method
) -> tuple[list[Array], float] | None:
    """Two or more groups of rows, largest first, and a probability at which they part; None if the faces are one."""
    everyone = np.arange(len(library.vectors))
    if min_probability is not None:
        faces = Faces.of(library.vectors, library.image, calibration, library.crop_px, None)
        groups = members(grow(faces, min_probability, method.workers).cut(), everyone)
        return (groups, min_probability) if len(groups) > 1 else None
    assembly = group_part(library, Surroundings.nothing(library.vectors.shape[1]), learnt, method)
    people = sorted(_unlike_groups(assembly), key=len, reverse=True)
    people = _substantial(people, LEAST_SHARE, len(people[:2][-1]) // 4)  # beside a second person, a few are strays too
    if len(people) == 1:
        people = _substantial(sides(people[0], assembly.directions), LEAST_SIDE, FEWEST_TO_DIVIDE)
    if len(people) < 2:
        return None
    means = np.array([library.vectors[shots].mean(0) for shots in people])
    label = (library.vectors @ means.T).argmax(1)  # each stray face goes to those whom it is most like
    for number, shots in enumerate(people):
        label[shots] = number
    nearest = (means @ means.T)[np.triu_indices(len(means), 1)].max()
    probability = calibration.probability(nearest, np.median(log_sizes(library.crop_px)))
    return members(by_size(label[assembly.leader]), everyone), float(np.clip(probability, 0.05, 0.9999))


def _substantial(groups: list[Array], share: float, fewest: int) -> list[Array]:
    return [shots for shots in groups if len(shots) >= max(share * sum(map(len, groups)), fewest)]


def _unlike_groups(assembly: Assembly) -> list[Array]:
    """The shots of each person: the largest group with all that are not unlike it, and so on with the rest."""
    groups = assembly.groups
    people: list[Array] = []
    waiting = groups.alive[np.argsort(-groups.count[groups.alive], kind="stable")]
    while len(waiting):
        pairs = assembly.between(waiting[1:], np.full(len(waiting) - 1, waiting[0]))
        unlike = assembly.odds(pairs, photographs=False)[:, BELONGS] < UNLIKE
        unlike |= pairs.cosine < groups.background.spread  # as far as any stranger, where the scorer is seldom asked
        unlike = np.r_[False, unlike] & (len(people) + 1 < MOST_PEOPLE)
        people.append(assembly.shots(np.isin(groups.label, waiting[~unlike])))
        waiting = waiting[unlike]
    return people
