"""A regroup's computation: groups from the vectors alone, then the user's decisions, then confidence."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from facestore.engine.people import decisions
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.calibration import describe, one_person
from facestore.engine.people.confidence import believe, lookalikes
from facestore.engine.people.groups import summed
from facestore.engine.people.learnt import Learnt
from facestore.engine.people.mending import return_reflections
from facestore.engine.people.naming import give_names
from facestore.engine.people.unsupervised import Method, group_library, group_part
from facestore.records import Array, Calibration, Fit, Library, Outcome, Surroundings


def learn(library: Library, method: Method) -> tuple[Assembly | None, Fit]:
    """The library grouped without its decisions, unless it is empty, and what that taught."""
    assembly, fit = None, Fit(Calibration(16.0, -8.0), False, "There are too few faces to learn from.", 0)
    if len(library.vectors):
        assembly, learnt = group_library(library, method)
        if placed := one_person(library, assembly, learnt.strangers, method.pin):
            assembly, learnt = group_library(library, method, placed)
        fit = describe(library, assembly, learnt, placed is not None)
    return assembly, replace(fit, calibration=method.pin, pinned=True) if method.pin else fit


def full(library: Library, method: Method) -> tuple[Outcome, Fit]:
    assembly, fit = learn(library, method)
    if assembly is None:
        return Outcome.nothing(library.vectors.shape[1]), fit
    return _conclude(assembly, library, np.ones(len(library.vectors)), np.full(len(library.vectors), -1)), fit


def part(library: Library, around: Surroundings, learnt: Learnt, method: Method) -> Outcome:
    """Regroup some of a library's faces. The stored clusters around them may take them in, and change no further."""
    count, mates = len(library.vectors), np.full(len(around.beside), -1)
    if not count:
        return Outcome.nothing(library.vectors.shape[1])
    assembly = group_part(library, around, learnt, method)
    more = len(assembly.leader) - count
    extended = library._replace(
        image=np.pad(library.image, (0, more), constant_values=-1),
        confirmed=np.r_[library.confirmed, around.person, mates],
        affirmed=np.pad(library.affirmed, (0, more)),
        ignored=np.r_[library.ignored, around.ignored, mates > 0],
        taken=np.pad(library.taken, (0, more), constant_values=np.nan),
    )
    votes = np.r_[np.ones(count), around.votes, mates + 1]
    return _conclude(assembly, extended, votes, np.r_[np.full(count, -1), around.ids, mates])


def _conclude(assembly: Assembly, library: Library, votes: Array, stored: Array) -> Outcome:
    """Finish the groups, apply the decisions and weigh the result. `stored` is each item's cluster id, or -1."""
    groups, faces, count = assembly.groups, ~assembly.fixed, len(library.vectors)
    return_reflections(assembly)
    decisions.part_marked(assembly, library)
    doubts = give_names(assembly, library, votes)
    decisions.unite_marked(assembly, library)
    decisions.enforce(assembly, library)
    assembly.withdraw(_strays(assembly, library))

    groups.workers.progress("Weighing confidence", 0, 0)
    beliefs = believe(assembly, library, faces)
    assembly.set_aside(beliefs.outdone)
    size = np.diff(groups.starts)
    is_cluster = (size > 1) | assembly.holding(stored >= 0)
    ignored = assembly.holding(library.ignored)
    pairs, probability = lookalikes(assembly, library, is_cluster & ~ignored, assembly.holding(faces))
    clusters = np.flatnonzero(is_cluster)
    clusters = clusters[np.argsort(-size[clusters], kind="stable")]
    number = np.full(len(size) + 1, -1)
    number[clusters] = np.arange(len(clusters))
    person, label = decisions.people_of(assembly, library), np.append(groups.label, -1)

    likelier, home = label[doubts.likelier], label[doubts.home]
    asked = (number[likelier] >= 0) & (number[home] >= 0) & (person[likelier] < 0) & (likelier != home)
    pairs = np.sort(number[np.r_[np.column_stack([likelier, home])[asked], pairs]], axis=1)
    distinct = np.unique(pairs, axis=0, return_index=True)[1]  # a doubted face's cluster is a question too
    kept = np.full(len(size), -1)
    kept[groups.label[stored >= 0]] = stored[stored >= 0]
    labels = number[groups.label[:count]]
    return Outcome(
        labels=labels,
        person=person[clusters],
        confidence=beliefs.confidence[:count] * (labels >= 0),
        runners_up=beliefs.runners_up,
        runner_up_probability=beliefs.probability,
        lookalikes=pairs[distinct],
        lookalike_probability=np.r_[doubts.probability[asked], probability][distinct],
        ignored=ignored[clusters],
        doubts=np.column_stack([doubts.faces, person[likelier], number[likelier]]),
        doubt_probability=doubts.probability,
        summaries=summed(groups, clusters),
        kept=kept[clusters],
    )


def _strays(assembly: Assembly, library: Library) -> Array:
    """The ignored faces that do not make their group an ignored person: it is named, or they are on its fringe."""
    groups = assembly.groups
    faces = groups.items.order[(library.ignored & ~assembly.fixed)[groups.items.order]]
    group = groups.label[faces]
    votes, typical = (np.bincount(group, weight)[group] for weight in (None, assembly.typicality(faces) > 0))
    theirs = (2 * votes >= np.diff(groups.starts)[group]) | ((votes >= 2) & (typical > 0))
    theirs = np.where(
        assembly.holding(assembly.fixed)[group], assembly.holding(assembly.fixed & library.ignored)[group], theirs
    )
    return faces[~theirs | (decisions.people_of(assembly, library)[group] >= 0)]
