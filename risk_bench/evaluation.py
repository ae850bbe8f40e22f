"""The risk of an episode's total loss, for any policy in any environment."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from risk_envs import checks, resampling
from risk_envs.arms import Arm, Empirical
from risk_envs.checks import Flags, Floats
from risk_envs.envs.layers import GymEnv, GymStep, layers
from risk_envs.measures import Measure, as_measure
from risk_envs.measures.interval import Interval
from wrappers.episode.rule import LONGEST_EPISODE, never_ends
from wrappers.episode_risk import EpisodeRisk, limit_of
from wrappers.risk_reward import RiskReward
from wrappers.stack import loss_behind

from .report import tables
from .run.copying import borrowed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Policy = Callable[[Any], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
        totals: Each episode's total loss.
        measure: The measure of which `risk` is the value.

    Examples:
        >>> Evaluation(np.array([1.0, 1.0, 1.0, 5.0]), as_measure("cvar:0.5")).risk
        3.0
    """

    totals: Floats
    measure: Measure

    @cached_property
    def risk(self) -> float:
        """The measure's estimate on the totals."""
        return self.measure.estimate(self.totals)

    @cached_property
    def interval(self) -> Interval:
        """A 95% interval for the risk, by the Bayesian bootstrap with an extrapolated tail.

        It is unbounded with fewer than 30 episodes, or than 10 beyond the measure's level.
        `measure.interval(totals, support=...)` gives one that always holds.
        """
        return resampling.Resampled(self.measure, Empirical(self.totals)).interval

    def plot(
        self,
        path: str | PathLike[str] | None = None,
        beside: "Mapping[str, Evaluation | Arm] | None" = None,
        *,
        label: str = "policy",
        ax: "Axes | None" = None,
    ) -> "Figure | Axes":
        """Draw the probability that the total loss exceeds each value, with a mark at the risk.

        Args:
            path: A file to write the figure to.
            beside: Other evaluations by label, such as a risk-neutral policy's; or exact laws, such as an optimum's.
            label: The label of this evaluation.
            ax: Where to draw; they are then returned. By default a new figure is.
        """
        from .report import drawing, totals  # matplotlib is slow to import

        listed, drawn = [(label, self), *(beside or {}).items()], ax or drawing.figure(7, 4.2)
        laws = [(name, each if isinstance(each, Arm) else Empirical(each.totals)) for name, each in listed]
        totals.tails(laws, self.measure, ax or drawn.figure.subplots())
        return drawing.written(drawn, path)

    def __repr__(self) -> str:
        risk, mean, needed = (
            tables.figure(self.risk),
            tables.figure(self.totals.mean()),
            resampling.fewest_samples(self.measure),
        )
        interval = f"95%: {tables.interval(*self.interval)}"
        if self.totals.size < needed:
            interval = f"too few episodes for an interval, which needs {needed:,}"
        return f"{self.measure!r} of {self.totals.size:,} total losses: {risk} ({interval}); their mean: {mean}"


def evaluate(
    env: GymEnv | str, policy: Any, risk: Measure | str, episodes: int = 1000, seed: int = 0, *, normalizer: Any = None
) -> Evaluation:
    """Play episodes, and take the risk of their total losses. No wrapper or normaliser learns from them.

    A total loss is minus the return, beneath any wrapper that only a learner is paid by: ours, and `NormalizeReward`.

    Args:
        env: The environment as the policy knows it, or its id. An `EpisodeRisk` in it must be frozen.
        policy: A function from an observation to an action; or a Stable-Baselines3 model, which takes its best one.
            A model that takes masks is given the environment's `action_masks()`.
        risk: Any measure.
        episodes: Their number.
        seed: The seed of the first reset.
        normalizer: The `VecNormalize` that the model was trained under, if it no longer holds that; or False for none.

    Examples:
        >>> evaluate("RiskEpisode/Betting-v0", lambda observation: 0, "cvar:0.8", episodes=50)
        CVaR(alpha=0.8) of 50 total losses: 95 (95%: 95 to 95); their mean: 95
    """
    measure, number = as_measure(risk), checks.integer("episodes", episodes, 2, checks.MAX_HORIZON)
    env = gym.make(env) if isinstance(env, str) else env
    if not isinstance(env, gym.Env):
        raise TypeError(f"evaluate plays a single Gymnasium environment, not {env}")
    if not all(layer.frozen for layer in layers(env) if isinstance(layer, EpisodeRisk)):
        raise ValueError("EpisodeRisk is still trying thresholds, and would learn from this; call its freeze() first")
    with borrowed(env):
        for layer in layers(env):
            if isinstance(layer, gym.wrappers.NormalizeObservation) and layer.obs_rms.count > 1:
                layer.update_running_mean = False
        meter = _metered(env)
        totals = [
            _total(meter, _for_one_episode(policy, env, normalizer), None if each else seed) for each in range(number)
        ]
    return Evaluation(np.array(totals), measure)


class _Meter(gym.Wrapper[Any, Any, Any, Any]):
    """Adds up the losses that pass through it. `outermost` is the layer to play."""

    outermost: GymEnv
    total = 0.0

    def step(self, action: object) -> GymStep:
        step = self.env.step(action)
        self.total += loss_behind(step[1])
        return step


def _metered(env: GymEnv) -> _Meter:
    """A meter beneath the innermost layer that only a learner is paid by."""
    reshapers = [
        each for each in layers(env) if isinstance(each, RiskReward | EpisodeRisk | gym.wrappers.NormalizeReward)
    ]
    meter = _Meter(reshapers[-1].env if reshapers else env)
    meter.outermost = env if reshapers else meter
    if reshapers:
        reshapers[-1].env = meter
    return meter


def _for_one_episode(policy: Any, env: GymEnv, normalizer: Any) -> Policy:
    takes_masks = hasattr(policy, "predict") and "action_masks" in inspect.signature(policy.predict).parameters

    def masks() -> dict[str, Flags]:
        is_masked = takes_masks and env.has_wrapper_attr("action_masks")
        return {"action_masks": env.get_wrapper_attr("action_masks")()} if is_masked else {}

    if hasattr(policy, "get_vec_normalize_env"):
        from .run.playback import Playback  # torch is slow to import

        playback = Playback(policy, normalizer)
        return lambda seen: playback.act(seen, masks().get("action_masks"))
    if normalizer:
        raise TypeError("normalizer= is for a Stable-Baselines3 model; a function can call its normalize_obs itself")
    if hasattr(policy, "predict"):
        return partial(_predicted, policy, [None], masks)
    if not callable(policy):
        raise TypeError(f"a policy is a function of the observation, or has a predict method; not {policy!r}")
    return policy


def _predicted(policy: Any, state: list[object], masks: Callable[[], dict[str, Flags]], observation: object) -> object:
    """The action of a bare policy, or of anything else whose `predict` is like a model's."""
    action, state[0] = policy.predict(observation, state[0], deterministic=True, **masks())
    return action.item() if getattr(action, "ndim", None) == 0 else action


def _total(meter: _Meter, act: Policy, seed: int | None) -> float:
    env, longest = meter.outermost, limit_of(meter.outermost) or LONGEST_EPISODE
    (observation, _), meter.total = env.reset(seed=seed), 0.0
    for _ in range(longest):
        observation, _, terminated, truncated, _ = env.step(act(observation))
        if terminated or truncated:
            return meter.total
    raise never_ends(longest)
