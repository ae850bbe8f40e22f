from dataclasses import dataclass, field

from .mean_cvar import MeanCVaR


@dataclass(frozen=True)
class CVaR(MeanCVaR):
    """Conditional value at risk: the mean of the worst 1 - alpha of the losses, the boundary atom split.

    >>> round(CVaR(0.95).estimate([0] * 98 + [100] * 2), 9)
    40.0
    """

    mean_weight: float = field(default=0.0, init=False, repr=False)
