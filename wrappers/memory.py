"""What a `RiskReward` knows of one set of arms."""

from risk_envs import checks
from risk_envs.files import Json

from .keys import Context
from .signals import Signal


class Memory:
    """A signal for each context. With a window there are two sets: both learn, and the older sets the costs.

    Every half window the older is dropped and a new one begun, so the costs rest on the last W/2 to W steps.
    """

    def __init__(self, blank: Signal, window: int | None) -> None:
        self._blank, self._half = blank, (window or 0) // 2
        self._sets: list[dict[Context, Signal]] = [{}]
        self._steps = 0

    def signals(self, context: Context) -> list[Signal]:
        """The signals that must learn from a pull in this context, the older first."""
        return [each.get(context) or each.setdefault(context, self._blank.another()) for each in self._sets]

    def step(self) -> None:
        """Once a step's pulls are learnt."""
        self._steps += 1
        if self._half and self._steps % self._half == 0:
            self._sets = [self._sets[-1], {}]

    def as_plain(self) -> Json:
        """For a file."""
        sets = [[[context, signal.as_plain()] for context, signal in each.items()] for each in self._sets]
        return {"steps": self._steps, "sets": sets}

    def restore(self, plain: Json) -> None:
        """From what `as_plain` gave."""
        self._steps = checks.integer("the number of steps", plain["steps"], 0)
        checks.integer("the number of sets of signals", len(plain["sets"]), 1, 2 if self._half else 1)
        self._sets = [{key: self._blank.another().restored(one) for key, one in each} for each in plain["sets"]]
