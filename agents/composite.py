"""The agent that a class of the user's becomes under contexts, a window or a test for a change."""

import copy
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Self

from risk_envs import Problem

from .adapters import adapted
from .agent import Agent, Target
from .observed_features import ObservedFeatures


class Composite(Agent):
    """Gives an agent of your own one copy for each context, or a window. It is what your class then returns.

    Rule: each learner is told its context's arms and its share of the horizon. With a window of W updates, all contexts
    counted, the learners know the last W/2 to W of them.

    Assumes: a window in which each arm's tail is seen: under CVaR, W (1 - alpha) / K well above 1.

    Guarantee: the learner's, in each context. None with a window.

    Paper: [Gautron et al. (2022)](https://arxiv.org/abs/2210.04537) run B-CVTS so, for each soil type.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        learner: A factory `f(problem, seed=...)` of any object with `act` and `update`.
        window: The most updates that are remembered.
        contexts: "apart", or "ignore" for one learner in all.
        detect: Whether a learner is made anew when the law of one of its arms changes.

    Examples:
        >>> from agents import RiskLCB
        >>> agent = Composite(Problem(2, "cvar:0.9", contexts=["dry", "wet"]), 0, RiskLCB, window=1000)
        >>> agent.update_many([0, 1, 0, 1], losses=[10, 12, 30, 15], observations=["dry", "dry", "wet", "wet"])
        >>> agent.recommend("dry"), agent.recommend("wet")
        (0, 1)
    """

    def __init__(
        self,
        problem: Problem,
        seed: int | None,
        learner: Callable[..., Any],
        window: int | None = None,
        contexts: str = "apart",
        detect: bool = False,
    ) -> None:
        super().__init__(problem, seed)
        self._own_learner, self._adapter_options = adapted(learner, problem, self.seed, window, contexts, detect)
        self._specimen = learner(self._own_learner.at(0).problem, seed=self.seed)  # for what holds of all
        self._loss_check = self._specimen._loss_check if isinstance(self._specimen, Agent) else self._loss_check
        if isinstance(self._specimen, Agent) and self._specimen._is_only_its_learner:
            self._is_random, self._uniform_share = self._specimen._is_random, self._specimen._uniform_share
        if problem.features:
            self.reads_features = getattr(self._specimen, "reads_features", False)
            self._observed_features = ObservedFeatures(problem.features, self.reads_features)

    @property
    def options(self) -> Mapping[str, Any]:
        """The learner's options, with the window and the way with contexts."""
        return MappingProxyType({**getattr(self._specimen, "options", {}), **self._adapter_options})

    def choose(self) -> int:
        return self._own_learner.at(0).ask_rule()

    def save(self, path: Target, *, overwrite: bool = False) -> None:
        getattr(type(self._specimen), "_save", Agent._save)(self._specimen, path, self, overwrite)

    @classmethod
    def _sees_contexts(cls) -> bool:
        return True

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        return f"Composite({self._specimen!r}, {', '.join(f'{k}={v!r}' for k, v in self._adapter_options.items())})"


Agent._composite = Composite
