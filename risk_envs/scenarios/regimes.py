"""Several sets of arms, of which one is in force at each step: a context's, a cell's or a phase's."""

from collections.abc import Sequence

import numpy as np

from .. import checks
from ..arms import Arm, ArmsLike
from ..measures import Measure
from ..values import Value
from .instance import Instance

MAX_CELLS = 100_000
"""Regimes times arms."""


class Regimes(Value):
    """Sets of arms, one in force at each step, and the truth of them all.

    Arms are matched by name, and a *slot* is regime * n_arms + arm.

    Args:
        kind: What a regime is called in errors and results: "context", "cell" or "phase".
        arms: Pairs of a regime's name and its arms.
        risk: The measure.
        order: Names of arms that are to come first, in this order.

    Attributes:
        kind: What a regime is called.
        instances: By the regimes' names.
        arm_names: The names of all the arms, in the given `order` or else as they first appear.
        arms: The arm of each slot; None where the regime lacks it.
        risks: A row for each regime, with NaN for an arm that it lacks; and so are the `gaps`.

    Examples:
        >>> from risk_envs.measures import Mean
        >>> Regimes("context", [("dry", {"bus": [20], "bike": [15]}), ("wet", {"bus": [25]})], Mean()).risks.tolist()
        [[20.0, 15.0], [25.0, nan]]
    """

    def __init__(self, kind: str, arms: list[tuple[str, ArmsLike]], risk: Measure, order: Sequence[str] = ()) -> None:
        checks.integer(f"the number of {kind}s", len(arms), 1, checks.MAX_CONTEXTS)
        self.kind, self.instances, columns = kind, dict[str, Instance](), dict[str, int]()
        for name, each in arms:
            try:
                self.instances[name] = instance = Instance(each, risk)
            except (ValueError, TypeError) as error:
                error.args = (f"{kind} {name!r}: {error}",)
                raise
            for arm in instance.named:
                columns.setdefault(arm, len(columns))
            checks.integer(f"the number of {kind}s times that of the arms", len(arms) * len(columns), 1, MAX_CELLS)
        self.arm_names = [arm for arm in dict.fromkeys([*order, *columns]) if arm in columns]
        columns = {arm: place for place, arm in enumerate(self.arm_names)}
        self.arms: list[Arm | None] = [each.named.get(arm) for each in self.instances.values() for arm in columns]
        self.risks, self.gaps = np.full((2, len(self.instances), len(columns)), np.nan)
        for row, instance in enumerate(self.instances.values()):
            places = [columns[arm] for arm in instance.named]
            self.risks[row, places], self.gaps[row, places] = instance.risks, instance.gaps
        self.offered = ~np.isnan(self.risks)
        self.risks.flags.writeable = self.gaps.flags.writeable = self.offered.flags.writeable = False
