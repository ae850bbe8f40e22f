"""Baseline agents for risk-aware bandits."""

from .base import Agent, Unsuited
from .cvar_ts import CVaRTS
from .epsilon_greedy import EpsilonGreedy
from .greedy import Greedy
from .lcb import LCB
from .mvts import MVTS
from .registry import AGENTS, factory
from .risk_lcb import RiskLCB
from .uniform import Uniform

__all__ = [
    "AGENTS",
    "LCB",
    "MVTS",
    "Agent",
    "CVaRTS",
    "EpsilonGreedy",
    "Greedy",
    "RiskLCB",
    "Uniform",
    "Unsuited",
    "factory",
]
