from risk_envs import Problem
from risk_envs.measures import CVaR

from ..needs import ANY_REGRET, Need
from .non_parametric_ts import NonParametricTS


def _has_cvar(problem: Problem) -> bool:
    return isinstance(problem.risk, CVaR) or isinstance(problem.constraint, CVaR)


class CVaRTS(NonParametricTS):
    """Thompson sampling under CVaR, with no model of the losses.

    Rule: that of `NonParametricTS`. CVaR may be the measure to minimise, or the constraint.

    Assumes: nothing, but for its guarantee.

    Guarantee: asymptotically optimal regret on bounded losses whose lowest is known, for the paper's rule.

    Paper: B-CVTS of [Baudry, Gautron, Kaufmann and Maillard (2021)](https://arxiv.org/abs/2012.05754).

    Differences: none where alpha is 0.5 or more and the lowest loss is known; else those of `NonParametricTS`.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        anchor: "adaptive", or "lowest" for the papers' rule.

    Examples:
        >>> agent = CVaRTS(Problem(2, "cvar:0.5"), seed=0)
        >>> for arm in [0, 1] * 40:
        ...     agent.update(arm, loss=1 - arm)
        >>> agent.act()
        1
    """

    needs = (*ANY_REGRET, Need("the measure CVaR", _has_cvar))
