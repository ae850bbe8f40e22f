"""What lies inside a wrapper: one of our bandits or somebody else's, under any other wrappers."""

from typing import Any, NamedTuple, cast

import gymnasium as gym

from risk_envs import checks
from risk_envs.checks import Floats
from risk_envs.envs.base import BanditEnv
from risk_envs.envs.layers import GymEnv, layers
from risk_envs.measures import Measure
from risk_envs.scenarios import Regimes
from risk_envs.subclasses import set_once

from .keys import Context


class Pull(NamedTuple):
    """`arm` is the position in this episode; `identity` follows the arm through shuffles."""

    arm: int
    loss: float
    identity: int
    context: Context
    features: Floats | None = None


class ReadsLosses(gym.Wrapper[Any, Any, Any, Any]):
    """What one of our wrappers declares to the layers above it.

    Attributes:
        risk: The measure given, else that of the nearest such wrapper, else the environment's.
        last_pull: The last step, if it was a pull.
        shown: The observation that last came from further in.
        context: The next pull's context, by the `key` of this wrapper or of one further in, or else the environment's.
    """

    reshapes_reward = False
    replaces_observation = False
    risk: Measure = set_once("risk", "wrap the environment anew, with risk=")
    last_pull: Pull | None = None
    shown: object = None
    context: Context = 0
    has_key = False


def reshaper_in(env: GymEnv) -> ReadsLosses | None:
    """The outermost layer whose reward is no longer minus the loss. Its `last_pull` has the loss."""
    return next((layer for layer in layers(env) if isinstance(layer, ReadsLosses) and layer.reshapes_reward), None)


def loss_behind(reward: object, reshaper: ReadsLosses | None = None) -> float:
    """The loss that a reward stands for: minus the reward, unless a `reshaper` has published it."""
    if reshaper and reshaper.last_pull:
        return reshaper.last_pull.loss
    return -checks.number("the reward", reward)


class WrapperStack:
    """The layers as they are now. A user's `reset` may replace any of them.

    Attributes:
        may_have_state: Whether a changing observation may mean that the losses change. It does not where we made the
            observation ourselves, nor while the pulls are those of our own arms, untouched.
    """

    def __init__(self, env: GymEnv) -> None:
        self.layers = list(layers(env))
        self._ours = [layer for layer in self.layers if isinstance(layer, ReadsLosses)]
        self._core = core = self.layers[-1]
        self.bandit = core if isinstance(core, BanditEnv) else None
        self.reshaper, self.identifies = reshaper_in(env), bool(self.bandit and self.bandit.goal.identifies)
        self.keyed = next((layer for layer in self._ours if layer.has_key), None)
        self.autoresets = any(isinstance(layer, gym.wrappers.Autoreset) for layer in self.layers)
        self.first_action = int(getattr(env.action_space, "start", 0))
        self.may_have_state = False
        if not (self.bandit and self.bandit.is_stock):
            self.suspect()

    def suspect(self) -> None:
        """The losses are no longer known to come from fixed arms."""
        self.may_have_state = not (self.identifies or any(layer.replaces_observation for layer in self._ours))

    @property
    def n_arms(self) -> int:
        return self.bandit.problem.n_arms if self.bandit else int(getattr(self.layers[0].action_space, "n", 0))

    def risk(self) -> Measure:
        """The measure that a wrapper takes if it is given none."""
        if self._ours:
            return self._ours[0].risk
        if self.bandit:
            return self.bandit.problem.risk
        raise ValueError(f"{self._core} has no risk measure of its own; give one, as in risk='cvar:0.95'")

    def arms(self) -> object:
        """Something that stays equal for as long as the arms do."""
        if not self.bandit:
            return self._core
        instance, scenario = self.bandit.instance_in_play, self.bandit.scenario
        if instance or scenario.regimes:
            return (instance or cast(Regimes, scenario.regimes)).arms
        return scenario if scenario.lasts else self.bandit.episode_in_play

    def episode(self) -> object:
        """Something that changes with every reset of our bandit, and when another takes its place."""
        return self.bandit and (self.bandit.episode_in_play, self.layers[0].unwrapped)
