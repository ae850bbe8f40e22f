"""The built-in ids."""

import inspect
from collections.abc import Callable, Mapping

import gymnasium as gym

from .envs.base import BanditEnv
from .envs.best_arm import BestArmEnv, of_id
from .envs.kinds import environment_class
from .episodes import BettingEnv, GuardedMazeEnv, InventoryEnv, TwoStepEnv
from .goals import DEFAULT_HORIZON
from .instances.clinical_trial import clinical_trial
from .instances.commute import commute
from .instances.families import bounded, heavy_tailed, sub_gaussian
from .instances.feature_families import features
from .instances.flight_features import flight_features
from .instances.flight_routes import flight_routes
from .instances.flights import flights
from .instances.lottery import lottery
from .instances.portfolio import portfolio
from .instances.tail_drift import tail_drift

INSTANCES: dict[str, Callable[..., object]] = {
    "SubGaussian": sub_gaussian,
    "Bounded": bounded,
    "HeavyTailed": heavy_tailed,
    "Commute": commute,
    "Flights": flights,
    "Lottery": lottery,
    "Portfolio": portfolio,
    "ClinicalTrial": clinical_trial,
    "FlightRoutes": flight_routes,
    "TailDrift": tail_drift,
    "Features": features,
    "FlightFeatures": flight_features,
}
OWN_DEFAULTS: dict[str, dict[str, object]] = {
    "Lottery": {"risk": "cpt"},
    "FlightRoutes": {"horizon": 10_000},
    "TailDrift": {"horizon": 20_000},
    "Features": {"horizon": 20_000},
    "FlightFeatures": {"horizon": 20_000},
}

IDENTIFICATION_INSTANCES = ("SubGaussian", "Bounded", "HeavyTailed", "Flights")
IDENTIFICATION_SETTINGS: dict[str, dict[str, object]] = {
    "Budget": {"budget": DEFAULT_HORIZON},
    # Of the usual measures, only a quantile can be known with confidence on unbounded losses.
    "Confidence": {"risk": "var:0.95", "delta": 0.05, "epsilon": 0.01},
}

EPISODES: dict[str, type] = {
    "RiskEpisode/TwoStep-v0": TwoStepEnv,
    "RiskEpisode/Betting-v0": BettingEnv,
    "RiskEpisode/GuardedMaze-v0": GuardedMazeEnv,
    "RiskEpisode/Inventory-v0": InventoryEnv,
}

IDS: dict[str, str] = {}
"""Every bandit's id that was registered through this package, with a line on its arms."""


def make(instance: str, **options: object) -> BanditEnv:
    """The entry point of every built-in id. Options that the instance does not take go to the environment."""
    build = INSTANCES[instance]
    taken = {name: options[name] for name in inspect.signature(build).parameters if name in options}
    arms = build(**taken)
    others = {name: value for name, value in options.items() if name not in taken or name == "horizon"}
    kind = environment_class(arms, others)
    return of_id(DEFAULT_HORIZON, arms=arms, **others) if kind is BestArmEnv else kind(arms, **others)


make.metadata = BanditEnv.metadata  # type: ignore[attr-defined]  # gym.make reads the render modes here


def register_built_in_ids() -> None:
    """Tell Gymnasium of them. They set no `max_episode_steps`, which would silently cap a user's horizon."""
    for instance in INSTANCES:
        _register(instance, instance, OWN_DEFAULTS.get(instance, {}))
    for instance in IDENTIFICATION_INSTANCES:
        for setting, options in IDENTIFICATION_SETTINGS.items():
            _register(instance + setting, instance, options)
    for id, kind in EPISODES.items():
        gym.register(id, f"risk_envs.episodes:{kind.__name__}")


def _register(name: str, instance: str, options: Mapping[str, object]) -> None:
    gym.register(id := f"RiskBandit/{name}-v0", f"{__name__}:make", kwargs={"instance": instance, **options})
    IDS[id] = inspect.getdoc(INSTANCES[instance]) or ""
