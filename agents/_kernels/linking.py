"""From a measure to its function pointers: compiled where numba can, and calling back into Python where not."""

import ctypes
import math
import warnings
from collections.abc import Callable, Generator
from functools import lru_cache
from typing import Any, cast

import numba
import numpy as np
from numba.core.ccallback import CFunc

from risk_envs.checks import Floats, Integers
from risk_envs.measures import Measure
from risk_envs.measures.formula import Formula

from .._compiler.cache import with_cache
from .formulas import translated
from .jit import in_turn, is_built_in
from .measure import CURVE, MOMENTS, MONOTONE, OTHER, RANKED, RELAY, ROUTINE, CompiledMeasure, call_with_nothing
from .types import Kernel

_built_in: dict[str, dict[str, CFunc | None]] = {}


class MeasureLink:
    """Makes the compiled measures of one agent, and keeps alive what their addresses point to."""

    def __init__(self) -> None:
        self.calls_python = False
        self._kept: list[object] = []
        self.errors: list[BaseException] = []

    def raise_errors(self) -> None:
        """Raise what a measure's Python code raised inside a kernel."""
        if self.errors:
            raise self.errors.pop()

    def compiled(self, measure: Measure) -> CompiledMeasure:
        """The measure as kernels read it."""
        formula = measure.as_formula()
        return (formula and self._native(formula)) or self._in_python(measure)

    def _native(self, formula: Formula) -> CompiledMeasure | None:
        parameters = _read_only(formula.packed())
        if formula.gamma is not None:
            return CompiledMeasure(MOMENTS, parameters, gamma=formula.gamma)
        if formula.curves:
            functions = {name: _curve(formula, name) for name in formula.curves}
        else:
            functions = {"routine": _routine(formula)}
        addresses: dict[str, Any] = {role: function.address for role, function in functions.items() if function}
        if len(addresses) < len(functions):
            return None
        self._kept += functions.values()
        (first, last), kind = formula.curved, RANKED if formula.curves else MONOTONE
        return CompiledMeasure(kind, parameters, **addresses, curved_from=first, curved_to=last, reach=formula.reach)

    def _in_python(self, measure: Measure) -> CompiledMeasure:
        self.calls_python, request = True, np.zeros(4, np.int64)
        server = _serve(measure, request, self.errors)
        next(server)
        self._kept.append(answer := ctypes.CFUNCTYPE(ctypes.c_double)(server.__next__))
        request[-1] = ctypes.cast(answer, ctypes.c_void_p).value or 0
        relay = cast(CFunc, _c_function("relay", lambda: _relay, RELAY))
        kind = MONOTONE if measure.monotone else OTHER
        return CompiledMeasure(kind, _read_only(request.view(np.float64)), relay.address or 0)


def _relay(atoms: int, weights: int, size: int, request: Integers, count: int) -> float:
    """The request holds the three arguments, then the address of the Python function that answers."""
    request[0], request[1], request[2] = atoms, weights, size
    return call_with_nothing(request[3], ())


def _serve(measure: Measure, request: Integers, errors: list[BaseException]) -> Generator[float, None, None]:
    """Answers each request with the risk of its atoms.

    Nothing can be raised through compiled code. A function would meet a waiting Ctrl-C before its `try`, and lose it;
    a generator wakes inside its own.
    """
    while True:
        try:
            yield math.nan
            while not errors:
                atoms, weights, size, _ = request.tolist()
                risk = float(measure.risk(_copied(atoms, size), _copied(weights, size)))
                if math.isnan(risk):
                    raise ValueError(f"{measure!r} gave NaN")
                yield risk
        except GeneratorExit:
            return
        except BaseException as error:
            errors.append(error)


def _copied(address: int, size: int) -> Floats:
    return np.frombuffer(ctypes.string_at(address, 8 * size))


def _read_only(array: Floats) -> Floats:
    view = array.view()
    view.flags.writeable = False
    return view


def _routine(formula: Formula) -> CFunc | None:
    def build() -> Kernel:
        risk = translated(formula).kernel("risk")
        return lambda atoms, weights, size, parameters, count: risk(
            numba.carray(parameters, count), numba.carray(atoms, size), numba.carray(weights, size)
        )

    return _c_function(_key(formula, "risk"), build, ROUTINE)


def _curve(formula: Formula, name: str) -> CFunc | None:
    def build() -> Kernel:
        curve = translated(formula).kernel(name)
        return lambda x, parameters, count: curve(numba.carray(parameters, count), x)

    return _c_function(_key(formula, name), build, CURVE)


def _key(formula: Formula, method: str) -> str | tuple[object, ...]:
    if formula.user_curves or not _is_built_in(formula.owner):
        return formula.owner, method, *formula.user_curves.values()
    return f"{formula.owner.__name__}.{method}"


_is_built_in = lru_cache(maxsize=256)(is_built_in)


@lru_cache(maxsize=256)
def _slot(key: tuple[object, ...]) -> dict[str, CFunc | None]:
    return {}


def _c_function(
    key: str | tuple[object, ...], build: Callable[[], Kernel], signature: numba.core.typing.Signature
) -> CFunc | None:
    """Ours have a name as `key`, and are cached on disk. A user's are not, and are None if numba refuses."""

    def made(function: Kernel) -> CFunc:
        compiled = CFunc(function, (signature.args, signature.return_type), {}, {"error_model": "numpy"})
        (with_cache(compiled, function, key) if isinstance(key, str) else compiled).compile()
        return compiled

    def fill() -> None:
        if isinstance(key, str):
            slot["function"] = slot.get("function") or made(build())
        elif not slot:
            try:
                with warnings.catch_warnings(action="ignore"):
                    slot["function"] = made(build())
            except Exception:  # numba refuses arbitrary Python in many ways, and each only means "run it as Python"
                slot["function"] = None

    if not (slot := _built_in.setdefault(key, {}) if isinstance(key, str) else _slot(key)):
        in_turn(fill, ours=isinstance(key, str))
    return slot["function"]
