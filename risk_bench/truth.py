"""What is true of an environment's arms, as a table that outlives the environment."""

import math

import numpy as np
import pandas as pd

from risk_envs import BestArmEnv
from risk_envs.arms import Arm
from risk_envs.checks import Floats
from risk_envs.envs.base import BanditEnv

DRAWN_ARMS = 12
_BINS = 70


def arms_table(env: BanditEnv) -> pd.DataFrame:
    """Each arm's `mean`, `risk`, `gap` and `feasible`; for those drawn, a histogram of `edges` and `masses`."""
    order = np.argsort(env.arm_order)  # as they were given, whatever the last shuffle
    arms, names = env.arms, env.arm_names
    table = pd.DataFrame(
        {"arm": names, "mean": [arm.expectation() for arm in arms], "risk": env.risks, "gap": env.gaps}
    ).iloc[order]
    table["feasible"] = env.feasible[order] if isinstance(env, BestArmEnv) else True
    drawn = set(table.nsmallest(DRAWN_ARMS, "risk").index)
    edges = _bin_edges([arms[index] for index in drawn])
    table["edges"] = [edges if index in drawn else edges[:0] for index in order]
    table["masses"] = [_masses(arms[index], edges) if index in drawn else edges[:0] for index in order]
    return table.reset_index(drop=True)


def _bin_edges(arms: list[Arm]) -> Floats:
    low, high = min(arm.quantile(0.003) for arm in arms), max(arm.quantile(0.99) for arm in arms)
    width = (high - low or abs(high) or 1.0) / _BINS
    if width > 1 and all(arm.outcomes is not None and not (arm.outcomes % 1).any() for arm in arms):
        width = math.ceil(width)  # or bins of whole numbers would hold now more of them, now fewer
    return low + width * (np.arange(-1, _BINS + 3) - 0.5)


def _masses(arm: Arm, edges: Floats) -> Floats:
    return -np.diff([arm.survival(edge) for edge in edges])
