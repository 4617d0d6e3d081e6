"""Joining groups to the nearby group that they most likely belong to.

The surest go first, so that the doubtful joins are judged when most is known.
"""

from __future__ import annotations

import numpy as np

from facestore.engine.people.assembly import CANDIDATES, Assembly
from facestore.engine.people.background import FEW
from facestore.engine.people.measurements import Pairs
from facestore.records import Array

SURE = 3.0  # log odds beyond what is needed. Such joins are made side by side, without waiting to see each other
SMALL_BESIDE = 3  # a host this many times larger than a guest is hardly changed by it
HOPELESS = -4.0  # a pair this far short is not weighed again until one of the two changes
ONE_LOOK = 0.9  # the cosine between two true looks, above which they are one


def join(assembly: Assembly, levels: tuple[float, ...]) -> None:
    """A round of joins for each level of margin. Siblings stay apart once the groups are whole enough to tell."""
    groups, asking, pairs, early = assembly.groups, assembly.holding(assembly.active), None, max(levels) > 0
    for level in levels:
        if pairs is None:
            pairs = assembly.nearby_pairs(np.flatnonzero(asking & (groups.count > 0)), clear=min(levels) > 0)
            margin = assembly.margin(pairs, assembly.odds(pairs))
            if not early:
                likely = np.flatnonzero((margin > 0) & (groups.count[pairs.guest] >= FEW))
                margin[likely[are_siblings(assembly, pairs.guest[likely], pairs.host[likely])]] = -np.inf
        successor = _successors(assembly, pairs, margin, level)
        if (successor != np.arange(len(successor))).any():
            asking, hopeful = np.zeros_like(asking), margin > HOPELESS
            asking[groups.relabel(successor[groups.label], successor)] = True
            asking |= np.append(asking, False)[groups.table.near[:, :CANDIDATES]].any(1) | ~groups.searched
            asking[pairs.guest[hopeful]] = asking[pairs.host[hopeful]] = True
            asking &= assembly.holding(assembly.active)
            pairs = None


def _successors(assembly: Assembly, pairs: Pairs, margin: Array, level: float) -> Array:
    """Where each group goes. A doubtful join waits if its host is leaving, or is about to change much."""
    count, fixed = assembly.groups.count, assembly.holding(assembly.fixed)
    best = np.flatnonzero((margin > level) & ~(fixed[pairs.guest] & fixed[pairs.host]))
    best = best[np.argsort(-margin[best], kind="stable")]
    guest, host = pairs.guest[best], pairs.host[best]
    guest, host = np.where(fixed[guest], host, guest), np.where(fixed[guest], guest, host)
    chosen = _firsts(guest, len(count))
    guest, host, sure = guest[chosen], host[chosen], margin[best[chosen]] > SURE
    staying = np.bincount(guest, minlength=len(count))[host] == 0
    made = sure | (staying & (_firsts(host, len(count)) | (count[host] >= SMALL_BESIDE * count[guest])))
    successor = np.arange(len(count))
    successor[guest[made]] = host[made]
    while (successor != successor[successor]).any():
        successor = successor[successor]
    return successor


def are_siblings(assembly: Assembly, one: Array, other: Array) -> Array:
    """Whether each two groups are lookalikes often photographed together, and not one person in a mirror."""
    keys, which = np.unique((one << 32) + other, return_inverse=True)
    pairs = assembly.between(*np.divmod(keys, 1 << 32))
    shared, faces = assembly.photographs.shared(pairs, assembly.groups.label), assembly.groups.count[pairs.guest]
    together = shared >= np.maximum(faces / 4, FEW)
    return (together & ~have_one_look(assembly, pairs))[which]


def have_one_look(assembly: Assembly, pairs: Pairs) -> Array:
    """Whether each two groups are as alike as two samples of one person's faces would be."""
    return pairs.cosine >= ONE_LOOK * assembly.clarity(pairs.guest) * assembly.clarity(pairs.host)


def _firsts(keys: Array, room: int) -> Array:
    """Whether each place is the first with its key."""
    first, places = np.empty(room, np.int64), np.arange(len(keys))
    first[keys[::-1]] = places[::-1]
    return first[keys] == places
