"""The answer that a table of losses gives by itself."""

import math

from risk_envs import checks
from risk_envs.measures import Measure

from .report.inspection import Inspection
from .run import environments
from .run.environments import EnvArgument


def inspect(
    table: EnvArgument,
    *,
    risk: Measure | str | None = None,
    cluster: str | int | None = None,
    support: tuple[float, float] = (-math.inf, math.inf),
    **options: object,
) -> Inspection:
    """Say which arm has the lowest risk, how sure that is, and on how many rows. No agent is run.

    Args:
        table: A table of losses, as a path or a frame; or one of our environments, or its id.
        risk: The measure; by default CVaR 0.95, or an id's own.
        cluster: The column that says which rows came together, such as a day's. Those are resampled as one.
        support: The lowest and the highest possible loss, which make the guaranteed interval finite.
        options: The options of `read_arms`.

    Examples:
        >>> import pandas as pd
        >>> delays = pd.DataFrame({"route": ["bus", "tram"] * 40, "delay": [0, 2, 9, 3] * 20})
        >>> inspect(delays, arm="route", loss="delay", risk="cvar:0.5").summary()["best"].to_dict()
        {'tram': True, 'bus': False}
    """
    given = environments.resolve(table, risk=risk, cluster=cluster, **options)
    if not (given.instance or given.regimes):
        raise ValueError(f"{given.name} has no one set of known arms to inspect")
    return given.inspection(checks.support(support))
