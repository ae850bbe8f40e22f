"""What a measure tells the compiler in `agents`, which then runs the measure's own methods."""

from dataclasses import dataclass

import numpy as np

from ..checks import Floats
from .user_curve import UserCurve

CURVES = ("distortion", "gain_distortion", "valuation")
"""The methods of a rank-dependent measure that its `risk` may call."""


@dataclass(frozen=True)
class Formula:
    """A promise that numba can compile `risk`, with a `self` that has only the `fields`, `user_curves` and `CURVES`.

    The fields travel in an array, so one compiled formula serves every value of them.

    Attributes:
        owner: The class that makes the promise.
        fields: By name: numbers, or a single table as a structured array.
        user_curves: By name, the functions that the user gave.
        curves: Which of the `CURVES` decide the risk. Only a rank-dependent measure has any.
        curved: As in `RankDependent`, and so are `reach`, `kinked` and `concave`.
        gamma: For mean-variance, which running moments give with no call at all.
    """

    owner: type
    fields: dict[str, float | np.ndarray]
    user_curves: dict[str, UserCurve]
    curves: tuple[str, ...] = ()
    curved: tuple[float, float] = (0.0, 1.0)
    reach: float = 1.0
    kinked: bool = False
    concave: bool = False
    gamma: float | None = None

    @property
    def table(self) -> np.ndarray | None:
        """The one field, if it is a table."""
        return next((value for value in self.fields.values() if isinstance(value, np.ndarray)), None)

    def packed(self) -> Floats:
        """The fields' values, side by side."""
        return np.array([*self.fields.values()], np.float64) if self.table is None else self.table.view(np.float64)
