from collections import Counter
from typing import Any

import gymnasium as gym
from gymnasium.error import ResetNeeded

from risk_envs import checks
from risk_envs.envs.base import BanditEnv
from risk_envs.envs.layers import GymEnv, GymStep, Info, layers, time_limit
from risk_envs.measures import Measure
from risk_envs.measures.registry import as_plain

from .episode.callers import copies_in_play
from .episode.observations import Observations
from .episode.rule import EpisodeRule, described
from .episode.terms import Terms


def limit_of(env: GymEnv) -> int | None:
    """The most steps of an episode, if that is known."""
    bandit = env.unwrapped
    return time_limit(env, bandit.goal.ends_at if isinstance(bandit, BanditEnv) else None)


class EpisodeRisk(gym.Wrapper[Any, Any, Any, Any], EpisodeRule, gym.utils.RecordConstructorArgs):
    """Makes a learner of discount 1 minimise the risk of an episode's total loss, which is minus its return.

    Each episode is given a threshold v. The learner observes how far below it the total is heading, and the time left
    if there is a limit. Its rewards sum to (a constant - the measure's expression of the total at v) / scale; for CVaR
    that expression is v + max(total - v, 0) / (1 - alpha). The wrapper searches for the best v as the learner improves.
    A truncation terminates the episode, whose last info holds the `total_loss`. While time-outs hide what the policy
    does, each step costs a little more.

    The reduction is that of [Bäuerle and Ott (2011)](https://doi.org/10.1007/s00186-011-0367-0) and of
    [Wang, Liang, Kallus and Sun (2025)](https://arxiv.org/abs/2403.06323); the search is this project's own.

    Args:
        env: Any Gymnasium environment whose episodes end. Its observation is flattened, unless it is a Dict.
        risk: The mean, CVaR, mean-CVaR, mean-variance, entropic risk or an OCE.

    Attributes:
        total: This episode's loss so far.
        terms: This episode's `threshold` and `scale`.

    Examples:
        >>> env = EpisodeRisk(gym.make("CartPole-v1"), "cvar:0.9")
        >>> env.reset(seed=0)[0].shape
        (6,)
    """

    terms: Terms[float]
    _joined = 0

    def __init__(self, env: GymEnv, risk: Measure | str) -> None:
        if not isinstance(env, gym.Env):
            raise TypeError(f"EpisodeRisk needs a single environment, not {env}; for many, see wrappers.vector")
        gym.utils.RecordConstructorArgs.__init__(self, risk=as_plain({"risk": risk})["risk"])
        gym.Wrapper.__init__(self, env)
        self._set_rule(risk, limit_of(env), described(env.observation_space, env.action_space, env.unwrapped.spec))
        self._observations = Observations(env.observation_space, self._limit)
        self.observation_space = self._observations.space
        self._autoresets = any(isinstance(layer, gym.wrappers.Autoreset) for layer in layers(env))
        self._running, self._steps, self._abandoned = False, 0, Counter[int]()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self._running:
            self._abandon()
        self._join(copies_in_play(is_learning=not self.frozen))
        observation, info = self.env.reset(seed=seed, options=options)
        self._seed_thresholds(seed)
        return self._begin(observation), info

    def _join(self, copies: list[GymEnv]) -> None:
        """Copies that are stepped together feed one learner, so they get one search."""
        if len(copies) > 1 and id(copies) != self._joined:
            ours = [
                each for copy in copies for each in layers(copy) if isinstance(each, EpisodeRisk) and not each.frozen
            ]
            for other in ours if self in ours else ():
                other._merge_with(self)
                other._joined = id(copies)

    def _abandon(self) -> None:
        """An episode that is cut short has no total. If a time limit does that, all the worst may be lost."""
        self._running = False
        self._abandoned[self._steps] += 1
        if self._steps >= 10 and self._abandoned[self._steps] >= 100 and not self.frozen:
            raise ValueError(
                f"100 episodes were reset after {self._steps:,} steps, before their end, so their totals are unknown; "
                "put the time limit inside EpisodeRisk, as a gymnasium.wrappers.TimeLimit"
            )

    def _begin(self, observation: object) -> object:
        self.terms = Terms(*(each.item() for each in self._new_terms(1)))
        self.total, self._steps, self._running = 0.0, 0, True
        self._cost = self.terms.cost_so_far(self.risk, self._projected(0.0, 0))
        return self._observed(observation)

    def _observed(self, observation: object) -> object:
        return self._observations.of_one(observation, self._margin(self.terms, self.total, self._steps), self._steps)

    def observation_after(self, observation: object, total: float, steps: int) -> object:
        """What a frozen wrapper shows, after so many steps with this loss so far. `exact_risk` calls it."""
        if not (self.frozen and self.has_threshold):
            raise ValueError("EpisodeRisk is still trying thresholds; train or restore it, and call its freeze() first")
        return self._observations.of_one(observation, self._margin(self._search.best, total, steps), steps)

    def step(self, action: object) -> GymStep:
        if not (self._running or (self._autoresets and self._steps)):
            raise ResetNeeded("no episode is under way: call reset() before step()")
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not self._running:
            return self._begin(observation), 0.0, False, False, info
        self._running = False  # should a check fail
        loss, ended = -checks.number("the reward", reward), bool(terminated or truncated)
        self.total, self._steps = self.total + loss, self._steps + 1
        self._check(abs(self.total), 0 if ended else self._steps)
        before = self._cost - self._search.time_cost(self._limit or self._steps)
        if not self.frozen:
            self._learn(loss, ended, timed_out=not terminated or info.get("timed_out", False))
        if ended:
            self._cost, info = self.terms.final_cost(self.risk, self.total), info | {"total_loss": self.total}
        else:
            self._cost = self.terms.cost_so_far(self.risk, self._projected(self.total, self._steps))
        self._running = not ended
        return self._observed(observation), float(before - self._cost), ended, False, info

    def _learn(self, loss: float, ended: bool, timed_out: bool) -> None:
        if self._search.outlook:
            self._search.outlook.note_one(self._steps - 1, loss, not ended)
        if ended:
            self._search.record([(self.terms.threshold, self.terms.scale, self.total, timed_out)])
