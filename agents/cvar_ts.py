from risk_envs import Problem
from risk_envs.measures import CVaR

from . import needs
from .compiled import CompiledAgent
from .core import race, tree
from .core.jit import inlined
from .core.ledger import Ledger
from .core.race import Race
from .core.rule import Rule


@inlined
def _observe(ledger: Ledger, state: Race, arm: int, loss: float) -> bool:
    tree.insert(state.forest, arm, loss)
    return False


class CVaRTS(CompiledAgent):
    """Thompson sampling under CVaR, with no model of the losses.

    Rule: to each arm's losses add one anchor at the lowest possible loss, draw flat Dirichlet weights over them, and
        pull the lowest CVaR.
    Assumes: bounded losses, for its guarantee of asymptotically optimal regret.
    Paper: B-CVTS of Baudry, Gautron, Kaufmann and Maillard (2021).
    Differences: an unknown lowest loss is replaced by one a little below all those seen. Only as many weights are
        drawn as decide the choice, which leaves its law as it is.
    """

    needs = (*needs.REGRET, needs.measure(CVaR))
    _rule = Rule("race", race.winner, _observe)

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        super().__init__(problem, seed)

    def _empty_state(self, capacity: int) -> Race:
        return Race.empty(self._link.compiled(self.problem.risk, by_curves=True), self.problem.n_arms, capacity)
