"""Making a vector environment."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode

from .envs.base import BanditEnv
from .envs.layers import GymEnv, without_checks
from .envs.vector.best_arm import VectorBestArmEnv
from .envs.vector.regret import VectorConstrainedEnv, VectorRiskBanditEnv
from .episodes import FiniteEpisodeEnv
from .episodes.vector import VectorEpisodeEnv
from .subclasses import keeps


def make_vec(
    id_or_env: str | GymEnv,
    num_envs: int,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: object,
) -> Any:
    """A Gymnasium `VectorEnv` that steps all its copies together, in NumPy.

    Its results follow from the seed and the actions. Copy i is not the single environment under seed + i.

    Args:
        id_or_env: An id, or one of our bandits or a `FiniteEpisodeEnv`, with no wrapper.
        num_envs: The number of copies.
        autoreset_mode: As in Gymnasium.
        options: The id's options.

    Examples:
        >>> envs = make_vec("RiskBandit/Commute-v0", 3)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1, 1])[-1]["is_optimal"].tolist()
        [False, True, True]
    """
    if options and not isinstance(id_or_env, str):
        raise ValueError(f"{' and '.join(options)} can be set only with an id; this environment is already made")
    env = gym.make(id_or_env, **options) if isinstance(id_or_env, str) else id_or_env  # type: ignore[arg-type]
    bandit = without_checks(env)
    if isinstance(bandit, FiniteEpisodeEnv) and keeps(bandit, FiniteEpisodeEnv, ["step", "reset"]):
        return VectorEpisodeEnv(bandit, num_envs, autoreset_mode)
    if not (isinstance(bandit, BanditEnv) and bandit.is_stock):
        raise TypeError(
            f"{env} is not a bare risk-envs environment, and stepping its copies together would skip its own code; "
            "use gymnasium.vector.SyncVectorEnv, or put vector wrappers around the result"
        )
    of_regret = VectorConstrainedEnv if bandit.problem.constraint else VectorRiskBanditEnv
    return (VectorBestArmEnv if bandit.goal.identifies else of_regret)(bandit, num_envs, autoreset_mode)


def one_copy(id_or_env: str, **options: object) -> GymEnv:
    """The single environment of a vector environment's `spec`."""
    of_the_batch = ("num_envs", "autoreset_mode", "vectorization_mode")
    return gym.make(id_or_env, **{key: each for key, each in options.items() if key not in of_the_batch}).unwrapped  # type: ignore[arg-type]


one_copy.metadata = BanditEnv.metadata  # type: ignore[attr-defined]  # gym.make reads the render modes here
