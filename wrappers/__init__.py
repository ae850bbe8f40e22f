"""Gymnasium wrappers that let an ordinary RL learner seek the lowest risk."""

from . import vector
from .arm_statistics import ArmStatistics
from .episode_risk import EpisodeRisk
from .risk_reward import RiskReward
from .true_risk_reward import TrueRiskReward

__all__ = ["ArmStatistics", "EpisodeRisk", "RiskReward", "TrueRiskReward", "vector"]
