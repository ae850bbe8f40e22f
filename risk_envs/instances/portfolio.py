from ..arms import Arm, StudentT

# The mean monthly return in percent, its scale, and the degrees of freedom.
_HOLDINGS = {
    "equities": (0.7, 3.2, 4),
    "venture": (1.2, 5.0, 3),
    "bonds": (0.3, 1.1, 8),
    "carry trade": (0.5, 0.9, 2.5),
    "balanced": (0.5, 1.8, 5),
}


def portfolio() -> dict[str, Arm]:
    """Synthetic: five holdings with Student t returns; the loss is minus the monthly return, in percent."""
    return {name: scale * StudentT(df) - mean for name, (mean, scale, df) in _HOLDINGS.items()}
