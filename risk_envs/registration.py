"""Users' own ids."""

import copy
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from .arms import as_arms
from .catalogue import IDS
from .envs.best_arm import LIMITS, BestArmEnv, of_id
from .envs.kinds import environment_class, first_parameter
from .measures import Measure
from .measures.registry import as_plain
from .scenarios import Bandit, Cells, Scenario
from .scenarios.contextual import ArmsByContext
from .scenarios.drifting import Phases


def register(
    id: str, arms: Bandit | ArmsByContext | Phases | Cells, risk: Measure | str | None = None, **options: object
) -> None:
    """Register an id for `gym.make`. The arms are copied, and every argument is checked, now.

    Args:
        id: Such as "Me/Clinic-v0".
        arms: As in `RiskBanditEnv`; or the contexts of a `ContextualBanditEnv`, or the phases of a `DriftingBanditEnv`.
            With `Cells`, or the option `features`, as in `FeatureBanditEnv`.
        risk: The measure.
        options: The environment's other arguments; with a `budget` or a `delta`, those of `BestArmEnv`. Each can be
            overridden in `gym.make`.

    Examples:
        >>> register("Me/Clinic-v0", {"old": [1, 9], "new": [4, 6]}, "cvar:0.5", horizon=100)
        >>> gym.make("Me/Clinic-v0").unwrapped.risks.tolist()
        [9.0, 6.0]
        >>> del gym.registry["Me/Clinic-v0"], IDS["Me/Clinic-v0"]  # to undo it; IDS is in risk_envs.catalogue
    """
    if id.startswith("RiskBandit/"):
        raise ValueError(f"RiskBandit/ is kept for the built-in ids; give {id!r} a namespace of your own")
    kind = environment_class(arms, options)
    parameter = first_parameter(kind)
    kind(arms, risk=risk, **options)
    arguments = {parameter: _KEPT[parameter](arms), "risk": risk, **options}
    if kind is BestArmEnv:
        kind, arguments["registered_limit"] = of_id, next(filter(None, map(options.get, LIMITS)), None)
    gym.register(id, f"{kind.__module__}:{kind.__name__}", kwargs=as_plain(arguments))
    IDS[id] = ""


def _kept_contexts(contexts: Any) -> object:
    kept = copy.copy(contexts)  # with any probabilities of its own
    kept.update({name: as_arms(arms) for name, arms in contexts.items()})
    return kept


# Gymnasium copies its arguments, which corrupts some of SciPy's laws, and so they become our arms first.
_KEPT: dict[str, Callable[[Any], object]] = {
    "arms": lambda arms: arms if isinstance(arms, Scenario | Cells) or callable(arms) else as_arms(arms),
    "contexts": _kept_contexts,
    "phases": lambda phases: [(as_arms(arms), steps) for arms, steps in phases],
}
