"""The measures that have a text form."""

import numpy as np

from .. import names
from .base import Measure
from .cpt import CPT
from .cvar import CVaR
from .entropic import Entropic
from .exponential_spectral import ExponentialSpectral
from .mean import Mean
from .mean_cvar import MeanCVaR
from .mean_variance import MeanVariance
from .power_spectral import PowerSpectral
from .var import VaR

MEASURES: dict[str, type[Measure]] = {
    "mean": Mean,
    "mean-variance": MeanVariance,
    "var": VaR,
    "cvar": CVaR,
    "mean-cvar": MeanCVaR,
    "exponential-spectral": ExponentialSpectral,
    "power-spectral": PowerSpectral,
    "entropic": Entropic,
    "cpt": CPT,
}


def as_measure(risk: Measure | str) -> Measure:
    """A measure, from itself or from its text form.

    >>> as_measure("mean-cvar:alpha=0.9,mean_weight=0.25")
    MeanCVaR(alpha=0.9, mean_weight=0.25)
    """
    if isinstance(risk, str):
        factory, options = names.parse("measure", risk, MEASURES)
        risk = factory(**options)
    if not isinstance(risk, Measure):
        raise TypeError(f"risk must be a measure, such as CVaR(0.95) or 'cvar:0.95', not {risk!r}")
    return risk


def signature(measure: Measure) -> list[float]:
    """The measure's values on a few fixed samples. They tell it from another of the same name, without its code."""
    return [measure.estimate(np.linspace(0.01, 1, size) ** 3 * scale) for size, scale in ((3, 1), (200, 1), (1000, 50))]
