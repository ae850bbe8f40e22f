"""From a measure to its function pointers: compiled where numba can, and calling back into Python where not."""

import ctypes
import inspect
import math
import threading
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.core.ccallback import CFunc

from risk_envs.measures import MeanVariance, Measure
from risk_envs.measures.formula import FormulaMeasure
from risk_envs.measures.rank_dependent import RankDependent
from risk_envs.measures.user_curve import UserCurve

from .jit import allocating, with_cache
from .measure import CURVE, MOMENTS, MONOTONE, OTHER, RANKED, ROUTINE, CompiledMeasure

_lock = threading.Lock()
_built_in: dict[str, Any] = {}


class MeasureLink:
    """Makes the compiled measures of one agent, and keeps alive what their addresses point to."""

    def __init__(self) -> None:
        self.calls_python = False
        self._kept: list[Any] = []
        self._errors: list[BaseException] = []

    def raise_errors(self) -> None:
        """Raise what a measure's Python code raised inside a kernel."""
        if self._errors:
            raise self._errors.pop()

    def compiled(self, measure: Measure, by_curves: bool = False) -> CompiledMeasure:
        """With `by_curves` the agent reads a rank-dependent measure through its curves, and not its routine."""
        # A user's subclass may override anything, so only its Python methods can be trusted.
        if isinstance(measure, FormulaMeasure) and type(measure).__module__.startswith("risk_envs."):
            compiled = self._native(measure, by_curves)
            if compiled:
                return compiled
        return CompiledMeasure(
            MONOTONE if measure.monotone else OTHER, _read_only(np.zeros(1)), self._callback(measure)
        )

    def _native(self, measure: FormulaMeasure, by_curves: bool) -> CompiledMeasure | None:
        parameters = _read_only(measure.parameters)
        if isinstance(measure, MeanVariance):
            return CompiledMeasure(MOMENTS, parameters)
        if isinstance(measure, RankDependent) and by_curves:
            curves = {name: getattr(measure, name) for name in ("distortion", "gain_distortion", "valuation")}
            functions = {name: _curve(curve) for name, curve in curves.items() if curve}
        else:
            functions = {"routine": _routine(measure)}
        if not all(functions.values()):
            return None
        self._kept += functions.values()
        fields = {name: function.address for name, function in functions.items()}
        if not isinstance(measure, RankDependent):
            return CompiledMeasure(MONOTONE, parameters, **fields)
        first, last = measure.curved
        return CompiledMeasure(RANKED, parameters, **fields, curved_from=first, curved_to=last, reach=measure.reach)

    def _callback(self, measure: Measure) -> int:
        errors, self.calls_python = self._errors, True

        def callback(atoms: int, weights: int, size: int, parameters: int, count: int) -> float:
            if not errors:
                try:
                    value = float(measure.risk(_copied(atoms, size), _copied(weights, size)))
                    if not math.isnan(value):
                        return value
                    raise ValueError(f"{measure!r} gave NaN")
                except BaseException as error:  # Ctrl-C too: nothing can be raised through compiled code
                    errors.append(error)
            return math.nan

        pointer, integer = ctypes.c_void_p, ctypes.c_int64
        self._kept.append(ctypes.CFUNCTYPE(ctypes.c_double, pointer, pointer, integer, pointer, integer)(callback))
        return ctypes.cast(self._kept[-1], pointer).value or 0


def _copied(address: int, size: int) -> Any:
    return np.frombuffer(ctypes.string_at(address, 8 * size))


def _read_only(array: Any) -> Any:
    view = array.view()
    view.flags.writeable = False
    return view


def _lift(function: Any) -> Any:
    if not isinstance(function, UserCurve):
        return allocating(function)
    given = function.function
    compiled = numba.njit(given, error_model="numpy") if inspect.isfunction(given) else given
    elementwise = compiled if function.takes_arrays else numba.vectorize(["f8(f8)"])(lambda x: compiled(x))
    return allocating(lambda x, parameters: elementwise(x) * 1.0)


def _routine(measure: FormulaMeasure) -> Any:
    def build() -> Callable[..., float]:
        risk = allocating(measure.routine(_lift))
        return lambda atoms, weights, size, parameters, count: risk(
            numba.carray(atoms, size), numba.carray(weights, size), numba.carray(parameters, count)
        )

    return _c_function(measure.user_curves or type(measure).__name__, build, ROUTINE)


def _curve(function: Any) -> Any:
    def build() -> Callable[..., float]:
        curve = _lift(function)
        return lambda x, parameters, count: curve(x, numba.carray(parameters, count))

    return _c_function(function if isinstance(function, UserCurve) else function.__qualname__, build, CURVE)


@lru_cache(maxsize=256)
def _slot(user_curves: Any) -> dict[str, Any]:
    return {}


def _c_function(key: Any, build: Callable[[], Callable[..., float]], signature: Any) -> Any:
    """Ours have a name as `key`, and are cached on disk. A user's are not, and are None if numba refuses."""

    def made(function: Callable[..., float]) -> Any:
        compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, {"error_model": "numpy"})
        (with_cache(compiled, function, key) if isinstance(key, str) else compiled).compile()
        return compiled

    with _lock:
        if isinstance(key, str):
            if key not in _built_in:
                _built_in[key] = made(build())
            return _built_in[key]
        slot = _slot(key)
        if not slot:
            try:
                with warnings.catch_warnings(action="ignore"):
                    slot["function"] = made(build())
            except Exception:  # numba refuses arbitrary Python in many ways, and each only means "run it as Python"
                slot["function"] = None
        return slot["function"]
