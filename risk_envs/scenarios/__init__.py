"""Scenarios: what is true of a bandit, apart from how it is played and scored."""

from .base import Episode, Observation, Scenario
from .cells import Cells, Tabulated
from .contextual import Contextual
from .convert import Bandit, as_scenario
from .drawn import DrawnArms
from .drifting import Drifting
from .fixed import FixedArms
from .instance import Instance
from .knowledge import Knowledge
from .regimes import Regimes
from .stationary import StationaryEpisode
from .with_features import WithFeatures

__all__ = [
    "Bandit",
    "Cells",
    "Contextual",
    "DrawnArms",
    "Drifting",
    "Episode",
    "FixedArms",
    "Instance",
    "Knowledge",
    "Observation",
    "Regimes",
    "Scenario",
    "StationaryEpisode",
    "Tabulated",
    "WithFeatures",
    "as_scenario",
]
