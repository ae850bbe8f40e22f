from typing import Any, cast

import gymnasium as gym

from risk_envs.envs.base import BanditEnv
from risk_envs.envs.layers import GymEnv, GymStep, Info
from risk_envs.envs.vector.base import VectorBanditEnv
from risk_envs.goals import ConstrainedRegret


def require_true_risks(bandit: object, kind: type[BanditEnv | VectorBanditEnv]) -> None:
    """Raise unless this is one of our bandits, whose policies one true risk can rank."""
    if not isinstance(bandit, kind):
        raise TypeError(
            f"TrueRiskReward needs one of our bandits, single or from make_vec as the wrapper is; not {bandit}"
        )
    if isinstance(bandit.goal, ConstrainedRegret):
        raise ValueError("under a constraint the lowest risk is not the best; rank by the info's regret and violation")


class TrueRiskReward(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """For evaluation: pays minus the pulled arm's true risk, so that any library's evaluator ranks policies by risk.

    Do not train on it, since it gives the answer away. A `BestArmEnv`'s rewards pass through. Where a scenario tells
    only the gaps, it pays minus those. The return that a `Monitor` further in reports is replaced too.

    Args:
        env: One of our bandits, under any wrappers.

    Examples:
        >>> env = TrueRiskReward(gym.make("RiskBandit/Commute-v0"))
        >>> _ = env.reset(seed=0)
        >>> [round(env.step(arm)[1], 9) for arm in (0, 1)]
        [-28.0, -11.0]
    """

    def __init__(self, env: GymEnv) -> None:
        require_true_risks(getattr(env, "unwrapped", env), BanditEnv)
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._return = 0.0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self._return = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: object) -> GymStep:
        episode = cast(BanditEnv, self.unwrapped).episode_in_play
        lowest = episode.lowest_risk if episode else 0.0
        observation, reward, terminated, truncated, info = self.env.step(action)
        if "risk_regret" in info:
            reward = -(lowest + info["risk_regret"])
            self._return += reward
            if "episode" in info:
                info = info | {"episode": info["episode"] | {"r": self._return}}
        self._return *= not (terminated or truncated)
        return observation, reward, terminated, truncated, info
