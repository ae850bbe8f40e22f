"""Any agent, learning each context apart, or forgetting."""

import copy
import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from risk_envs import Problem, checks, names
from risk_envs.checks import Flags, Floats, Integers
from risk_envs.subclasses import keeps

from . import arguments, saving
from .base import COMPOSITE_OPTIONS, Agent
from .compiled import CompiledAgent
from .guest import as_agent
from .keeping import Lock
from .learners import Learners
from .log import Log
from .needs import Unsuited
from .seeds import seed_or_random
from .supply import CourseSupply, Tick

_WAYS = ("apart", "ignore")


def composed(
    kind: Callable[..., object], problem: Problem, keywords: Mapping[str, Any], splits: bool
) -> "Composite | None":
    """That of `kind(problem, **keywords)`, if it `splits` or the keywords ask for one. Its own options come first."""
    ours = {name: keywords[name] for name in COMPOSITE_OPTIONS if name in keywords and not _takes(kind, name)}
    if not splits and getattr(problem, "contexts", None) and ours.keys() == {"window"}:
        raise Unsuited(
            "the agent reads the contexts itself, so no window can be put around it; "
            "add contexts='apart' to have it made once for each"
        )
    theirs = {name: value for name, value in keywords.items() if name not in (*ours, "seed")}
    return Composite(problem, keywords.get("seed"), partial(kind, **theirs), **ours) if splits or ours else None


def _takes(kind: Any, name: str) -> bool:
    return name in inspect.signature(kind.__init__ if inspect.isclass(kind) else kind).parameters


Agent._composed = composed


