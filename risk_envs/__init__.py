"""Gymnasium environments for risk-aware multi-armed bandits. Importing this registers the `RiskBandit/` ids."""

from . import arms, catalogue, episodes, measures, scenarios
from .envs.best_arm import BestArmEnv
from .envs.features import FeatureBanditEnv
from .envs.regret import RiskBanditEnv
from .envs.switching import ContextualBanditEnv, DriftingBanditEnv
from .problem import Problem
from .registration import register
from .vector import make_vec

__all__ = [
    "BestArmEnv",
    "ContextualBanditEnv",
    "DriftingBanditEnv",
    "FeatureBanditEnv",
    "Problem",
    "RiskBanditEnv",
    "arms",
    "episodes",
    "make_vec",
    "measures",
    "register",
    "scenarios",
]

catalogue.register_built_in_ids()
