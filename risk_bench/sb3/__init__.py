"""Stable-Baselines3: environments to train on, logging, and the trained policy as an agent. Needs the extra `[sb3]`."""

from ..clashes import naming_clashes

with naming_clashes():
    from .callback import RiskCallback
    from .episodes import PPO_SETTINGS, episode_learner
    from .eval_callback import RiskEvalCallback
    from .policy_agent import PolicyAgent
    from .vec_env import make_vec_env

__all__ = ["PPO_SETTINGS", "PolicyAgent", "RiskCallback", "RiskEvalCallback", "episode_learner", "make_vec_env"]
