"""The base of the rules with few, long rounds: the pulls are compiled, and NumPy decides between the rounds."""

from abc import abstractmethod
from typing import Any, NamedTuple

from risk_envs.checks import Floats

from ..core import shelves
from ..core.jit import inlined
from ..core.ledger import Ledger
from ..core.shelves import Shelves
from . import plan
from .base import IdentificationAgent
from .plan import Plan


class _State(NamedTuple):
    plan: Plan
    losses: Shelves


@inlined
def _keep(ledger: Ledger, state: _State, arm: int, loss: float) -> None:
    shelves.append(state.losses, arm, loss)


class PhasedAgent(IdentificationAgent):
    """Whatever changes from round to round lives in the plan, which a copy rebuilds from the history."""

    _rule = plan.rule("phased", _keep)

    @abstractmethod
    def _decide(self, rounds: int) -> None:
        """After `rounds` rounds, from 0 on: call `_request` or `_name`."""

    def _empty_state(self, capacity: int) -> _State:
        return _State(Plan.empty(self._tie_order), Shelves.empty(self.problem.n_arms, capacity))

    def _begin(self) -> None:
        while not (self._plan.status["owed"][0] or self.done):
            self._decide(int(self._plan.status["round"][0]))

    def _after_kernel(self, steps: int) -> None:
        super()._after_kernel(steps)
        self._begin()

    def _sample(self, arm: int) -> Floats:
        return self._state.losses.of(arm)

    def _request(self, arms: Any, target: int) -> None:
        self._plan.request_all(arms, target, self.pulls)

    def _name(self, arms: Any) -> None:
        self._plan.arms["named"][arms] = self._plan.status["done"] = True
