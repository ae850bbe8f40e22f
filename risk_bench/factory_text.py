"""An agent's factory as text, by which stored runs are known to be its own."""

import dis
import hashlib
import inspect
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

from agents import AGENTS

_PLAIN = (str, int, float, bool, type(None), np.generic)
_DATA = (*_PLAIN, dict, tuple, list, np.ndarray)


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def described(value: Any, depth: int = 0) -> str:
    """A factory, or something it holds, as text that changes with its code and its settings."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"array {_short_hash(value.tobytes())}"
    if depth > 4:
        return type(value).__name__
    describe = partial(described, depth=depth + 1)
    if isinstance(value, partial):
        return "".join(describe(part) for part in (value.func, value.args, value.keywords) if part)
    if isinstance(value, dict):
        return f"({', '.join(sorted(f'{key}={describe(each)}' for key, each in value.items()))})"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, type):
        with suppress(OSError, TypeError):  # a class typed at a prompt has no source
            if value not in AGENTS.values():
                return f"{value.__qualname__} {_short_hash(inspect.getsource(value).encode())}"
        return value.__qualname__
    if isinstance(value, CodeType):
        return _short_hash(value.co_code + describe((value.co_consts, value.co_names)).encode())
    if inspect.isfunction(value):
        return f"{value.__name__} {describe((value.__code__, value.__defaults__, value.__kwdefaults__, _held(value)))}"
    if hasattr(value, "policy") and hasattr(value.policy, "parameters_to_vector"):
        return f"{type(value).__name__} {describe(value.policy.parameters_to_vector())}"
    if inspect.ismethod(value):
        return describe((value.__func__, value.__self__))
    fields = {} if inspect.ismodule(value) else getattr(value, "__dict__", {})
    return type(value).__name__ + describe({key: each for key, each in fields.items() if isinstance(each, _DATA)})


def _held(function: Any) -> dict[str, Any]:
    """The outside variables that a function uses. If it writes to containers, those are logs and not settings."""
    seen, code = inspect.getclosurevars(function), function.__code__
    writes = {"append", "add", "extend"} & set(code.co_names) or dis.opmap["STORE_SUBSCR"] in code.co_code[::2]
    held = {**seen.globals, **seen.nonlocals}
    return {key: each for key, each in held.items() if not (writes and isinstance(each, list | dict))}
