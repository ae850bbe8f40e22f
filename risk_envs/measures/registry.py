"""The measures that have a text form."""

import inspect
import re
from collections.abc import Mapping

import numpy as np

from .. import names
from ..subclasses import supersedes
from .base import Measure
from .cpt import CPT
from .cvar import CVaR
from .entropic import Entropic
from .evar import EVaR
from .expectile import Expectile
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
    "evar": EVaR,
    "expectile": Expectile,
    "cpt": CPT,
}
_OTHER_NAMES = dict.fromkeys(["p", "q", "percentile", "quantile", "var"], "var") | {"evar": "evar"}
_OTHER_NAMES |= dict.fromkeys(["cvar", "es", "tvar", "avar", "cte"], "cvar")


def as_measure(risk: Measure | str) -> Measure:
    """A measure, from itself or from its text form.

    Args:
        risk: A `Measure`; or a name in `MEASURES`, with any options after a colon, in order or by keyword, as in
            "cvar:0.9"; or "my_module:MyMeasure".

    Examples:
        >>> as_measure("mean-cvar:alpha=0.9,mean_weight=0.25")
        MeanCVaR(alpha=0.9, mean_weight=0.25)
    """
    if isinstance(risk, str):
        _refuse_shorthand(risk)
        factory, options = names.parse("measure", risk, MEASURES)
        risk = factory(**options)
    if isinstance(risk, Mapping):
        raise TypeError(
            f"{risk} does not say which measure it is. EnvSpec.to_json() keeps no more of a measure of your own, "
            "so give that by its text form, 'my_module:MyMeasure'"
        )
    if not isinstance(risk, Measure):
        raise TypeError(f"risk must be a measure, such as CVaR(0.95) or 'cvar:0.95', not {risk!r}")
    if "estimate" in vars(risk) or supersedes(type(risk), "estimate", "risk"):
        raise TypeError(
            f"{type(risk).__name__} overrides estimate, which agents and true risks never call; "
            "override risk(atoms, weights), from which all three follow"
        )
    return risk


def _refuse_shorthand(text: str) -> None:
    """Other fields write p99, ES 97.5 or CVaR(0.95). Some count the level from the other end, so none is assumed."""
    found = re.fullmatch(rf"({'|'.join(_OTHER_NAMES)})[ _@(:-]*(\d*\.?\d+)[%)]*", text.lower().replace("median", "p50"))
    if found and text.lower().partition(":")[0].strip() not in MEASURES and float(found[2]) not in (0, 100):
        level = float(found[2])
        while level >= 1:
            level /= 100 if level < 100 else 10
        raise ValueError(f"unknown measure {text!r}; did you mean '{_OTHER_NAMES[found[1]]}:{level:.10g}'?")


def registered(measure: object) -> tuple[str, dict[str, object]] | None:
    """The name and the options from which a measure can be made again, if it has a text form."""
    for name, kind in MEASURES.items():
        if type(measure) is kind:
            return name, {key: getattr(measure, key) for key in inspect.signature(kind).parameters}
    return None


def as_plain(arguments: Mapping[str, object]) -> dict[str, object]:
    """`arguments`, with each measure in its text form if it has one. Only that survives `EnvSpec.to_json`.

    Examples:
        >>> as_plain({"risk": CVaR(0.9), "horizon": 10})
        {'risk': 'cvar:alpha=0.9', 'horizon': 10}
    """
    plain = dict(arguments)
    for key, value in arguments.items():
        if found := registered(value):
            options = ",".join(f"{option}={number!r}" for option, number in found[1].items())
            plain[key] = f"{found[0]}:{options}".removesuffix(":")
    return plain


def signature(measure: Measure) -> list[float]:
    """The measure's values on a few fixed samples. They tell it from another of the same name, without its code."""
    return [measure.estimate(np.linspace(0.01, 1, size) ** 3 * scale) for size, scale in ((3, 1), (200, 1), (1000, 50))]
