from typing import cast

from risk_envs import Problem, checks
from risk_envs.measures import CVaR

from .._kernels import anchors, dirichlet, tail_draw
from .._kernels.anchors import Anchoring
from .._kernels.dirichlet import Posteriors
from .._kernels.tail_draw import Tails
from ..compiled import CompiledAgent

_MOST_TAIL_WEIGHTS, _FEW_OUTCOMES = 5000, 16


class NonParametricTS(CompiledAgent):
    """Thompson sampling under any measure, with no model of the losses.

    Rule: to each arm's losses add one anchor at the lowest possible loss, draw flat Dirichlet weights over them, and
    pull the lowest risk. Only as many weights are drawn as decide the choice, which leaves its law as it is: under CVaR
    those of the tail, and otherwise, or once the tails are long, those of ever smaller blocks.

    Assumes: nothing, but for its guarantee.

    Guarantee: for `anchor="lowest"`, asymptotically optimal regret under the mean and CVaR, on bounded losses whose
    lowest is known. None under other measures: Chang and Tan's proof is for `MultinomialTS`.

    Paper: [Riou and Honda (2020)](https://proceedings.mlr.press/v117/riou20a.html);
    [Chang and Tan (2022)](https://arxiv.org/abs/2108.11345). Their rule is `anchor="lowest"`.

    Differences: an unknown lowest loss is replaced by one a little below all those seen. By default, under a measure
    that reads more than the worse half of the losses, the anchor adapts: an arm is given every benefit of the doubt for
    a quota of pulls, of order n^(2/3) if the lowest loss is known and else ln^2 n, and is then anchored a little below
    its own losses.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        anchor: "adaptive", or "lowest" for the papers' rule.

    Examples:
        >>> agent = NonParametricTS(Problem(2, "exponential-spectral:5"), seed=0)
        >>> for arm in [0, 1] * 40:
        ...     agent.update(arm, loss=1 - arm)
        >>> agent.act()
        1
    """

    def __init__(self, problem: Problem, seed: int | None = None, anchor: str = "adaptive") -> None:
        super().__init__(problem, seed, anchor=anchors.checked(anchor))

    def _prior(self) -> tuple[float, ...]:
        return ()

    def _empty_state(self, capacity: int) -> Tails | Posteriors:
        problem, measure = self.problem, self._link.compiled(self.problem.risk)
        anchoring = Anchoring.of(self.options.get("anchor", "lowest"), measure, problem)
        if self._kept_history.steps < (last_step := self._tail_draws_until()):
            return Tails.empty(problem, capacity, anchoring, cast(CVaR, problem.risk).alpha, last_step)
        return Posteriors.empty(measure, problem, capacity, self._prior(), anchoring)

    def _begin(self) -> None:
        if self._kept_history.steps < self._tail_draws_until():
            self._rule = tail_draw.RULE
        else:
            self._rule = dirichlet.rule(self._state.measure, self.problem.risk.as_formula())

    def _tail_draws_until(self) -> int:
        """The number of pulls from which on splitting blocks costs less than drawing each weight in the tails."""
        formula, outcomes = self.problem.risk.as_formula(), self.problem.outcomes
        if not (formula and formula.owner is CVaR) or self._prior() or (outcomes and len(outcomes) <= _FEW_OUTCOMES):
            return 0
        return min(int(_MOST_TAIL_WEIGHTS / formula.reach), checks.MAX_HORIZON + 1)

    def _after_kernel(self) -> None:
        super()._after_kernel()
        if self._rule is tail_draw.RULE and self._kept_history.steps >= self._state.last_step:
            self._start()  # the blocks catch up with the history by themselves
