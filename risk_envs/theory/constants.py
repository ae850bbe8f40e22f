"""Constants that both a rule and its theorem use."""

import math
from fractions import Fraction

PROVEN_GROWTH, PROVEN_OFFSET = 32 * math.sqrt(math.e), 256 * math.sqrt(2)
"""Risk-LCB's proven radius is sigma (PROVEN_GROWTH sqrt(ln t) + PROVEN_OFFSET) / sqrt(N)."""


def logbar(n_arms: int) -> Fraction:
    """1/2 + 1/2 + 1/3 + ... + 1/K, of Successive Rejects."""
    return Fraction(1, 2) + sum(Fraction(1, count) for count in range(2, n_arms + 1))
