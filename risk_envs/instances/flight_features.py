from functools import cache

from ..scenarios import Cells
from .flight_routes import counted_delays

_FEATURES = ("hour", "miles", "month")


@cache
def flight_features() -> Cells:
    """Real arrival delays, in minutes, of four carriers from New York in 2013, by the hour, the miles and the month."""
    arms, counts = counted_delays("flight_features.csv", _FEATURES)
    return Cells({tuple(map(float, cell)): each for cell, each in arms.items()}, _FEATURES, counts)