@Agent.register
class Composite:
    """What any regret agent becomes under contexts, or with a window. It has the methods of an `Agent`.

    Under contexts they take the `observation`: a context's position, or its name. `update` may leave that out only
    when exactly one `act` awaits its loss.

    Rule: one learner for each context, which is told that context's arms and its share of the horizon. With a window of
    W updates, all contexts counted, the learners know the last W/2 to W of them.

    Assumes: a window in which each arm's tail is seen: under CVaR, W (1 - alpha) / K well above 1.

    Guarantee: the learner's, in each context. None with a window.

    Paper: [Gautron et al. (2022)](https://arxiv.org/abs/2210.04537) run B-CVTS so, for each soil type.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        learner: A factory `f(problem, seed=...)`.
        window: The most updates that are remembered.
        contexts: "apart", or "ignore" for one learner in all.

    Examples:
        >>> from agents import RiskLCB
        >>> agent = RiskLCB(Problem(2, "cvar:0.9", contexts=["dry", "wet"]), seed=0, window=1000)
        >>> agent.update_many([0, 1, 0, 1], losses=[10, 12, 30, 15], observations=["dry", "dry", "wet", "wet"])
        >>> agent.recommend("dry"), agent.recommend("wet")
        (0, 1)
    """

    identifies = False

    def __init__(
        self,
        problem: Problem,
        seed: int | None,
        learner: Callable[..., object],
        window: int | None = None,
        contexts: str = "apart",
    ) -> None:
        if not isinstance(problem, Problem):
            raise TypeError(f"an agent takes a Problem, not {problem!r}")
        if contexts not in _WAYS:
            raise names.unknown("way with contexts", contexts, _WAYS)
        window = None if window is None else checks.integer("window", window, 2, checks.MAX_HORIZON)
        self.seed, self._options = seed_or_random(seed), {"window": window, "contexts": contexts}
        self._learners = Learners(partial(as_agent, learner), problem, self.seed, window, contexts == "apart")
        self._exclusive, self._awaiting = Lock(), Counter[int]()
        if self._learners.specimen.identifies:
            raise Unsuited("an agent that names the best arm can have no contexts and no window; use RiskLCB")

    @property
    def problem(self) -> Problem:
        return self._learners.problem

    @property
    def options(self) -> Mapping[str, Any]:
        """The learner's, and these two."""
        return MappingProxyType({**getattr(self._learners.specimen, "options", {}), **self._options})

    @property
    def has_own_batches(self) -> bool:
        """As the learner's."""
        return self._learners.specimen.has_own_batches

    @property
    def history(self) -> tuple[Integers, Floats]:
        """The arms and the losses of the updates that are remembered, in order."""
        with self._exclusive:
            return self._learners.log.columns()[:2]

    @property
    def pulls(self) -> Integers:
        """Of each arm in that history."""
        return np.bincount(self.history[0], minlength=self.problem.n_arms)

    def losses(self, arm: int) -> Floats:
        """Of one arm in that history."""
        arms, losses = self.history
        return losses[arms == arm]

    def act(self, observation: object = None, allowed: ArrayLike | None = None) -> int:
        """As `Agent.act`, among the arms that the context offers."""
        contexts = self.problem.contexts
        if allowed is not None or (contexts and contexts.offered):
            return self._choose(1, observation, allowed, {}).item()
        with self._exclusive:
            arm = self._learners.of(context := self._context(observation)).act(observation)
            self._awaiting[context] += 1
        return arm

    def act_many(self, n: int, observation: object = None, allowed: ArrayLike | None = None) -> Integers:
        """As `Agent.act_many`, for one context."""
        with self._exclusive:
            learner, arms = self._learners.of(context := self._context(observation)), self._learners.arms_of(context)
            if not learner.has_own_batches:
                return self._choose(n, observation, allowed, {})
            mask = self._allowed(observation, allowed)[arms]
            chosen = np.asarray(learner.act_many(n) if mask.all() else learner.act_many(n, allowed=mask))
            for extreme in (chosen.min(), chosen.max()) if chosen.size else ():
                checks.integer("the chosen arm", extreme, 0, arms.size - 1)
            self._awaiting += {context: chosen.size}
        return arms[chosen]

    def begin_batch(self) -> Callable[..., int]:
        """As `Agent.begin_batch`. Each choice may be of another context."""
        pending: dict[int, Integers] = {}
        return lambda observation=None, allowed=None: self._choose(1, observation, allowed, pending).item()

    def _choose(self, n: int, observation: object, allowed: ArrayLike | None, pending: dict[int, Integers]) -> Integers:
        with self._exclusive:
            learner, arms = self._learners.of(context := self._context(observation)), self._learners.arms_of(context)
            so_far = pending.setdefault(context, np.zeros(arms.size, np.int64))
            mask = self._allowed(observation, allowed)[arms]
            chosen = learner._choose_batch(n, mask, lambda: learner.act(observation), so_far)
            self._awaiting += {context: chosen.size}
        return arms[chosen]

    def _context(self, observation: object) -> int:
        return self._learners.contexts.position(observation) if self._learners.contexts else 0

    def _allowed(self, observation: object, allowed: ArrayLike | None) -> Flags:
        n_arms, contexts = self.problem.n_arms, self.problem.contexts
        mask = np.ones(n_arms, bool) if allowed is None else arguments.mask(allowed, n_arms)
        if contexts and contexts.offered:
            mask &= contexts.masks(n_arms)[context := contexts.position(observation)]
            if not mask.any():
                raise ValueError(f"no arm is allowed of those that the context {contexts.names[context]!r} offers")
        return mask

    def update(
        self,
        arm: int,
        *positional: object,
        loss: float | None = None,
        reward: float | None = None,
        observation: object = None,
    ) -> None:
        """As `Agent.update`."""
        contexts = self._learners.contexts
        loss = self._learners.specimen._checked(arguments.loss_of(positional, loss, reward))
        arm = checks.integer("the arm", arm, 0, self.problem.n_arms - 1)
        with self._exclusive:
            context = self._awaited() if contexts and observation is None else self._context(observation)
            if contexts and contexts.offered and arm not in contexts.offered[context]:
                raise contexts.not_offered(context, arm)
            self._learners.learn(arm, loss, context)
            self._answer(context, 1)

    def _awaited(self) -> int:
        if (count := self._awaiting.total()) != 1:
            raise ValueError(
                f"{count:,} choices await their losses, so this one's context is unknown; give observation="
            )
        return next(iter(self._awaiting))

    def _answer(self, context: int, count: int) -> None:
        if (left := self._awaiting.pop(context, 0) - count) > 0:
            self._awaiting[context] = left

    def update_many(
        self,
        arms: ArrayLike,
        *positional: object,
        losses: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
        observations: ArrayLike | None = None,
    ) -> None:
        """As `Agent.update_many`. Under contexts it needs the `observations`."""
        pulled, values = arguments.pulls_of(arms, positional, losses, rewards, self.problem.n_arms)
        if pulled.size:
            contexts, values = self._contexts_of(pulled, observations), self._learners.specimen._checked_block(values)
            with self._exclusive:
                self._learners.learn_many(pulled, values, contexts)
                counts = np.bincount(contexts)
                for context in counts.nonzero()[0].tolist():
                    self._answer(context, counts.item(context))

    def _contexts_of(self, arms: Integers, observations: ArrayLike | None) -> Integers:
        if not (contexts := self._learners.contexts):
            return np.zeros(arms.size, np.int32)
        if observations is None:
            raise ValueError("the problem has contexts, so update_many needs that of each loss; give observations=")
        if (positions := contexts.positions(observations)).size != arms.size:
            raise ValueError(f"there are {arms.size:,} arms but {positions.size:,} observations")
        if contexts.offered:
            for row in np.flatnonzero(~contexts.masks(self.problem.n_arms)[positions, arms])[:1]:
                raise contexts.not_offered(positions[row], arms[row])
        return positions

    def add_arm(self) -> int:
        """As `Agent.add_arm`. Every context offers it."""
        with self._exclusive:
            learners, arm, contexts = self._learners, self.problem.n_arms, self.problem.contexts
            if contexts and contexts.offered:
                contexts = replace(contexts, offered=tuple((*arms, arm) for arms in contexts.offered))
            wider = replace(self.problem, n_arms=arm + 1, contexts=contexts)
            learners.of(0)._refuse_new_arm()
            learners.torn = True
            for learner in learners.made.values():
                learner.add_arm()
            learners.pose(wider)
            learners.settle()
        return arm

    def recommend(self, observation: object = None) -> int:
        """The arm believed best in that context."""
        with self._exclusive:
            learner = self._learners.of(context := self._context(observation))
            return int(self._learners.arms_of(context)[learner.recommend()])

    @property
    def runs_compiled(self) -> bool:
        """Whether `follow` is what `act` and `update` would do."""
        specimen, playing = self._learners.specimen, ("act", "begin_batch", "update")
        return isinstance(specimen, CompiledAgent) and specimen.runs_compiled and keeps(self, Composite, playing)

    def follow(self, supply: CourseSupply, tick: Tick) -> None:
        """As `CompiledAgent.follow`. The regimes are the contexts, if the problem has any."""
        with self._exclusive:
            self._learners.follow(supply, tick)

    def save(self, path: str | PathLike[str]) -> None:
        """As `Agent.save`."""
        with self._exclusive:
            learners = self._learners
            learners.of(0)  # so that there is one, and all are whole
            past = dict(zip(("arms", "losses", "contexts"), learners.log.columns(), strict=True))
            past |= {
                "first": np.array(learners.log.first),
                "awaiting": np.array([*self._awaiting.items()], np.int64).reshape(-1, 2),
                "learners": np.array([*learners.made]),
                "rng": np.array([learner._past()[2] for learner in learners.made.values()]),
            }
            saving.save(path, learners.specimen, self.problem, self.seed, self.options, past)

    def _relive(self, arms: Integers, losses: Floats, contexts: Integers, first: Integers, **more: np.ndarray) -> None:
        """From the arrays of a file, which are not trusted."""
        learners = self._learners
        learners.log, learners.made = Log(checks.integer("its first update", first, 0)), {}
        if arms.size >= learners.updates_left or (first and not self._options["window"]):
            raise ValueError("its history does not fit its window")
        self.update_many(arms, losses=losses, observations=contexts)
        for context, rng in zip(more["learners"].tolist(), more["rng"], strict=True):
            learner = learners.of(self._context(context))
            learner._relive(*learner.history, rng)
        self._awaiting = +Counter({self._context(context): int(count) for context, count in more["awaiting"]})

    def __getstate__(self) -> dict[str, object]:
        with self._exclusive:  # so that all the learners are of one moment
            return vars(self) | {"_learners": self._learners.snapshot(), "_awaiting": self._awaiting.copy()}

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        ours = ", ".join(f"{key}={value!r}" for key, value in self._options.items())
        return f"Composite({self._learners.specimen!r}, {ours})"
