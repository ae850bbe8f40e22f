"""Gymnasium environments for risk-aware multi-armed bandits. Importing this registers the `RiskBandit/` ids."""

from . import arms, catalogue, measures
from .envs.regret import RiskBanditEnv
from .problem import Problem

__all__ = ["Problem", "RiskBanditEnv", "arms", "measures"]

catalogue.register_built_in_ids()
