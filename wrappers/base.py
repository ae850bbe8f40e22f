"""How a wrapper learns which arm was pulled and what it lost, on our environments and on others."""

from abc import abstractmethod
from typing import Any, SupportsFloat, SupportsIndex, cast

import gymnasium as gym

from risk_envs import checks
from risk_envs.envs.base import BanditEnv
from risk_envs.envs.layers import GymEnv, GymStep, Info, layers
from risk_envs.measures import Measure, as_measure
from risk_envs.measures.registry import as_plain

from .keys import Key, Keys
from .stack import Pull, ReadsLosses, WrapperStack, loss_behind
from .stateless import StateWatch


class LossWrapper(ReadsLosses, gym.utils.RecordConstructorArgs):
    """The loss is minus the reward that arrives, unless a `RiskReward` further in read it before reshaping that."""

    def __init__(self, env: GymEnv, risk: Measure | str | None, key: Key | None, **options: Any) -> None:
        if not isinstance(getattr(env, "action_space", None), gym.spaces.Discrete):
            raise TypeError(f"{type(self).__name__} needs a single environment with Discrete actions, not {env}")
        recorded = as_plain({"risk": risk}) | options | ({} if key is None else {"key": key})
        gym.utils.RecordConstructorArgs.__init__(self, **recorded, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env)
        self._stack, self._keys, self.has_key = WrapperStack(env), None if key is None else Keys(key), key is not None
        self._inherits_risk, self._n_arms, self._arms = risk is None, self._stack.n_arms, self._stack.arms()
        self.risk = self._stack.risk() if risk is None else as_measure(risk)
        self._watch, self._ended, self._episode = StateWatch(type(self).__name__), False, self._stack.episode()

    @abstractmethod
    def _begin_episode(self, seed: int | None, other_arms: bool) -> None:
        """After every reset, also one made further in."""

    @abstractmethod
    def _take(self, pull: Pull, reward: SupportsFloat) -> SupportsFloat:
        """Learn from a pull, and return its reward."""

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[object, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.last_pull = None
        self._follow_reset(seed)
        self._see(observation, acted_on=True)
        return observation, info

    def _see(self, observation: object, acted_on: bool) -> None:
        self.shown, stack = observation, self._stack
        if self._keys or stack.keyed:
            self.context = self._keys(observation) if self._keys else cast(ReadsLosses, stack.keyed).context
            return
        self.context = stack.bandit.context if stack.bandit else 0
        if acted_on and not (stack.bandit and stack.bandit.problem.features):
            self._watch.see(observation, stack.may_have_state, self.context)

    def step(self, action: SupportsIndex) -> GymStep:
        stack, idle = self._stack, self._ended and self._stack.autoresets
        if stack.bandit:
            observation, reward, terminated, truncated, info = self._step_native(stack.bandit, action)
        else:
            observation, reward, terminated, truncated, info = self._step_third_party(action, idle)
        if self.last_pull:
            reward = self._take(self.last_pull, reward)
        self._ended = terminated or truncated
        if idle or stack.episode() != self._episode:
            self._follow_reset(seed=None)
        self._see(observation, acted_on=not self._ended)
        return observation, reward, terminated, truncated, info

    def _step_native(self, bandit: BanditEnv, action: SupportsIndex) -> GymStep:
        reshaper, order, earlier = self._stack.reshaper, bandit.arm_order, bandit.last_pull
        features = bandit.present_features if bandit.problem.features else None
        _, reward, _, _, info = outcome = self.env.step(action)
        if bandit.last_pull is earlier or bandit.last_pull is None:
            self.last_pull = None
        elif reshaper:
            self.last_pull = self._pull_of(reshaper)
        else:
            arm, drawn = bandit.last_pull
            loss = info.get("loss", drawn) if self._stack.identifies else loss_behind(reward)
            self.last_pull = Pull(arm, loss, order[arm], self.context, features)
            if not self._stack.may_have_state and (arm != action or loss != drawn or not self._are_known(bandit)):
                self._stack.suspect()
        return outcome

    def _step_third_party(self, action: SupportsIndex, idle: bool) -> GymStep:
        first = self._stack.first_action
        arm = checks.integer("the action", action, first, first + self._n_arms - 1) - first
        observation, reward, terminated, truncated, info = self.env.step(action)
        if idle:  # Autoreset's own step, whose reward of 0 is no loss of 0
            self.last_pull = None
        elif self._stack.reshaper:
            self.last_pull = self._pull_of(self._stack.reshaper)
        else:
            self.last_pull = Pull(arm, loss_behind(reward), arm, self.context)
            info = {"loss": self.last_pull.loss, **info}
        return observation, reward, terminated, truncated, info

    def _pull_of(self, reshaper: ReadsLosses) -> Pull | None:
        pull = reshaper.last_pull
        return pull._replace(context=self.context) if pull and self._keys else pull

    @staticmethod
    def _are_known(bandit: BanditEnv) -> bool:
        return bool(bandit.instance_in_play or bandit.scenario.regimes)

    def _follow_reset(self, seed: int | None) -> None:
        if list(layers(self.env)) != self._stack.layers:
            self._stack = WrapperStack(self.env)
        stack, earlier_arms = self._stack, self._arms
        if stack.n_arms != self._n_arms or (self._inherits_risk and repr(stack.risk()) != repr(self.risk)):
            raise ValueError(
                f"a reset has changed the number of arms or the measure under {type(self).__name__}; "
                "wrap each environment anew"
            )
        self._arms, self._ended, self._episode = stack.arms(), False, stack.episode()
        self._begin_episode(seed, other_arms=self._arms != earlier_arms)
