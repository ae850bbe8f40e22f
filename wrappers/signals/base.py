from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Self

import numpy as np

from risk_envs import checks
from risk_envs.checks import Floats, Integers, Numbers
from risk_envs.files import Json
from risk_envs.grouping import grouped
from risk_envs.measures import Measure

from ..moments import Moments
from ..running import Running


class Signal(ABC):
    """What one set of arms has shown, in all the `pulls` of every environment that shares them.

    Attributes:
        values: For each arm, the one number that its costs follow from; NaN until it is pulled.
    """

    def __init__(self, risk: Measure, n_arms: int) -> None:
        self.risk, self.values, self.pulls = risk, np.full(n_arms, np.nan), 0
        self._losses: dict[int, Running] = defaultdict(Running)

    def another(self) -> Self:
        """One that knows nothing yet."""
        return type(self)(self.risk, self.values.size)

    def given(self, features: Floats | None) -> Self:
        """This signal, for pulls that were made under these features."""
        return self

    def cost(self, arm: int, loss: float) -> float:
        """Learn from a pull, and return what it costs."""
        earlier = self.values[arm]
        self.pulls += 1
        self._renew([arm] if self._losses[arm].add(loss) else [])
        return float(self._cost(loss, earlier, self.values[arm]))

    def costs(self, arms: Integers, losses: Floats) -> Floats:
        """As `cost`, for pulls that were made at the same time."""
        earlier, (order, spans) = self.values[arms], grouped(arms)
        self.pulls += arms.size
        by_arm = losses[order]
        self._renew([arm for arm, start, end in spans if self._losses[arm].extend(by_arm[start:end])])
        return self._cost(losses, earlier, self.values[arms])

    def _renew(self, arms: list[int]) -> None:
        for arm in arms:
            self.values[arm] = self._value(self._losses[arm])

    def _value(self, losses: Running) -> float:
        """The value of an arm that has given these losses."""
        raise NotImplementedError

    def _cost(self, loss: Numbers, earlier: Numbers, value: Numbers) -> Numbers:
        """From the arm's values before the pull and after it. By default it is the latter."""
        return value

    @abstractmethod
    def relative(self, cost: Numbers, moments: Moments) -> Numbers:
        """The last cost or costs, free of units. The `moments` are kept for it, and outlast the arms."""

    def as_plain(self) -> Json:
        """For a file."""
        arms = [{"arm": arm, "value": self.values[arm], **losses.as_plain()} for arm, losses in self._losses.items()]
        return {"pulls": self.pulls, "arms": arms}

    def restored(self, plain: Json) -> Self:
        """This new signal, with what `as_plain` gave."""
        self.pulls = checks.integer("the number of pulls", plain["pulls"], 0)
        for each in plain["arms"]:
            arm = checks.integer("an arm", each["arm"], 0, self.values.size - 1)
            self._losses[arm], self.values[arm] = Running.from_plain(each), checks.number("a value", each["value"])
        return self
