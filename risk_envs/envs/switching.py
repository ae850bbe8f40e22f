"""The bandits whose arms differ from step to step: with a context, or with time."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Flags
from ..goals import DEFAULT_HORIZON
from ..measures import Measure
from ..scenarios import Contextual, Drifting, Knowledge
from ..scenarios.contextual import ArmsByContext, Probabilities
from ..scenarios.convert import DEFAULT_RISK
from ..scenarios.drifting import Phases
from .regret import RiskBanditEnv


class ContextualBanditEnv(RiskBanditEnv):
    """A `RiskBanditEnv` that shows a context before each pull. Regret is in the risk given that context.

    Args:
        contexts: A dict from each context's name to its arms. If those are dicts too, they are matched by name, and
            a context need not offer them all. The observation is the context's position, as `Discrete`.
        probabilities: One for each context, in order or as a dict. By default they are equally likely.
        risk: The measure, or its text form; CVaR 0.95 unless given.
        horizon: The pulls of an episode, in all contexts together.
        shuffle: Permute the arms for each episode.
        render_mode: "ansi" or "rgb_array", which show the pulls of each arm so far.
        constraint: A second measure. Regret is then against the best arm for which that is at most `limit`.
        limit: See `constraint`.
        support: The lowest and the highest loss that agents are told, in place of the truth. It must hold for the arms.
        sigma: A sub-Gaussian parameter that they are told, likewise.
        outcomes: Every possible loss that they are told, likewise.

    Examples:
        >>> env = ContextualBanditEnv({"dry": [[10.0], [12.0]], "wet": [[30.0], [15.0]]}, [0.0, 1.0])
        >>> env.reset(seed=0)[0], env.step(0)[-1]["risk_regret"]
        (1, 15.0)
    """

    scenario: Contextual

    def __init__(
        self,
        contexts: ArmsByContext,
        probabilities: Probabilities = None,
        risk: Measure | str | None = None,
        horizon: int = DEFAULT_HORIZON,
        shuffle: bool = False,
        render_mode: str | None = None,
        *,
        constraint: Measure | str | None = None,
        limit: float | None = None,
        support: tuple[float, float] | None = None,
        sigma: float | None = None,
        outcomes: ArrayLike | None = None,
    ) -> None:
        declared = Knowledge.declared(support, sigma, outcomes)
        scenario = Contextual(contexts, probabilities, DEFAULT_RISK if risk is None else risk, declared)
        super().__init__(scenario, None, horizon, shuffle, render_mode, constraint=constraint, limit=limit)

    @property
    def context_names(self) -> list[str]:
        """By observation."""
        return list(self.scenario.regimes.instances)

    def action_masks(self) -> Flags:
        """Which arms the present context offers. Pulling another is an error."""
        return np.array(self.scenario.regimes.offered[self.context])


class DriftingBanditEnv(RiskBanditEnv):
    """A `RiskBanditEnv` whose arms change at fixed steps, unseen. Regret is against each step's best arm.

    Args:
        phases: Pairs of arms and their number of steps. Every phase has the same number of arms, or the same names.
        risk: The measure, or its text form; CVaR 0.95 unless given.
        horizon: By default the steps of all the phases. In a longer episode the last one goes on.
        shuffle: Permute the arms for each episode.
        render_mode: "ansi" or "rgb_array", which show the pulls of each arm so far.
        constraint: A second measure. Regret is then against the best arm for which that is at most `limit`.
        limit: See `constraint`.
        support: The lowest and the highest loss that agents are told, in place of the truth. It must hold for the arms.
        sigma: A sub-Gaussian parameter that they are told, likewise.
        outcomes: Every possible loss that they are told, likewise.

    Examples:
        >>> env = DriftingBanditEnv([([[1.0], [2.0]], 2), ([[5.0], [2.0]], 1)])
        >>> _ = env.reset(seed=0)
        >>> [env.step(0)[-1]["risk_regret"] for _ in range(3)]
        [0.0, 0.0, 3.0]
    """

    def __init__(
        self,
        phases: Phases,
        risk: Measure | str | None = None,
        horizon: int | None = None,
        shuffle: bool = False,
        render_mode: str | None = None,
        *,
        constraint: Measure | str | None = None,
        limit: float | None = None,
        support: tuple[float, float] | None = None,
        sigma: float | None = None,
        outcomes: ArrayLike | None = None,
    ) -> None:
        declared = Knowledge.declared(support, sigma, outcomes)
        scenario = Drifting(phases, DEFAULT_RISK if risk is None else risk, declared)
        horizon = scenario.length if horizon is None else horizon
        super().__init__(scenario, None, horizon, shuffle, render_mode, constraint=constraint, limit=limit)
