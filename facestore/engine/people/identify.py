"""Who some new faces are: each is weighed against the stored clusters around it, as a quick regroup would weigh it."""

from __future__ import annotations

import numpy as np

from facestore.common.probability import sigmoid
from facestore.engine.people.confidence import shares
from facestore.engine.people.learnt import Learnt
from facestore.engine.people.unsupervised import FirstStep, Method, place_among
from facestore.engine.people.weighing import weigh
from facestore.records import Array, Library, Surroundings


def identify(library: Library, around: Surroundings, learnt: Learnt, method: Method) -> tuple[Array, Array]:
    """For each face, its place in `around` or -1 for nobody, and the probability that it is that one.

    Of two faces in one photograph, the more alike gets a person or a cluster, and the other tries its next choice.
    """
    count, places = len(library.vectors), np.arange(len(around.ids))
    assembly = place_among(library, around, learnt, method, FirstStep.skipped(count))
    assembly.groups.hide(assembly.groups.label[:count])  # the faces are no rivals to each other
    assembly.closed[count + places] &= around.person < 0
    place = np.full(len(assembly.groups.count) + 1, -1)
    place[assembly.groups.label[count + places]] = places
    weighed = weigh(assembly, np.arange(count))
    option, margin, probability = place[weighed.group], weighed.margin, sigmoid(weighed.odds)
    person = np.append(around.person, -1)[option]
    probability = shares(probability, person, np.arange(count), library)

    chosen, confidence, taken = np.full(count, -1), np.zeros(count, np.float32), set()
    row, column = np.nonzero((margin > 0) & (probability > 0))
    preference = (-probability).argsort(1, kind="stable").argsort(1)
    ranked = np.lexsort((-weighed.likeness[row, column], preference[row, column]))
    for face, choice in zip(row[ranked], column[ranked], strict=True):
        seat = library.image[face], person[face, choice] if person[face, choice] >= 0 else -1 - option[face, choice]
        if chosen[face] < 0 and seat not in taken:
            chosen[face], confidence[face] = option[face, choice], probability[face, choice]
            taken.add(seat)
    return chosen, confidence
