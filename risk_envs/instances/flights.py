import csv
from functools import cache
from importlib.resources import files

from ..arms import Arm, Empirical

_CARRIERS = ("UA", "B6", "AA", "DL")  # the best under CVaR is neither first nor last


@cache
def flights() -> dict[str, Arm]:
    """Real arrival delays, in minutes, of four carriers from New York to Orlando in 2013."""
    delays: dict[str, list[float]] = {carrier: [] for carrier in _CARRIERS}
    with files("risk_envs").joinpath("data/flights_mco.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            delays[row["arm"]].append(float(row["loss"]))
    return {carrier: Empirical(losses) for carrier, losses in delays.items()}
