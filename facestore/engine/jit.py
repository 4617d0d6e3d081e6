"""How kernels are compiled.

A kernel releases the GIL and runs on the caller's thread pool: numba's own `parallel=True` does not survive a fork or
two callers at once. It calls jitted helpers of its own file only, since the cache notices no edit to another file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from llvmlite import binding
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):
    """Loads machine code without first readying the compiler, which takes a third of a small library's regroup."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the machine code on disk where there is a place for it."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # raised when neither the install nor the home folder is writable
        compiled._cache = _Cache(function)
    return compiled


def cpu_features() -> frozenset[str]:
    """The instruction set extensions that numba compiles for, by their LLVM names."""
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return frozenset(feature[1:] for feature in features.split(",") if feature.startswith("+"))
