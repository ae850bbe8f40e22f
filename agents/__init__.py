"""Baseline agents for risk-aware bandits."""

from .base import Agent
from .cvar_ts import CVaRTS
from .epsilon_greedy import EpsilonGreedy
from .greedy import Greedy
from .identification.max_q import MaxQ
from .identification.qc_lucb import QuantileConstrainedLUCB
from .identification.qlucb import QLUCB
from .identification.qpac import QPAC
from .identification.qsar import QSAR
from .identification.risk_lucb import RiskLUCB
from .identification.successive_rejects import SuccessiveRejects
from .identification.uniform_exploration import UniformExploration
from .identification.va_lucb import VALUCB
from .lcb import LCB
from .multinomial_ts import MultinomialTS
from .mv_lcb import MVLCB
from .mvts import MVTS
from .needs import Unsuited
from .non_parametric_ts import NonParametricTS
from .registry import AGENTS, factory
from .risk_lcb import RiskLCB
from .saving import load
from .u_ucb import UUCB
from .uniform import Uniform
from .w_ucb import WUCB

__all__ = [
    "AGENTS",
    "LCB",
    "MVLCB",
    "MVTS",
    "QLUCB",
    "QPAC",
    "QSAR",
    "UUCB",
    "VALUCB",
    "WUCB",
    "Agent",
    "CVaRTS",
    "EpsilonGreedy",
    "Greedy",
    "MaxQ",
    "MultinomialTS",
    "NonParametricTS",
    "QuantileConstrainedLUCB",
    "RiskLCB",
    "RiskLUCB",
    "SuccessiveRejects",
    "Uniform",
    "UniformExploration",
    "Unsuited",
    "factory",
    "load",
]
