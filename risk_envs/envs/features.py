"""The bandit that shows a vector of features before each pull."""

from collections.abc import Callable
from typing import cast

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from ..arms import ArmsLike
from ..checks import Floats
from ..features import Features, FeaturesLike
from ..goals import DEFAULT_HORIZON
from ..measures import Measure
from ..scenarios import Cells, Knowledge, Scenario, Tabulated, WithFeatures
from ..scenarios.convert import DEFAULT_RISK
from ..scenarios.feature_arms import AnyArms, FeatureArms, LocationScale, OfFeatures, Sampler
from .regret import RiskBanditEnv


class FeatureFamily:
    """Draws the `FeatureArms` of each episode anew."""

    def __init__(self, draw: Callable[..., FeatureArms]) -> None:
        self.draw = draw


class FeatureBanditEnv(RiskBanditEnv):
    """A `RiskBanditEnv` that shows a vector of features before each pull. Regret is in the risk given those features.

    The observation is a `Box`, with a place for each numeric feature and for each category of a categorical one.

    Args:
        arms: One of three things. A list or a dict of arms, which `location` and `scale` then move. Or a function from
            one vector of features to any arms, which is far slower. Or `Cells`, a table of arms by features, as
            `risk_bench.read_arms` returns it; that needs no further argument.
        features: A function `(rng, size)` that draws so many rows of features, or an array or a DataFrame whose rows
            are resampled.
        risk: The measure, or its text form; CVaR 0.95 unless given.
        horizon: The pulls of an episode.
        shuffle: Permute the arms for each episode.
        render_mode: "ansi" or "rgb_array", which show the pulls of each arm so far.
        location: A function from an array with a row for each vector of features, to an array with the same rows and a
            column for each arm. Arm k then loses `location + scale * Z`, where Z is a draw of the k-th of the `arms`.
        scale: Likewise. Its values must be above 0.
        names: The features' names, as `Problem` takes them. By default those of the DataFrame's columns.
        constraint: For `Cells`, a second measure. Regret is against the best arm for which that is at most `limit`.
        limit: See `constraint`.
        support: The lowest and the highest loss that agents are told. It must hold for the arms.
        sigma: For `Cells`, a sub-Gaussian parameter that they are told, likewise.
        outcomes: For `Cells`, every possible loss that they are told, likewise.

    Examples:
        >>> from risk_envs.arms import Uniform
        >>> env = FeatureBanditEnv(
        ...     {"bus": Uniform(0, 1), "car": Uniform(0, 1)},
        ...     lambda rng, size: {"traffic": rng.random(size)},
        ...     "mean",
        ...     location=lambda x: [20, 10] + x * [0, 30],
        ... )
        >>> env.risks_at([[0.0], [1.0]]).tolist()
        [[20.5, 10.5], [20.5, 40.5]]
    """

    def __init__(
        self,
        arms: ArmsLike | Callable[[Floats], ArmsLike] | Cells | FeatureArms | FeatureFamily,
        features: Sampler | ArrayLike | None = None,
        risk: Measure | str | None = None,
        horizon: int = DEFAULT_HORIZON,
        shuffle: bool = False,
        render_mode: str | None = None,
        *,
        location: OfFeatures | None = None,
        scale: OfFeatures | None = None,
        names: FeaturesLike | None = None,
        constraint: Measure | str | None = None,
        limit: float | None = None,
        support: tuple[float, float] | None = None,
        sigma: float | None = None,
        outcomes: ArrayLike | None = None,
    ) -> None:
        risk, declared = DEFAULT_RISK if risk is None else risk, Knowledge.declared(support, sigma, outcomes)
        is_moved = location is not None or scale is not None
        if isinstance(arms, Cells | FeatureArms | FeatureFamily):
            if is_moved or features is not None or names is not None:
                raise ValueError("these arms have their own features; leave out features, names, location and scale")
        elif features is None:
            raise ValueError("give features=, a function (rng, size) or a table of rows; or give the arms as Cells")
        elif not callable(arms):
            arms = LocationScale(arms, features, location, scale, names)
        elif is_moved:
            raise ValueError("location and scale move a list of arms; a function of the features returns its own")
        else:
            arms = AnyArms(arms, features, names)
        scenario: Scenario
        if isinstance(arms, Cells):
            scenario = Tabulated(arms, risk, declared)
        elif constraint is not None:
            raise ValueError("under features a constraint needs a table of arms; give them as Cells")
        else:
            scenario = WithFeatures(arms.draw if isinstance(arms, FeatureFamily) else arms, risk, declared)
        super().__init__(scenario, None, horizon, shuffle, render_mode, constraint=constraint, limit=limit)

    def risks_at(self, observations: ArrayLike) -> Floats:
        """The true risks, for analysis: a row for each observation, and a column for each arm.

        Args:
            observations: Rows of features, as an array or a DataFrame. For `Cells`, each must be that of a cell.
        """
        if not (self.episode_in_play or self.scenario.lasts):
            raise ResetNeeded("each episode has arms of its own: call reset() first")
        episode = self.episode_in_play or self.scenario.episode(np.random.default_rng(0))
        return episode.risks_at(cast(Features, self.problem.features).vectors(observations))[:, self.arm_order]
