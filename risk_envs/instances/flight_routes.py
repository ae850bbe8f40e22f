import csv
from collections import defaultdict
from functools import cache
from importlib.resources import files

from ..arms import Arm, as_arms
from ..scenarios.contextual import ObservedContexts


@cache
def flight_routes() -> ObservedContexts[Arm]:
    """Real arrival delays, in minutes, of four carriers from New York in 2013. The context is the destination."""
    arms, counts = counted_delays("flight_routes.csv", ("context",))
    return ObservedContexts({route: each for (route,), each in arms.items()}, counts)


def counted_delays(name: str, keys: tuple[str, ...]) -> tuple[dict[tuple[str, ...], dict[str, Arm]], list[int]]:
    """From a data file with counts: the carriers for each value of these columns, and its number of flights."""
    delays: dict[tuple[str, ...], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with files("risk_envs").joinpath(f"data/{name}").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            delays[tuple(map(row.__getitem__, keys))][row["arm"]] += [float(row["loss"])] * int(row["count"])
    arms = {key: as_arms(carriers) for key, carriers in delays.items()}
    return arms, [sum(map(len, carriers.values())) for carriers in delays.values()]
