"""A starting point for the measures that search for a level."""

import numpy as np

from ..checks import Floats


def body(atoms: Floats, weights: Floats) -> tuple[float, float]:
    """The median and a width around it, which no heavy tail can drag away. Only a sure loss has a width of 0."""
    below = np.cumsum(weights)
    width = atoms[np.searchsorted(below, 0.9)] - atoms[np.searchsorted(below, 0.1)]
    median = atoms[np.searchsorted(below, 0.5)]
    return median, width if width > 0 else (weights * np.abs(atoms - median)).sum()
