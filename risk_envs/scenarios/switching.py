"""What contexts and drift share: an order of regimes that no pull can change."""

from typing import cast

import numpy as np

from ..arms import Arm
from ..checks import Floats, Integers
from ..contexts import Position
from ..measures import Measure
from ..subclasses import keeps
from .base import Episode, Observation, Scenario
from .instance import Instance
from .knowledge import Knowledge
from .regimes import Regimes
from .streams import FIRST_BLOCK, Streams, entropy_from

_SPAWN_KEY = (0, 1)  # longer than that of any arm's stream, or any agent's


class Switching(Scenario):
    """A new one writes `regimes_at` and `shares`. Agents are told what holds of all arms, or what was `declared`."""

    regimes: Regimes

    def __init__(self, regimes: Regimes, risk: Measure, declared: Knowledge) -> None:
        self.regimes, self._declared = regimes, declared
        for instance in regimes.instances.values():
            declared.check(instance.named)
        known = Knowledge.of(tuple(filter(None, regimes.arms)))
        self.problem = declared.over(known).problem(len(regimes.arm_names), risk)

    def episode(self, rng: np.random.Generator) -> "SwitchingEpisode":
        return SwitchingEpisode(self, entropy_from(rng))

    @property
    def repeats_itself(self) -> bool:
        return keeps(self, Switching, ["episode"])

    @property
    def description(self) -> str:
        count = len(self.regimes.instances)
        return ", ".join(filter(None, [f"{count:,} {self.regimes.kind}{'s' * (count > 1)}", str(self._declared)]))

    def specimens(self) -> list[Instance]:
        return list(self.regimes.instances.values())


class SwitchingEpisode(Episode):
    """Each arm of each regime has its own stream of losses, and the regimes have one of their own."""

    def __init__(self, scenario: Switching, entropy: int) -> None:
        self._scenario, self._entropy, self._contexts = scenario, entropy, scenario.problem.contexts
        self._streams = Streams(cast(list[Arm], scenario.regimes.arms), entropy)
        self._gaps, self._n_arms = scenario.regimes.gaps.ravel(), scenario.problem.n_arms
        self._unread: dict[int, list[float]] = {}
        self._rng, self._steps, self._coming, self._all = self._generator(), 0, list[int](), np.empty(0, np.int32)

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=_SPAWN_KEY))

    @property
    def regime(self) -> int:
        if not self._coming:
            steps = np.arange(self._steps, self._steps + FIRST_BLOCK)
            self._coming = self._scenario.regimes_at(steps, self._rng)[::-1].tolist()
        return self._coming[-1]

    def observation(self) -> Observation:
        if self._scenario.vectors is not None:
            return self._scenario.vectors[self.regime].copy()
        if self._contexts is None:
            return super().observation()
        return Position(self.regime) if self._contexts.is_ambiguous else self.regime

    def pull(self, arm: int) -> tuple[float, float]:
        slot = (regime := self.regime) * self._n_arms + arm
        if not (unread := self._unread.get(slot)):
            if self._contexts and not self._scenario.regimes.offered[regime, arm]:
                raise self._contexts.not_offered(regime, arm)
            unread = self._unread[slot] = self._streams.next_block(slot)[::-1].tolist()
        self._coming.pop()
        self._steps += 1
        return unread.pop(), self._gaps.item(slot)

    @property
    def lowest_risk(self) -> float:
        return float(np.nanmin(self._scenario.regimes.risks[self.regime]))

    def risks_at(self, features: Floats) -> Floats:
        if self._scenario.vectors is None:
            return super().risks_at(features)
        places = {tuple(vector): place for place, vector in enumerate(self._scenario.vectors.tolist())}
        try:
            return self._scenario.regimes.risks[[places[tuple(vector)] for vector in features.tolist()]]
        except KeyError as error:
            raise ValueError(f"no cell has the features {error}, so there is no true risk there") from None

    @property
    def offers_blocks(self) -> bool:
        return keeps(self, SwitchingEpisode, ["pull", "observation", "next_block", "gaps_of", "regimes_of"])

    def regimes_of(self, steps: int) -> Integers:
        if self._all.size != steps:
            self._all = self._scenario.regimes_at(np.arange(steps), self._generator()).astype(np.int32)
        return self._all

    def features_of(self, steps: int) -> Floats | None:
        return None if self._scenario.vectors is None else self._scenario.vectors[self.regimes_of(steps)]

    def next_block(self, arm: int) -> Floats:
        return self._streams.next_block(arm)

    def gaps_of(self, arms: Integers) -> Floats:
        return self._gaps.take(self.regimes_of(arms.size) * self._n_arms + arms)
