"""Experiments: compare agents on an environment, and keep, print and plot what comes out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .data import read_arms
    from .results import Results
    from .runner import compare

__all__ = ["Results", "compare", "read_arms"]

_HOMES = {"Results": ".results", "compare": ".runner", "read_arms": ".data"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `risk-bench --help` waits for neither numba nor pandas.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
