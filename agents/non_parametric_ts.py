from risk_envs import Problem

from .compiled import CompiledAgent
from .core import race
from .core.race import Race


class NonParametricTS(CompiledAgent):
    """Thompson sampling under any measure, with no model of the losses.

    Rule: to each arm's losses add one anchor at the lowest possible loss, draw flat Dirichlet weights over them, and
        pull the lowest risk. Only as many weights are drawn as decide the choice, which leaves its law as it is.
    Assumes: nothing, but for its guarantee.
    Guarantee: asymptotically optimal regret on bounded losses, under the mean, CVaR, and the paper's class of
        continuous measures.
    Paper: Riou and Honda (2020); Chang and Tan (2022).
    Differences: an unknown lowest loss is replaced by one a little below all those seen.
    """

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        super().__init__(problem, seed)

    def _prior(self) -> tuple[float, ...]:
        return ()

    def _empty_state(self, capacity: int) -> Race:
        return Race.empty(
            self._link.compiled(self.problem.risk, by_curves=True), self.problem.n_arms, capacity, self._prior()
        )

    def _begin(self) -> None:
        self._rule = race.rule(self.problem.risk, self._state.measure)
