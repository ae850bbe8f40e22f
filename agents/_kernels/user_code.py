"""Compiling a user's function, with the helpers and the constants that it reads as they are now."""

import dis
import inspect
import os
import random
import re
import sysconfig
import types
import warnings
from collections.abc import Hashable
from functools import lru_cache
from linecache import getline

import numba
import numpy as np
from numba.core.registry import cpu_target

from .._compiler.fingerprint import read_by
from .._compiler.powers import CheckedPowers
from .jit import INLINED, distinct, in_turn
from .types import Kernel

_CHECKED = INLINED | {"_nrt": True, "boundscheck": True, "pipeline_class": CheckedPowers}
_UNSEEDED = (np.random.random.__self__, random.random.__self__)  # type: ignore[attr-defined]
_UNCHECKED = ("flat", "take", "take_along_axis", "put_along_axis", "as_strided", "ctypes", "carray", "farray")
_LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), os.path.dirname(__file__))


class NotCompilable(TypeError):
    """A rule holds something that numba cannot compile.

    Examples:
        >>> from agents import rule
        >>> from risk_envs import Problem
        >>> rule(lambda history, rng: np.random.randint(2))(Problem(2, "mean"))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        agents._kernels.user_code.NotCompilable: the rule draws from a global generator, which no seed reaches; ...
    """


def _as_helper(value: object) -> types.FunctionType | None:
    """The Python function that is ours to compile: any but those that numba has its own version of."""
    function = getattr(value, "py_func", value)
    return function if inspect.isfunction(function) and not _is_known_to_numba(function) else None


@lru_cache(maxsize=1024)
def _is_known_to_numba(function: Kernel) -> bool:
    def ask() -> bool:
        cpu_target.target_context.refresh()
        cpu_target.typing_context.refresh()
        try:
            return bool(cpu_target.typing_context.resolve_value_type(function))
        except ValueError:
            return False

    return in_turn(ask, ours=False)


def signature(value: object, within: tuple[object, ...] = ()) -> Hashable:
    """Equal for two functions only if they, and all that they read, are the same."""
    if helper := _as_helper(value):
        if helper in within:
            raise NotCompilable(f"{helper.__name__} calls itself, which a compiled rule must not; write a loop")
        if within and helper.__code__.co_filename.startswith(_LIBRARIES) and len(within) > 3:
            return helper
        read = tuple((path, signature(each, (*within, helper))) for path, each in read_by(helper))
        defaults = helper.__defaults__ or (), tuple((helper.__kwdefaults__ or {}).items())
        return helper.__code__, helper.__code__.co_filename, read, signature(defaults)
    if any(getattr(value, "__self__", None) is generator for generator in _UNSEEDED):
        raise NotCompilable("the rule draws from a global generator, which no seed reaches; draw from its argument rng")
    if isinstance(value, tuple):
        return type(value), tuple(map(signature, value))
    if isinstance(value, np.ndarray | np.generic):
        return str(value.dtype), value.shape, value.tobytes()
    return type(value), repr(value) if isinstance(value, float) or not isinstance(value, Hashable) else value


def checked_kernel(function: types.FunctionType, options: dict[str, object] = _CHECKED) -> Kernel:
    """A copy that checks its indices, as do its helpers, and holds copies of the arrays that it reads."""
    outer: dict[str, object] = {}
    for path, value in read_by(function):
        if helper := _as_helper(value):
            _put(outer, path, checked_kernel(helper, options), function)
        elif isinstance(value, np.ndarray):
            _put(outer, path, value.copy(), function)
    code, keywords = function.__code__, function.__kwdefaults__ or {}
    _refuse_unchecked(code)
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    closure = tuple(types.CellType(outer[name]) if name in outer else cell for name, cell in cells)
    # numba has no keyword-only parameters.
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    by_name = function.__code__.co_varnames[function.__code__.co_argcount : code.co_argcount]
    defaults = (*(function.__defaults__ or ()), *map(keywords.get, by_name))  # they count from the last parameter
    copy = types.FunctionType(code, function.__globals__, function.__name__, defaults or None, closure)
    return numba.njit(distinct(copy, function.__globals__ | outer), **options)


def _refuse_unchecked(code: types.CodeType) -> None:
    for step in dis.get_instructions(code):
        if isinstance(step.argval, types.CodeType):
            _refuse_unchecked(step.argval)
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _UNCHECKED:
            place = _place(code.co_filename, (step.positions and step.positions.lineno) or code.co_firstlineno)
            raise NotCompilable(f"numba does not check the indices of {step.argval}; use [] or ravel()\n{place}")


def _place(name: str, line: int) -> str:
    return f"  {name}, line {line}: {getline(name, line).strip()}"


def _put(outer: dict[str, object], path: tuple[str, ...], value: object, function: types.FunctionType) -> None:
    """Give a name another value, in stand-ins for the modules on the way to it."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for name in path[:-1]:
        module = outer.get(name) or (cells[name].cell_contents if name in cells else function.__globals__[name])
        outer[name] = stand_in = types.ModuleType(name)
        vars(stand_in).update(vars(module))
        outer = vars(stand_in)
    outer[path[-1]] = value


def compile_now(kernel: Kernel, arguments: tuple[numba.types.Type, ...], function: types.FunctionType) -> None:
    """Raise, in a few lines, unless the rule compiles and returns a whole number."""
    try:
        with warnings.catch_warnings(action="ignore"):
            in_turn(lambda: kernel.compile(arguments), ours=False)  # type: ignore[attr-defined]
    except Exception as error:  # numba refuses arbitrary Python in many ways
        raise NotCompilable(_in_brief(error, function)) from None
    returned = kernel.nopython_signatures[-1].return_type  # type: ignore[attr-defined]
    if not isinstance(returned, numba.types.Integer):
        raise NotCompilable(
            f"{function.__name__} must return an arm, a whole number, on every path; it returns {returned}"
        )


def _in_brief(error: Exception, function: types.FunctionType) -> str:
    text, code = re.sub(r"\x1b\[\d*m", "", str(error)), function.__code__
    places = [
        (os.path.abspath(name) if os.path.exists(name) else name, int(line))
        for name, line in re.findall(r"(?:File \"|at )(.+?)(?:\", line | \()(\d+)", text)
    ]
    own = (place for place in places if not (place[0].startswith(_LIBRARIES) and place[0] != code.co_filename))
    name, line = next((place for place in own if place[1]), (code.co_filename, code.co_firstlineno))
    if "cannot be determined" in text:  # numba loses the value of := in a condition, and then the line too
        lines = sorted({line for *_, line in code.co_lines() if line and ":=" in getline(code.co_filename, line)})
        if lines:
            text, name, line = "it cannot follow := here; assign on a line of its own", code.co_filename, lines[0]
    return (
        f"numba cannot compile {function.__name__}: {_cause(text)}\n"
        f"{_place(name, line)}\n"
        "Rewrite that with numbers, arrays and NumPy's basic functions, or give compiled=False to run it as Python"
    )


def _cause(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith(("Failed in", "- Res"))]
    ours = re.findall(r"(?:Error: |^)((?:history|rng)\.\w+ (?:takes|needs) .*)", text, re.MULTILINE)
    calls = [f"there is no compiled form of {line[4:]}" for line in lines[1:2] if line.startswith(">>> ")]
    cause = [*ours, *calls, *lines, "it gives no reason"][0]
    return re.sub(r"Rng\[\w+\]", "rng", re.sub(r"View\[\w+\]", "history", cause))[:200]
