"""Who is resetting a single environment. No vector environment or evaluator says so, but the call shows it."""

import inspect

from risk_envs.envs.layers import GymEnv

_IN_ONE_PROCESS = ("gymnasium.vector.sync_vector_env", "stable_baselines3.common.vec_env.dummy_vec_env")
_IN_WORKERS = ("gymnasium.vector.async_vector_env", "stable_baselines3.common.vec_env.subproc_vec_env")
_EVALUATOR = "stable_baselines3.common.evaluation"


def copies_in_play(is_learning: bool) -> list[GymEnv]:
    """The environments of the nearest vector environment that is calling. Raises for a caller that would go wrong."""
    frame, copies = inspect.currentframe(), list[GymEnv]()
    while frame := frame and frame.f_back:
        if (module := frame.f_globals.get("__name__")) == _EVALUATOR:
            raise ValueError(
                "evaluate_policy and EvalCallback average returns, which does not rank policies by their risk; "
                "use risk_bench.evaluate, or risk_bench.sb3.RiskEvalCallback"
            )
        if module in _IN_ONE_PROCESS and not copies and "self" in frame.f_locals:
            copies = frame.f_locals["self"].envs
        elif module in _IN_WORKERS and not copies and is_learning:
            raise ValueError(
                "copies of EpisodeRisk in separate processes cannot share one search for the threshold; put "
                "wrappers.vector.EpisodeRisk around the whole vector environment, or keep the copies in one process"
            )
    return copies
