"""Small problems of several steps, and the exact risk of their total loss: the lowest, and any policy's."""

from .base import FiniteEpisodeEnv, Outcome
from .betting import BettingEnv
from .exact import exact_risk, exact_totals
from .inventory import InventoryEnv
from .maze import GuardedMazeEnv
from .optimum import Optimum, optimum
from .two_step import TwoStepEnv

__all__ = [
    "BettingEnv",
    "FiniteEpisodeEnv",
    "GuardedMazeEnv",
    "InventoryEnv",
    "Optimum",
    "Outcome",
    "TwoStepEnv",
    "exact_risk",
    "exact_totals",
    "optimum",
]
