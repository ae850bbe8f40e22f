"""Compiling kernels, and caching them so that a stale one is never served."""

import hashlib
import sys
import types
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

import risk_envs

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """A function for other kernels to call. It cannot allocate, which spares it all reference counting."""
    return numba.njit(_distinct(function), _nrt=False, no_cpython_wrapper=True, **_OPTIONS)


def inlined(function: Callable[..., Any]) -> Any:
    """A kernel on a hot path, where passing a tuple of arrays would cost more than the work."""
    return numba.njit(_distinct(function), _nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def allocating(function: Callable[..., Any]) -> Any:
    """A kernel that may make or return arrays."""
    return numba.njit(_distinct(function), _nrt=True, no_cpython_wrapper=True, **_OPTIONS)


def _distinct(function: Any) -> Any:
    """Closures of one `def` share a name, which numba tells apart only by a counter that restarts in each process.

    Two of them, cached by different processes and loaded by a third, would be linked as one.
    """
    if not function.__closure__:
        return function
    copy = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__qualname__ = f"{function.__qualname__}_{uuid.uuid4().hex}"
    return copy


def entry_point(function: Callable[..., Any], name: str) -> Any:
    """A kernel that Python calls, with one signature, cached on disk under `name`."""
    return with_cache(numba.njit(function, _nrt=False, **_OPTIONS), function, name)


def with_cache(compiled: Any, function: Callable[..., Any], name: str) -> Any:
    """Cache `compiled` under a `name` that tells it from every other closure of the same code."""
    function.__qualname__ = name
    try:
        compiled._cache = _SourceKeyedCache(function)
    except RuntimeError:  # no folder can be written, so every process compiles
        _announce_compilation()
    return compiled


class _SourceKeyedCache(caching.FunctionCache):
    """numba's own cache watches only the file of the outermost function; this one watches all our sources."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, self._impl.filename_base, _source_digest())

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return str(signature), codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        loaded = super().load_overload(signature, context)
        if loaded is None:
            _announce_compilation()
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs only the cache
            super().save_overload(signature, compiled)


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for package in (Path(__file__).parents[1], Path(risk_envs.__file__).parent):
        for source in sorted(package.rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()


@cache
def _announce_compilation() -> None:
    print("Compiling the agents for this machine: a few seconds each, the first time only.", file=sys.stderr)
