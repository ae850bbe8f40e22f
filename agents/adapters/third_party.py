"""Any object with `act` and `update`, as a learner."""

import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np

from risk_envs import Problem, checks
from risk_envs.checks import Flags, Integers

from .._kernels.types import Records
from ..arguments import one_by_one
from ..learners.base import EVERY_ARM, Learner
from ..log import Decisions
from ..needs import Unsuited
from .options import AgentType


def as_learner(factory: Callable[..., Any], problem: Problem, seed: int) -> Learner:
    """The learner of the agent that the factory makes, if that does all the agent's work; or else an adapter."""
    agent = factory(problem, seed=seed)
    if getattr(agent, "identifies", False):
        raise Unsuited("an agent that names the best arm can have no contexts and no window; use RiskLCB")
    is_agent = isinstance(type(agent), AgentType)
    return agent._own_learner if is_agent and agent._is_only_its_learner else ThirdParty(problem, seed, factory, agent)


class ThirdParty(Learner):
    """Passes each call on to the `agent`, and uses its `act_many`, `add_arm` and `recommend` if it has them."""

    _DERIVED = (*Learner._DERIVED, "_earlier")

    def __init__(self, problem: Problem, seed: int, factory: Callable[..., Any], agent: Any) -> None:
        super().__init__(problem, seed)
        self._factory, self.agent, self._is_agent = factory, agent, isinstance(type(agent), AgentType)
        self._takes_features = self._has_features and "observation" in inspect.signature(agent.update).parameters

    @property
    def explores(self) -> bool:  # type: ignore[override]
        return getattr(self.agent, "explores", True)

    def ask_rule(self, observation: object = None) -> int:
        if self._is_agent and self.is_choosing:  # so that its `lowest` heeds the masks
            (inner := self.agent._own_learner.at(0)).stats.arms["masked"] = self.stats.arms["masked"]
            return inner.choose(partial(self.agent.act, observation), in_batch=True, explores=False)
        return self.agent.act(observation)

    def choose_many(self, n: int, observation: object, allowed: Flags) -> Integers:
        if self._has_features or not has_own_batches(self.agent):
            return super().choose_many(n, observation, allowed)
        chosen = np.asarray(self.agent.act_many(n) if allowed.all() else self.agent.act_many(n, allowed=allowed))
        for arm in chosen.tolist():
            super().choose(partial(checks.integer, "the chosen arm", arm, 0), explores=False)
        return chosen

    def learn(self, observation: object, arm: int, loss: float) -> None:
        self.agent.update(arm, loss=loss, **({"observation": observation} if self._takes_features else {}))
        Learner.learn(self, observation, arm, loss)

    def learn_many(self, decisions: Decisions) -> None:
        size, self._earlier = self.log.size, None
        with suppress(TypeError):  # what cannot be copied is made anew, should the need arise
            self._earlier = copy.deepcopy(self.agent)
        try:
            self._teach(decisions)
            super().learn_many(decisions)
        except BaseException:
            self.rewind(size)
            raise

    def rewind(self, size: int) -> None:
        super().rewind(size)
        if self._earlier is None:
            self.remake()
        else:
            self.agent = self._earlier

    def forget(self) -> None:
        super().forget()
        self.remake()

    def remake(self) -> None:
        self.agent = self._factory(self.problem, seed=self.seed)
        self._teach(self.log.decisions())

    def await_again(self, awaited: Records) -> None:
        super().await_again(awaited)
        if self._is_agent:
            self.agent._own_learner.at(0).await_again(awaited)

    def with_arm(self, problem: Problem) -> Self:
        if not hasattr(self.agent, "add_arm"):
            raise TypeError(f"{type(self.agent).__name__} has no add_arm")
        self.agent.add_arm()
        return super().with_arm(problem)

    def reseed(self, seed: int) -> None:
        if not self._is_agent:
            raise TypeError(f"{type(self.agent).__name__} is no Agent, so it cannot be given another seed")
        self.agent.seed = seed
        super().reseed(seed)

    def recommend(self, allowed: Flags = EVERY_ARM) -> int | None:
        self.require_data()
        if not allowed.all():
            return super().recommend(allowed)
        if self._is_agent and self._has_features:
            return self.agent.recommend(self.features.copy())
        return self.agent.recommend() if hasattr(self.agent, "recommend") else super().recommend()

    def _teach(self, decisions: Decisions) -> None:
        if self._is_agent:
            more = {"observations": decisions.features} if self._has_features else {}
            self.agent.update_many(decisions.arm, losses=decisions.loss, **more)
        else:
            for arm, loss, more in one_by_one(self.agent.update, decisions, None):
                self.agent.update(arm, loss=loss, **more)


def has_own_batches(agent: Any) -> bool:
    """Whether a user has written an `act_many` for this agent."""
    return agent.has_own_batches if isinstance(type(agent), AgentType) else hasattr(agent, "act_many")
