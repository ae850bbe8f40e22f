"""Experiments: compare agents on an environment, and keep, print and plot what comes out."""

from importlib import import_module
from typing import TYPE_CHECKING

from .clashes import naming_clashes

if TYPE_CHECKING:
    from .data import read_arms
    from .evaluation import Evaluation, evaluate
    from .inspection import inspect
    from .offline.evaluation import LogEvaluation, evaluate_log
    from .report.inspection import Inspection
    from .results import Results
    from .studies.comparison import AgentFailed, compare
    from .studies.leaderboard import Leaderboard, leaderboard
    from .studies.sweep import Sweep, sweep

__all__ = [
    "AgentFailed",
    "Evaluation",
    "Inspection",
    "Leaderboard",
    "LogEvaluation",
    "Results",
    "Sweep",
    "compare",
    "evaluate",
    "evaluate_log",
    "inspect",
    "leaderboard",
    "read_arms",
    "sweep",
]

_HOMES = {
    "AgentFailed": ".studies.comparison",
    "Evaluation": ".evaluation",
    "Inspection": ".report.inspection",
    "Leaderboard": ".studies.leaderboard",
    "LogEvaluation": ".offline.evaluation",
    "Results": ".results",
    "Sweep": ".studies.sweep",
    "compare": ".studies.comparison",
    "evaluate": ".evaluation",
    "evaluate_log": ".offline.evaluation",
    "inspect": ".inspection",
    "leaderboard": ".studies.leaderboard",
    "read_arms": ".data",
    "sweep": ".studies.sweep",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `risk-bench --help` waits for neither numba nor pandas.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with naming_clashes():
        return getattr(import_module(_HOMES[name], __name__), name)
