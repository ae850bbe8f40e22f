"""Compiling a measure's own methods. Their `self` becomes a named tuple of the formula's fields."""

import inspect
from collections import namedtuple
from functools import cache, lru_cache

import numba
import numpy as np
from numba.extending import overload_method
from numba.np.unsafe.ndarray import to_fixed_tuple

from risk_envs.measures.formula import CURVES, Formula
from risk_envs.measures.user_curve import UserCurve

from .jit import Kernel, allocating, distinct, inlined

_PREFIX = "risk_envs_"  # numba gives a method to all named tuples or to none, so ours go by names that no other has
_IMPLEMENTATION = "compile_as_"


class Translation:
    """One class of measure, with one set of user's curves, as kernels of (parameters, *arguments)."""

    def __init__(self, formula: Formula) -> None:
        self._owner, self._user_curves = formula.owner, formula.user_curves
        self._methods = [*(name for name in CURVES if hasattr(formula.owner, name)), *formula.user_curves]
        for name in self._methods:
            _declare_method(name)
        fields = [*formula.fields] or ["unused"]  # numba calls no method on an empty tuple
        kind = namedtuple(formula.owner.__name__, fields)  # type: ignore[misc]
        for name in self._methods:
            setattr(kind, _IMPLEMENTATION + name, self.method(name))  # where the cache's key finds it too
        self._unpack = _unpacker(kind, len(formula.fields), None if formula.table is None else formula.table.dtype)
        self._kernels: dict[str, Kernel] = {}

    def kernel(self, name: str) -> Kernel:
        """`risk`, or one of the `CURVES`."""
        if name not in self._kernels:
            compiler, unpack = allocating if name == "risk" else inlined, self._unpack
            method = compiler(self.method(name))
            self._kernels[name] = compiler(lambda parameters, *arguments: method(unpack(parameters), *arguments))
        return self._kernels[name]

    def method(self, name: str) -> Kernel:
        """The Python function that numba is to compile for it."""
        if name in self._user_curves:
            return _elementwise(self._user_curves[name])
        return self._compilable(getattr(self._owner, name))

    def _compilable(self, function: Kernel) -> Kernel:
        """A copy that calls the methods by their prefixed names, and its global helpers compiled."""
        names = function.__code__.co_names
        called = {name: each for name in names if inspect.isfunction(each := function.__globals__.get(name))}
        helpers = {name: allocating(self._compilable(helper)) for name, helper in called.items()}
        copy = distinct(function, function.__globals__ | helpers)
        copy.__code__ = copy.__code__.replace(
            co_names=tuple(_PREFIX * (name in self._methods) + name for name in names)
        )
        return copy


def translated(formula: Formula) -> Translation:
    """The formula's translation, which is one object for all values of its fields."""
    known = _translations(formula.owner, *formula.user_curves.values())
    if not known:
        known.append(Translation(formula))
    return known[0]


@lru_cache(maxsize=256)
def _translations(owner: type, *user_curves: UserCurve) -> list[Translation]:
    return []


def _unpacker(kind: type, count: int, row: np.dtype | None) -> Kernel:
    if row is not None:
        return inlined(lambda parameters: kind(parameters.view(row)))
    if count:
        return inlined(lambda parameters: kind(*to_fixed_tuple(parameters, count)))
    return inlined(lambda parameters: kind(0.0))


def _elementwise(curve: UserCurve) -> Kernel:
    compiled = numba.njit(curve.function, error_model="numpy") if inspect.isfunction(curve.function) else curve.function
    each: Kernel = compiled if curve.takes_arrays else numba.vectorize(["f8(f8)"])(lambda x: compiled(x))
    return distinct(lambda measure, x: each(x) * 1.0)


@cache
def _declare_method(name: str) -> None:
    options = {"error_model": "numpy", "_nrt": True, "forceinline": True}

    @overload_method(numba.types.BaseNamedTuple, _PREFIX + name, strict=False, jit_options=options)
    def implementation(measure: numba.types.BaseNamedTuple, x: numba.types.Type) -> Kernel:
        return getattr(measure.instance_class, _IMPLEMENTATION + name)
