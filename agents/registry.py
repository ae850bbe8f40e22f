"""The agents that have a text name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from risk_envs import names

from .compiled import CompiledAgent
from .cvar_ts import CVaRTS
from .epsilon_greedy import EpsilonGreedy
from .greedy import Greedy
from .lcb import LCB
from .mvts import MVTS
from .risk_lcb import RiskLCB
from .uniform import Uniform

AGENTS: dict[str, type[CompiledAgent]] = {
    "risk-lcb": RiskLCB,
    "cvar-ts": CVaRTS,
    "mvts": MVTS,
    "lcb": LCB,
    "epsilon-greedy": EpsilonGreedy,
    "greedy": Greedy,
    "uniform": Uniform,
}


def factory(text: str) -> Callable[..., Any]:
    """The function `f(problem, seed=...)` for a name such as `"risk-lcb:bound=dkw"` or `"my_module:MyAgent"`."""
    kind, options = names.parse("agent", text, AGENTS, leading=2)
    return partial(kind, **options)
