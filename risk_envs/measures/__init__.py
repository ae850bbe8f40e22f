"""Risk measures of a loss. Lower is better, and `alpha=0.95` means the worst 5%."""

from .base import Measure
from .cvar import CVaR
from .mean import Mean
from .mean_cvar import MeanCVaR
from .mean_variance import MeanVariance
from .registry import MEASURES, as_measure
from .var import VaR

__all__ = ["MEASURES", "CVaR", "Mean", "MeanCVaR", "MeanVariance", "Measure", "VaR", "as_measure"]
