"""How kernels are compiled.

A kernel releases the GIL and runs on the caller's thread pool: numba's own `parallel=True` does not survive a fork or
two callers at once. It calls jitted helpers of its own file only, since the cache notices no edit to another file.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from llvmlite import binding


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile on first use, and keep the machine code on disk where there is a place for it."""
    if function is None:
        return partial(kernel, **options)
    try:
        return numba.njit(nogil=True, error_model="numpy", cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(nogil=True, error_model="numpy", **options)(function)


def cpu_features() -> frozenset[str]:
    """The instruction set extensions that numba compiles for, by their LLVM names."""
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return frozenset(feature[1:] for feature in features.split(",") if feature.startswith("+"))
