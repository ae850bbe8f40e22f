"""Any risk measure as function pointers, so that one compiled agent serves them all."""

import ctypes
import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import cgutils
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from risk_envs.measures import MeanVariance, Measure
from risk_envs.measures.formula import Curve, FormulaMeasure
from risk_envs.measures.mean_variance import mean_variance
from risk_envs.measures.rank_dependent import RankDependent

from .jit import allocating, inlined, with_cache

RANKED, MOMENTS, MONOTONE, OTHER = range(4)
"""What a kernel may assume of a measure: rank-dependent, mean-variance, only monotone, or nothing."""

_F8, _INT, _POINTER = numba.float64, numba.int64, numba.types.CPointer(numba.float64)
_ROUTINE = _F8(_POINTER, _POINTER, _INT, _POINTER, _INT)
_CURVE = _F8(_F8, _POINTER, _INT)


class CompiledMeasure(NamedTuple):
    """`routine` and `distortion` are addresses, 0 where absent. The rest is as in `RankDependent`."""

    kind: int
    parameters: Any
    routine: int
    distortion: int
    curved_from: float
    curved_to: float
    reach: float


def _caller(signature: Any) -> Any:
    @intrinsic
    def call(typing_context: Any, address: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            pointer_type = context.get_function_pointer_type(numba.types.ExternalFunctionPointer(signature, id))
            unpacked = cgutils.unpack_tuple(builder, values[1])
            cast = [context.cast(builder, *each) for each in zip(unpacked, arguments, signature.args, strict=True)]
            return builder.call(builder.inttoptr(values[0], pointer_type), cast)

        return _F8(address, arguments), generate

    return call


_call_routine, _call_curve = _caller(_ROUTINE), _caller(_CURVE)
combine_moments = inlined(mean_variance)


@inlined
def risk_of(measure: CompiledMeasure, atoms: Any, weights: Any) -> float:
    """The risk of ascending atoms."""
    parameters = measure.parameters
    return _call_routine(
        measure.routine, (atoms.ctypes, weights.ctypes, atoms.size, parameters.ctypes, parameters.size)
    )


@inlined
def curve_at(measure: CompiledMeasure, address: int, x: float) -> float:
    """One of the measure's curves at `x`."""
    return _call_curve(address, (x, measure.parameters.ctypes, measure.parameters.size))


class MeasureLink:
    """Makes the compiled measures of one agent, and keeps alive what their addresses point to."""

    def __init__(self) -> None:
        self._callbacks: list[Any] = []
        self._errors: list[BaseException] = []

    @property
    def calls_python(self) -> bool:
        """Whether kernels call back into Python, which is slow."""
        return bool(self._callbacks)

    def raise_errors(self) -> None:
        """Raise what the measure's Python code raised inside a kernel."""
        if self._errors:
            raise self._errors.pop()

    def compiled(self, measure: Measure, by_curves: bool = False) -> CompiledMeasure:
        """With `by_curves` the agent reads a rank-dependent measure through its curves, and not its routine."""
        # A user's subclass may override anything, so only its Python methods can be trusted.
        if not (isinstance(measure, FormulaMeasure) and type(measure).__module__.startswith("risk_envs.")):
            kind = MONOTONE if measure.monotone else OTHER
            return CompiledMeasure(kind, _read_only(np.zeros(1)), self._python_routine(measure), 0, 0.0, 1.0, 1.0)
        parameters = _read_only(measure.parameters)
        if isinstance(measure, MeanVariance):
            return CompiledMeasure(MOMENTS, parameters, 0, 0, 0.0, 1.0, 1.0)
        if not isinstance(measure, RankDependent):
            return CompiledMeasure(MONOTONE, parameters, _routine(measure).address, 0, 0.0, 1.0, 1.0)
        routine = 0 if by_curves else _routine(measure).address
        distortion = _curve(measure.distortion).address if by_curves else 0
        return CompiledMeasure(RANKED, parameters, routine, distortion, *measure.curved, measure.reach)

    def _python_routine(self, measure: Measure) -> int:
        errors = self._errors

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
        self._callbacks.append(ctypes.CFUNCTYPE(ctypes.c_double, pointer, pointer, integer, pointer, integer)(callback))
        return ctypes.cast(self._callbacks[-1], pointer).value or 0


def _copied(address: int, size: int) -> Any:
    return np.frombuffer(ctypes.string_at(address, 8 * size))


def _read_only(array: Any) -> Any:
    view = array.view()
    view.flags.writeable = False
    return view


_lock = threading.Lock()
_routines: dict[str, Any] = {}


def _routine(measure: FormulaMeasure) -> Any:
    name = type(measure).__name__
    with _lock:
        if name not in _routines:
            risk = allocating(measure.routine(allocating))

            def routine(atoms: Any, weights: Any, size: int, parameters: Any, count: int) -> float:
                return risk(numba.carray(atoms, size), numba.carray(weights, size), numba.carray(parameters, count))

            _routines[name] = _c_function(routine, _ROUTINE, name)
    return _routines[name]


def _curve(function: Curve) -> Any:
    with _lock:  # two threads must not each make one, since only the cached one is kept alive
        return _cached_curve(function)


@cache
def _cached_curve(function: Curve) -> Any:
    compiled = inlined(function)

    def curve(x: float, parameters: Any, count: int) -> float:
        return compiled(x, numba.carray(parameters, count))

    return _c_function(curve, _CURVE, function.__qualname__)


def _c_function(function: Callable[..., float], signature: Any, name: str) -> Any:
    compiled = CFunc(function, (signature.args, signature.return_type), {}, {"error_model": "numpy"})
    with_cache(compiled, function, name).compile()
    return compiled
