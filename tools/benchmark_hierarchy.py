"""Compare facestore.hierarchy with pyannote.core's in one run, and exit non-zero if a target is missed.

Usage: python tools/benchmark_hierarchy.py [--cpu-time]
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from pyannote.core.utils import hierarchy as pyannote

from facestore import hierarchy

DIMENSION = 128


def noise(count: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(count, DIMENSION))


def people(count: int) -> np.ndarray:
    """Clusters of about 20 points."""
    random = np.random.default_rng(1)
    return random.normal(size=(count // 20, DIMENSION))[random.integers(count // 20, size=count)] + noise(count)


def timed(clock: Callable[[], float], function: Callable[..., Any], arguments: dict[str, Any]) -> tuple[float, Any]:
    start = clock()
    result = function(**arguments)
    return clock() - start, result


def compare(clock: Callable[[], float], label: str, name: str, target: int, **arguments: Any) -> bool:
    """Print one row. Ours is the median of five runs, which leaves out the first call's loading of the kernels."""
    theirs, expected = timed(clock, getattr(pyannote, name), arguments)
    runs = [timed(clock, getattr(hierarchy, name), arguments) for _ in range(5)]
    ours, same = float(np.median([seconds for seconds, _ in runs])), np.allclose(runs[0][1], expected)
    print(
        f"| `{name}`, {label} | {theirs:.2f} s | {ours:.3f} s | {theirs / ours:.0f} | {target} | {same} |", flush=True
    )
    return same and theirs / ours >= target


def pool_at_scale(count: int) -> tuple[float, float]:
    """Seconds, and this whole process's peak memory in GB."""
    seconds, _ = timed(time.perf_counter, hierarchy.pool, {"X": people(count)})
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cpu-time", action="store_true", help="compare CPU time, for a machine that is busy")
    clock = time.process_time if parser.parse_args().cpu_time else time.perf_counter
    with multiprocessing.get_context("spawn").Pool(1) as process:  # first, since a child inherits its parent's peak
        seconds, peak = process.apply(pool_at_scale, [20_000])
    print(f"`pool` on 20,000 x {DIMENSION}: {seconds:.1f} s, peak memory {peak:.2f} GB (target: under 1 GB)\n")
    print("| case | pyannote | facestore | times faster | target | same result |\n" + "| --- " * 6 + "|")
    pairs = np.random.default_rng(2).permutation(2000).reshape(-1, 2).tolist()
    links = {"cannot_link": pairs[:900], "must_link": pairs[900:]}
    few = people(1000)
    met = [
        peak < 1,
        compare(clock, "2,000 points of noise", "pool", 50, X=noise(2000)),
        compare(clock, "2,000 clustered points", "pool", 50, X=people(2000)),
        compare(clock, "cosine, 1,000 constraints", "pool", 50, X=people(2000), metric="cosine", **links),
        compare(clock, "centroid pooling", "pool", 50, X=people(2000), pooling_func="centroid"),
        compare(clock, "1,000 clustered points", "fcluster_auto", 20, X=few, Z=hierarchy.pool(few)),
        compare(clock, "cosine", "fcluster_auto", 20, X=few, Z=hierarchy.pool(few, "cosine"), metric="cosine"),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
