"""All that an agent may know."""

import copy
import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from . import checks, names
from .contexts import Contexts, ContextsLike, as_contexts, offering
from .features import Features, FeaturesLike, as_features
from .measures import Measure, as_measure

Answer = int | list[int] | None
"""An arm; a list of them if m > 1; None for "no arm is feasible"."""


@dataclass(frozen=True, init=False)
class Problem:
    """A bandit problem, without its ground truth.

    Args:
        n_arms: The number of arms, or their names.
        risk: The measure to minimise, or its text form.
        horizon: The number of pulls, if known. A fixed budget is a horizon.
        support: Bounds on every arm's losses.
        sigma: A sub-Gaussian parameter that holds for every arm, if there is one.
        outcomes: Every possible loss, if they are few and known. They narrow the support.
        delta: The largest probability of a wrong answer, for identification at fixed confidence.
        epsilon: The slack in a right answer: in the level under VaR, otherwise in the risk's own units.
        m: How many arms an answer names.
        constraint: A second measure. Only arms for which it is at most `limit` are feasible.
        limit: See `constraint`.
        contexts: If one is observed before each pull: their number, their names, or a dict from those to probabilities.
        features: If a vector of them is observed instead: their number, their names, or a dict from each name to its
            categories, or to None if it is numeric.
        offered: A dict from a context to the arms that it offers, by name or by number. Any other offers all.
        arm_names: How `dataclasses.replace` hands the names on; they are dropped if it changes `n_arms`. Names play no
            part in whether two problems are equal.

    Examples:
        >>> Problem(3, "cvar:0.9", contexts=["day", "night"]).contexts.shares
        (0.5, 0.5)
        >>> Problem(["bus", "car"], "mean", contexts=["day", "night"], offered={"night": ["car"]}).contexts.offered
        ((0, 1), (1,))
    """

    n_arms: int
    risk: Measure
    horizon: int | None
    support: tuple[float, float]
    sigma: float | None
    outcomes: tuple[float, ...] | None
    delta: float | None
    epsilon: float
    m: int
    constraint: Measure | None
    limit: float | None
    contexts: Contexts | None = None
    features: Features | None = None
    arm_names: tuple[str, ...] | None = field(default=None, compare=False)

    def __init__(
        self,
        n_arms: int | Iterable[str],
        risk: Measure | str,
        horizon: int | None = None,
        support: tuple[float, float] = (-math.inf, math.inf),
        sigma: float | None = None,
        *,
        outcomes: ArrayLike | None = None,
        delta: float | None = None,
        epsilon: float = 0.0,
        m: int = 1,
        constraint: Measure | str | None = None,
        limit: float | None = None,
        contexts: ContextsLike | None = None,
        features: FeaturesLike | None = None,
        offered: Mapping[str, Iterable[int | str]] | None = None,
        arm_names: Iterable[str] | None = None,
    ) -> None:
        if isinstance(n_arms, Iterable) and not isinstance(n_arms, str) and getattr(n_arms, "shape", None) != ():
            n_arms = len(arm_names := _checked_names(n_arms))
        elif arm_names is not None and len(arm_names := _checked_names(arm_names)) != n_arms:
            arm_names = None
        support = checks.support(support)
        listed = None if outcomes is None else tuple(np.unique(checks.vector("outcomes", outcomes)).tolist())
        if listed:
            checks.integer("the number of outcomes", len(listed), 1, checks.MAX_OUTCOMES)
            support = checks.loss(listed[0], support), checks.loss(listed[-1], support)
        self.__dict__.update(
            outcomes=listed,
            n_arms=checks.integer("n_arms", n_arms, 1, checks.MAX_ARMS),
            risk=as_measure(risk),
            horizon=None if horizon is None else checks.integer("horizon", horizon, 1, checks.MAX_HORIZON),
            support=support,
            sigma=None if sigma is None else checks.number("sigma", sigma, 0, closed=True),
            delta=None if delta is None else checks.level("delta", delta),
            epsilon=checks.number("epsilon", epsilon, 0, closed=True),
            m=checks.integer("m", m, 1),
            constraint=None if constraint is None else as_measure(constraint),
            limit=None if limit is None else checks.number("limit", limit),
            contexts=None if contexts is None else as_contexts(contexts),
            features=None if features is None else as_features(features),
            arm_names=arm_names,
        )
        if offered is not None:
            if not self.contexts:
                raise ValueError("offered says which arms each context has, so it needs contexts")
            numbers = {name: [*map(self.arm_number, arms)] for name, arms in offered.items()}
            vars(self)["contexts"] = offering(self.contexts, numbers, self.n_arms)
        if self.features and self.contexts:
            raise ValueError("a problem has contexts or features; give the contexts as one categorical feature")
        if self.contexts:
            self.contexts.check_arms(self.n_arms)
        self.risk.relaxed(self.epsilon)  # which refuses an epsilon that the measure cannot take
        if self.m > 1:
            self.check_choice()
        if (constraint is None) != (limit is None):
            raise ValueError("a constraint and its limit go together, as in constraint='var:0.9', limit=5")
        if constraint is not None and self.m > 1:
            raise ValueError("a constraint goes with m=1 only")

    @property
    def loss_range(self) -> float:
        """The width of the support; infinite unless both its ends are known."""
        return self.support[1] - self.support[0]

    @property
    def sub_gaussian(self) -> float | None:
        """`sigma`, or else half the range (Hoeffding's lemma), if either is known."""
        return self.loss_range / 2 if self.sigma is None and math.isfinite(self.loss_range) else self.sigma

    @property
    def width(self) -> int:
        """The length of its vector of features; 0 if it has none."""
        return self.features.width if self.features else 0

    def arm_number(self, arm: object) -> int:
        """The number of an arm that is given by its name, as text, or by that number."""
        if not isinstance(arm, str):
            return checks.integer("the arm", arm, 0, self.n_arms - 1)
        if arm not in self._arm_numbers:
            raise names.unknown("arm", str(arm), self._arm_numbers)
        return self._arm_numbers[arm]

    def arm_name(self, arm: int) -> str:
        """The inverse of `arm_number`. Arms that have no names go by their numbers, as text."""
        return self.arm_names[arm] if self.arm_names else str(arm)

    @cached_property
    def _arm_numbers(self) -> dict[str, int]:
        return {self.arm_name(arm): arm for arm in range(self.n_arms)}

    def within_context(self, n_arms: int, horizon: int | None) -> "Problem":
        """The problem of a learner that has some of the arms and steps, and no contexts. Nothing is checked again."""
        part = copy.copy(self)
        vars(part).update(n_arms=n_arms, horizon=horizon, contexts=None, arm_names=None)
        vars(part).pop("_arm_numbers", None)
        return part

    def check_choice(self) -> None:
        """Raise unless there is something to identify."""
        if self.m >= self.n_arms:
            raise ValueError(f"m must be below the number of arms, {self.n_arms}, not {self.m}")

    def check_budget(self) -> None:
        """Raise unless the budget reaches beyond one pull of each arm."""
        if self.horizon is not None and self.horizon <= self.n_arms:
            raise ValueError(f"the budget must exceed the number of arms, {self.n_arms}, but is {self.horizon}")


def _checked_names(given: Iterable[str]) -> tuple[str, ...]:
    listed = tuple(given)
    if isinstance(given, Set) or not all(isinstance(name, str) for name in listed):
        raise TypeError("the arms' names must be a list of texts, since a number is an arm's position")
    if len(set(listed)) < len(listed):
        raise ValueError(f"two arms are named {str(max(listed, key=listed.count))!r}")
    return tuple(map(str, listed))
