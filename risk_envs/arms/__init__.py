"""Loss distributions. `3 + 2 * arm` shifts and scales any of them."""

from .base import Arm
from .convert import as_arm, as_arms
from .families import Beta, Exponential, Gaussian, LogNormal, Lomax, Pareto, StudentT, Uniform
from .finite import Bernoulli, Constant, Empirical, Finite
from .mixture import Mixture

__all__ = [
    "Arm",
    "Bernoulli",
    "Beta",
    "Constant",
    "Empirical",
    "Exponential",
    "Finite",
    "Gaussian",
    "LogNormal",
    "Lomax",
    "Mixture",
    "Pareto",
    "StudentT",
    "Uniform",
    "as_arm",
    "as_arms",
]
