from risk_envs.measures import CVaR

from . import needs
from .non_parametric_ts import NonParametricTS


class CVaRTS(NonParametricTS):
    """Thompson sampling under CVaR, with no model of the losses.

    Rule: that of `NonParametricTS`.
    Assumes: nothing, but for its guarantee.
    Guarantee: asymptotically optimal regret on bounded losses.
    Paper: B-CVTS of Baudry, Gautron, Kaufmann and Maillard (2021).
    Differences: an unknown lowest loss is replaced by one a little below all those seen.
    """

    needs = (*needs.REGRET, needs.measure(CVaR))
