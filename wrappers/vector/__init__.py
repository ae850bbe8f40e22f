"""The wrappers for vector environments, which treat all the copies together."""

from .arm_statistics import ArmStatistics
from .episode_risk import EpisodeRisk
from .risk_reward import RiskReward
from .true_risk_reward import TrueRiskReward

__all__ = ["ArmStatistics", "EpisodeRisk", "RiskReward", "TrueRiskReward"]
