"""Libraries to train on: cut from the labelled sets or cast as households, then given the mess of real ones."""

from __future__ import annotations

from functools import reduce
from pathlib import Path

import numpy as np
from face_sets import FaceSet

from simulation import casts, looks, mess
from simulation.stock import Model, Random, log_uniform, passers_by, with_others

WEIGHT_OF_SOURCE = {"fiw": 2.0, "pins": 1.5, "lfw": 1.5, "glint": 0.6}  # the others have 1


CHANGES = (
    (0.2, looks.steadier),
    (0.25, looks.as_relatives),
    (0.3, looks.as_siblings),
    (0.2, looks.aged),
    (0.25, looks.with_faces_between),
    (0.3, mess.with_strangers),
    (0.2, looks.with_two_looks),
    (0.15, looks.with_lookalike_visitors),
    (0.25, mess.with_spoilt),
    (0.1, mess.with_blurred),
    (0.08, mess.with_false_flaws),
    (0.2, mess.with_bursts),
    (0.06, mess.with_video),
    (0.35, mess.with_mirrors),
    (0.05, mess.with_copies),
    (0.15, looks.as_kindred),
    (0.04, mess.with_a_crowd),
    (0.4, looks.as_another_model),
)
WITHOUT_MESS = (looks.steadier, looks.as_kindred, mess.with_a_crowd, looks.as_another_model)


class Simulator:
    def __init__(self, folder: Path, models: list[str], without: str | None = None) -> None:
        self.models = [Model(folder, name, without) for name in models]
        self.albums = [dict(np.load(path)) for path in sorted((folder / "albums").glob("*.npz"))]

    def library(self, rng: Random) -> FaceSet:
        model, kind = self.models[rng.integers(len(self.models))], rng.random()
        if kind < 0.16:
            return casts.made_up(model, rng)
        if kind < 0.18:
            return casts.made_up_family(rng)
        if kind < 0.21:
            return casts.made_up_strangers(rng)
        if kind < 0.27:
            faces = casts.strangers(model, rng)
        elif kind < 0.31:
            faces = casts.archive(model, rng)
        elif kind < 0.5:
            faces = casts.household(model, self.albums, rng)
        else:
            weight = np.array([WEIGHT_OF_SOURCE.get(source, 1.0) for source in model.sets])
            parts = min(rng.choice([1, 1, 1, 2, 2, 3]), len(weight))
            sources = rng.choice(list(model.sets), parts, replace=False, p=weight / weight.sum())
            count = log_uniform(rng, 3, 300) if rng.random() < 0.25 else log_uniform(rng, 300, 14_000)
            sets = [model.sets[one] for one in sources]
            if rng.random() < 0.3:
                sets = [casts.curated(one, rng) for one in sets]
            cuts = [casts.cut(one, int(count / parts * rng.uniform(0.4, 1.6)), rng) for one in sets]
            faces = reduce(with_others, cuts)
        if rng.random() < 0.35:
            faces.crop_px[:] = np.nan
        tidy = rng.random() < 0.35 or kind < 0.31
        for chance, change in CHANGES:
            if rng.random() < chance and (not tidy or change in WITHOUT_MESS):
                faces = change(model, faces, rng)
        count = len(faces.truth)
        return faces._replace(
            image=np.arange(count) if rng.random() < 0.15 else faces.image,
            length=np.ones(count, np.float32) if rng.random() < 0.35 else faces.length,
        )

    def small_library(self, rng: Random) -> FaceSet:
        """A few dozen strangers; or a few people and nobody else; or a few hundred faces among as many poor ones."""
        model = self.models[rng.integers(len(self.models))]
        if rng.random() < 0.2:
            faces = mess.with_mirrors(model, casts.cut(model.all, int(log_uniform(rng, 100, 1000)), rng), rng)
            spoilt = model.spoilt is not None and rng.random() < 0.4
            return mess.with_spoilt(model, faces, rng) if spoilt else mess.with_blurred(model, faces, rng, 150)
        faces = passers_by(model, int(log_uniform(rng, 4, 120)), rng)
        if rng.random() < 0.35:
            people = rng.choice(np.flatnonzero(model.size >= 30), rng.integers(2, 4), replace=False)
            each = int(log_uniform(rng, 5, 200))
            faces = model.all.take(np.concatenate([rng.permutation(model.faces_of[one])[:each] for one in people]))
        if rng.random() < 0.4:
            faces = looks.as_another_model(model, faces, rng)
        return faces if rng.random() < 0.6 else FaceSet.of(faces.vectors, faces.truth, faces.image)
