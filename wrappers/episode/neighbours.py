"""Which other copies a single environment is stepped beside. A vector environment does not say, so its call must."""

import inspect

from risk_envs.envs.layers import GymEnv

_IN_ONE_PROCESS = ("gymnasium.vector.sync_vector_env", "stable_baselines3.common.vec_env.dummy_vec_env")
_IN_WORKERS = ("gymnasium.vector.async_vector_env", "stable_baselines3.common.vec_env.subproc_vec_env")


def copies_in_play() -> list[GymEnv]:
    """The environments of the vector environment that is calling, if one is. Raises inside a worker of one."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if (module := frame.f_globals.get("__name__")) in _IN_ONE_PROCESS and "self" in frame.f_locals:
            return frame.f_locals["self"].envs
        if module in _IN_WORKERS:
            raise ValueError(
                "copies of EpisodeRisk in separate processes cannot share one search for the threshold; put "
                "wrappers.vector.EpisodeRisk around the whole vector environment, or keep the copies in one process"
            )
    return []
