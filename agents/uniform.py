from risk_envs import Problem

from .compiled import CompiledAgent
from .core import variates
from .core.jit import inlined
from .core.ledger import Ledger
from .core.rule import Rule


@inlined
def _choose(ledger: Ledger, state: tuple[()]) -> int:
    return variates.below(ledger.rng, ledger.arms.size)


class Uniform(CompiledAgent):
    """Pulls an arm at random: the regret of learning nothing."""

    _rule = Rule("uniform", _choose)

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        super().__init__(problem, seed)

    def _empty_state(self, capacity: int) -> tuple[()]:
        return ()
