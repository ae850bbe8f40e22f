import math
from dataclasses import dataclass, field

from ..arms import Arm
from ..checks import Numbers
from .base import Equivariance
from .rank_dependent import RankDependent
from .user_curve import LOSSES, SHARES, Curve, UserCurve


def _unchanged(loss: Numbers) -> Numbers:
    return loss


@dataclass(frozen=True, repr=False)
class Distortion(RankDependent):
    """The worst share s of the losses gets the weight g(s); g must rise from g(0) = 0 to g(1) = 1.

    The risk is the integral of g(P(X > x)) over x > 0, less that of 1 - g(P(X > x)) over x < 0, as in
    [Wang (1996)](https://doi.org/10.2143/AST.26.1.563234). With an increasing `utility`, applied to the losses first,
    this is the rank-dependent expected utility of [Quiggin (1982)](https://doi.org/10.1016/0167-2681(82)90008-7).

    Args:
        g: The distortion, a function on [0, 1].
        utility: An increasing function of the loss; by default the loss itself.

    Examples:
        >>> Distortion(lambda s: s**0.5).estimate([0, 0, 0, 1])
        0.5
    """

    g: Curve
    utility: Curve | None = None
    _formula_fields = ()
    _g: UserCurve = field(init=False, repr=False, compare=False)
    _utility: UserCurve = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        g = UserCurve("the distortion g", self.g, SHARES)
        g.require_rising()
        g.require(abs(g(0.0)) <= 1e-9 and abs(g(1.0) - 1) <= 1e-9, "run from g(0) = 0 to g(1) = 1")
        utility = UserCurve("the utility", _unchanged if self.utility is None else self.utility, LOSSES)
        utility.require_rising(everywhere=False)
        self._set(_g=g, _utility=utility)

    def distortion(self, share: Numbers) -> Numbers:
        return self._g(share)

    def valuation(self, loss: Numbers) -> Numbers:
        return self._utility(loss)

    @property
    def _curves(self) -> tuple[str, ...]:
        return ("distortion",) if self.utility is None else ("distortion", "valuation")

    @property
    def equivariance(self) -> Equivariance | None:
        return Equivariance(1.0, 1) if self.utility is None else None

    @property
    def explosive(self) -> bool:
        return self._utility.grows_exponentially()

    def _true_risk(self, arm: Arm) -> float:
        weighs_the_tail = self.distortion(1e-12) > 0
        return math.inf if weighs_the_tail and self._diverges_on(arm) else super()._true_risk(arm)

    def lipschitz(self, loss_range: float = math.inf) -> float:
        return self._g.steepest() * (1.0 if self.utility is None else self._utility.steepest())
