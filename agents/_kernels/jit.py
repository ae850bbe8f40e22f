"""The ways in which a function becomes a kernel."""

import inspect
import threading
import types
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numba

import risk_envs

from .._compiler.cache import with_cache
from .types import Kernel

_Result = TypeVar("_Result")
_compiling = threading.RLock()
_PACKAGES = {Path(__file__).parents[1], Path(risk_envs.__file__).parent}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True}


def kernel(function: Kernel) -> Kernel:
    """A function for other kernels to call. It cannot allocate, which spares it all reference counting."""
    return numba.njit(distinct(function), _nrt=False, no_cpython_wrapper=True, **_OPTIONS)


def inlined(function: Kernel) -> Kernel:
    """A kernel on a hot path, where passing a tuple of arrays would cost more than the work."""
    return numba.njit(distinct(function), **INLINED)


def spliced(function: Kernel) -> Kernel:
    """A kernel that is typed into its caller. LLVM works anew on all that a kernel calls, so each layer costs time."""
    return numba.njit(distinct(function), inline="always", **INLINED)


def shared(function: Kernel) -> Kernel:
    """A kernel that is cached by itself, since users' rules call it and those are compiled in every process."""
    return with_cache(kernel(function), function, function.__qualname__, announce=False)


def vectorised(function: Kernel) -> Kernel:
    """A kernel whose products and sums may be fused and regrouped, as vector registers need."""
    return numba.njit(function, fastmath={"contract", "reassoc"}, **INLINED)


def allocating(function: Kernel) -> Kernel:
    """A kernel that may make or return arrays."""
    return numba.njit(distinct(function), _nrt=True, no_cpython_wrapper=True, **_OPTIONS)


def distinct(function: Kernel, namespace: dict[str, object] | None = None) -> Kernel:
    """A copy with a name of its own, and with other globals if a `namespace` is given.

    Closures of one `def` share a name, which numba tells apart only by a counter that restarts in each process.
    Two of them, cached by different processes and loaded by a third, would be linked as one.
    """
    if not (function.__closure__ or namespace):
        return function
    copy = types.FunctionType(
        function.__code__, namespace or function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__qualname__}_{uuid.uuid4().hex}"
    return copy


def require_compiler() -> None:
    """Raise if numba is switched off. Kernels read records and call addresses, which plain Python cannot."""
    if numba.config.DISABLE_JIT:
        raise ValueError("the agents are compiled by numba, so they cannot run under NUMBA_DISABLE_JIT=1; unset it")


def in_turn(compile_it: Callable[[], _Result], ours: bool) -> _Result:
    """Compile one thing at a time: `ours` in a thread of its own, so that Ctrl-C ends the wait and spares numba.

    A user's code is compiled in place, since numba imports its module, which this thread may be in the midst of.
    """

    def alone() -> _Result:
        with _compiling:
            return compile_it()

    if not ours or threading.current_thread() is not threading.main_thread():
        return alone()
    pool = ThreadPoolExecutor(1)
    result = pool.submit(alone)
    pool.shutdown(wait=False)
    return result.result()


def is_built_in(code: Kernel) -> bool:
    """Whether this class or function is the project's own, as is every function that it closes over."""
    code = getattr(code, "py_func", code)
    try:
        built_in = not _PACKAGES.isdisjoint(Path(inspect.getfile(code)).parents)
    except (TypeError, OSError):  # typed at a prompt
        return False
    held = (cell.cell_contents for cell in getattr(code, "__closure__", None) or ())
    return built_in and all(is_built_in(each) for each in held if callable(each))


def entry_point(function: Kernel, name: str, brief: bool) -> Any:
    """A kernel that Python calls, with one signature. If it is built in, it is cached on disk under `name`.

    A `brief` one keeps Python's lock, which would cost more to hand over than its work takes.
    """
    compiler = numba.njit(_nrt=False, **_OPTIONS | {"nogil": not brief})
    return with_cache(compiler(function), function, name) if is_built_in(function) else compiler(distinct(function))
