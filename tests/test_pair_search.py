"""The int8 screen loses no pair, by any instruction."""

import os
import platform
import subprocess
import sys

import numba
import numpy as np
import pytest
from llvmlite import ir
from oracle import probabilities, unit

from facestore.engine import tile
from facestore.engine.exact import tiles
from facestore.engine.exact.pair_search import scan
from facestore.engine.exact.pairs import Faces
from facestore.engine.workers import Workers


def awkward(kind):
    """Vectors, and a calibration under which some of their pairs are likely."""
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(701, 200))
    return {
        "even": (noise, (20, -3)),
        "low rank": (noise[:, :20] @ rng.normal(size=(20, 200)), (10, -4)),
        "off centre": (noise + 3, (150, -137)),
        "spiky": (noise**9, (10, -3)),
        "one outlier": (np.r_[noise[1:] * 0.01 + 1, -np.ones((1, 200))], (1e5, -99991)),
        "three dimensions": (noise[:, :3], (10, -9)),
        "identical": (np.ones((701, 30)), (16, -4)),
        "everything passes": (noise, (1, 9)),
        "nothing passes": (noise, (1, -30)),
    }[kind]


def scanned(faces, way, memory=1 << 30):
    with Workers() as workers:
        return scan(faces, np.arange(faces.total), faces.one // 2, memory, workers, way)


def assert_every_pair_is_found(kind, size_weight, way):
    vectors, (slope, intercept) = awkward(kind)
    crop_px = np.random.default_rng(2).uniform(20, 400, len(vectors))
    everyone = np.arange(len(vectors))
    faces = Faces.of(unit(vectors), everyone, (slope, intercept - 7 * size_weight, size_weight), crop_px, None)
    expected = np.triu(np.maximum(faces.grid(everyone, everyone) - faces.one // 2, 0), 1)
    _, edges = scanned(faces, way)
    found = np.zeros_like(expected)
    np.add.at(found, (edges.first, edges.second), edges.excess)
    assert expected.any() == (kind != "nothing passes")
    assert np.array_equal(found, expected)


KINDS = ["even", "low rank", "off centre", "spiky", "one outlier", "three dimensions", "identical"]


@pytest.mark.parametrize("way", tiles.usable_instructions())
@pytest.mark.parametrize("size_weight", [0, 0.7, -0.7])
@pytest.mark.parametrize("kind", [*KINDS, "everything passes", "nothing passes"])
def test_the_scan_finds_exactly_the_pairs_above_the_floor(kind, size_weight, way):
    assert_every_pair_is_found(kind, size_weight, tiles.usable_instructions()[way])


def test_the_vnni_tile_is_right_with_its_instruction_spelt_out(monkeypatch):
    """This runs on any CPU: vpdpbusd adds to each 32-bit lane its four unsigned bytes times its four signed ones."""

    def spelt_out(builder, total, unsigned, signed):
        wide = ir.VectorType(ir.IntType(32), 64)
        products = builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide))
        for byte in range(4):
            picked = ir.Constant(total.type, list(range(byte, 64, 4)))
            total = builder.add(total, builder.shuffle_vector(products, products, picked))
        return total

    monkeypatch.setattr(tile, "_multiply_add", spelt_out)
    monkeypatch.setattr(tiles, "_passing", numba.njit(nogil=True)(tiles._passing.py_func))
    for kind in KINDS:
        assert_every_pair_is_found(kind, 0.7, tiles.INSTRUCTIONS["vnni"])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs LLVM's x86 back end")
def test_the_vnni_tile_compiles_to_its_instruction():
    script = """
import numba
from facestore.engine.exact import tiles
kernel = numba.njit(tiles._passing.py_func)
kernel.compile("u4[:,:,::1], i4[::1], i8[::1], i1[:,:,:,::1], i4[::1], UniTuple(i8, 2), i4[:,::1]")
print(*tiles.usable_instructions(), kernel.inspect_asm(kernel.signatures[0]).count("vpdpbusd") >= 24)
"""
    cpu = {"NUMBA_CPU_NAME": "cascadelake", "NUMBA_CPU_FEATURES": "+avx2,+avx512f,+avx512bw,+avx512vnni"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | cpu, text=True)
        == "vnni avx2 blas True\n"
    )


def test_a_pair_has_one_probability_wherever_it_is_computed():
    vectors, calibration = awkward("even")
    faces = Faces.of(unit(vectors), range(701), calibration, None, None)
    rows, columns = np.arange(50), np.arange(3, 104)
    grid = faces.grid(rows, columns)
    assert np.array_equal(grid, faces.grid(columns, rows).T)
    assert np.array_equal(grid.ravel(), faces.listed(np.repeat(rows, len(columns)), np.tile(columns, len(rows))))
    assert grid / faces.one == pytest.approx(probabilities(vectors, (*calibration, 0))[:50, 3:104], abs=1e-6)


def test_edges_beyond_the_budget_end_up_inside_blocks():
    vectors, calibration = awkward("low rank")
    faces = Faces.of(unit(vectors), range(701), calibration, None, None)
    (_, everything), (block, kept) = scanned(faces, None), scanned(faces, None, memory=200_000)
    assert len(kept.first) < 200_000 / 48 < len(everything.first)
    assert sorted(zip(*kept, strict=True)) == sorted(zip(*everything.between(block), strict=True))
