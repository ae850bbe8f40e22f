"""The episodes of many copies of a scenario, pulled together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import cast

import numpy as np

from .. import ties
from ..arms import Arm
from ..checks import Floats, Integers
from ..grouping import grouped
from .base import CONSTANT_OBSERVATION, Episode, Scenario
from .instance import Instance
from .regimes import Regimes
from .streams import FIRST_BLOCK, Streams, entropy_from
from .with_features import Truth, WithFeatures

MAX_SEPARATE_ARMS = 2_000_000
"""Copies times arms, where each copy has arms of its own and so 2 kB of losses for each."""


class Batch(ABC):
    """`copies` are distinct numbers of copies, and `arms` are in the scenario's order."""

    @abstractmethod
    def begin(self, copies: Integers) -> None:
        """Give each a new episode."""

    @abstractmethod
    def pull(self, copies: Integers, arms: Integers) -> tuple[Floats, Floats]:
        """The losses and the gaps of one step of each."""

    @abstractmethod
    def instance(self, copy: int) -> Instance | None:
        """As `Episode.instance`."""

    @abstractmethod
    def observations(self) -> np.ndarray:
        """The observations of all the copies."""

    def regimes(self, copies: Integers) -> Integers:
        """The regime of each one's next step, if the scenario has `regimes`."""
        raise NotImplementedError

    @abstractmethod
    def lowest_risks(self) -> Floats:
        """For each copy, that of the arms of its next step; 0 if it is not known."""


def batch_of(scenario: Scenario, size: int, rng: np.random.Generator) -> Batch:
    """One that takes all its randomness from `rng`."""
    if scenario.instance and scenario.repeats_itself:
        return _SharedArms(scenario.instance, size, rng)
    if scenario.regimes and scenario.repeats_itself:
        return _SharedRegimes(scenario, scenario.regimes, size, rng)
    if isinstance(scenario, WithFeatures) and scenario.truth and scenario.repeats_itself:
        return _SharedFeatures(scenario.truth, size, rng)
    return _OwnEpisodes(scenario, size, rng)


def _constant_observations(size: int) -> np.ndarray:
    return np.full((size, 1), CONSTANT_OBSERVATION[0])


class _Dealer:
    """Each arm has one stream of losses, which is dealt out among the copies that pull it."""

    def __init__(self, arms: Sequence[Arm], rng: np.random.Generator) -> None:
        self._streams, self._unread = Streams(arms, entropy_from(rng)), [np.empty(0)] * len(arms)

    def deal(self, arms: Integers) -> Floats:
        """A loss of each."""
        (order, spans), losses = grouped(arms), np.empty(arms.size)
        losses[order] = np.concatenate([self._next(arm, end - start) for arm, start, end in spans])
        return losses

    def _next(self, arm: int, count: int) -> Floats:
        if self._unread[arm].size < count:
            blocks, size = [self._unread[arm]], self._unread[arm].size
            while size < count:
                blocks.append(self._streams.next_block(arm))
                size += blocks[-1].size
            self._unread[arm] = np.concatenate(blocks)
        losses, self._unread[arm] = self._unread[arm][:count], self._unread[arm][count:]
        return losses


class _SharedArms(Batch):
    def __init__(self, instance: Instance, size: int, rng: np.random.Generator) -> None:
        self._instance, self._size, self._dealer = instance, size, _Dealer(instance.arms, rng)

    def begin(self, copies: Integers) -> None:
        pass

    def pull(self, copies: Integers, arms: Integers) -> tuple[Floats, Floats]:
        return self._dealer.deal(arms), self._instance.gaps[arms]

    def instance(self, copy: int) -> Instance:
        return self._instance

    def observations(self) -> np.ndarray:
        return _constant_observations(self._size)

    def lowest_risks(self) -> Floats:
        return np.full(self._size, self._instance.risks.min())


class _SharedRegimes(Batch):
    def __init__(self, scenario: Scenario, regimes: Regimes, size: int, rng: np.random.Generator) -> None:
        self._scenario, self._rng, self._dealer = scenario, rng, _Dealer(cast(list[Arm], regimes.arms), rng)
        self._gaps, self._lowest = regimes.gaps.ravel(), np.nanmin(regimes.risks, axis=1)
        self._steps, self._regimes = np.zeros((2, size), np.int64)

    def begin(self, copies: Integers) -> None:
        self._move(copies, np.zeros(copies.size, np.int64))

    def pull(self, copies: Integers, arms: Integers) -> tuple[Floats, Floats]:
        slots = self._regimes[copies] * self._scenario.problem.n_arms + arms
        self._move(copies, self._steps[copies] + 1)
        return self._dealer.deal(slots), self._gaps[slots]

    def _move(self, copies: Integers, steps: Integers) -> None:
        self._steps[copies], self._regimes[copies] = steps, self._scenario.regimes_at(steps, self._rng)

    def instance(self, copy: int) -> None:
        return None

    def observations(self) -> np.ndarray:
        if self._scenario.vectors is not None:
            return self._scenario.vectors[self._regimes]
        return self._regimes.copy() if self._scenario.problem.contexts else _constant_observations(self._steps.size)

    def regimes(self, copies: Integers) -> Integers:
        return self._regimes[copies]

    def lowest_risks(self) -> Floats:
        return self._lowest[self._regimes]


class _SharedFeatures(Batch):
    def __init__(self, truth: Truth, size: int, rng: np.random.Generator) -> None:
        self._truth, self._rng, self._features = truth, rng, np.zeros((size, truth.arms.features.width))

    def begin(self, copies: Integers) -> None:
        self._features[copies] = self._truth.arms.draw(self._rng, copies.size)

    def pull(self, copies: Integers, arms: Integers) -> tuple[Floats, Floats]:
        rows, pulled = self._features[copies], (np.arange(copies.size), arms)
        outcome = self._truth.losses(rows, self._rng)[pulled], ties.gaps(self._truth.risks(rows))[pulled]
        self.begin(copies)
        return outcome

    def instance(self, copy: int) -> None:
        return None

    def observations(self) -> np.ndarray:
        return self._features.copy()

    def lowest_risks(self) -> Floats:
        return self._truth.risks(self._features).min(axis=1)


class _OwnEpisodes(Batch):
    """An episode that offers blocks is read through a table of its next losses; any other, one pull at a time."""

    def __init__(self, scenario: Scenario, size: int, rng: np.random.Generator) -> None:
        shape = size, scenario.problem.n_arms
        if size * shape[1] > MAX_SEPARATE_ARMS:
            raise ValueError(f"with arms of their own, copies times arms must be at most {MAX_SEPARATE_ARMS:,}")
        self._scenario, self._rng, self._episodes = scenario, rng, dict[int, Episode]()
        self._tabled, self._gaps, self._lowest = np.zeros(size, bool), np.zeros(shape), np.zeros(size)
        self._table, self._left = np.empty((*shape, FIRST_BLOCK)), np.zeros(shape, np.int64)
        self._beyond_table: list[dict[int, Floats]] = [{} for _ in range(size)]

    def begin(self, copies: Integers) -> None:
        for copy in copies.tolist():
            self._episodes[copy] = episode = self._scenario.episode(self._rng)
            self._tabled[copy], self._beyond_table[copy] = bool(episode.instance and episode.offers_blocks), {}
            self._lowest[copy] = episode.lowest_risk if episode.instance else np.nan
            if episode.instance:
                self._gaps[copy] = episode.instance.gaps
        self._left[copies] = 0

    def pull(self, copies: Integers, arms: Integers) -> tuple[Floats, Floats]:
        tabled, losses, gaps = self._tabled[copies], np.empty(arms.size), self._gaps[copies, arms]
        for place in np.flatnonzero(~tabled).tolist():
            episode = self._episodes[copies[place]]
            losses[place], gaps[place] = episode.checked(*episode.pull(int(arms[place])))
        copies, arms = copies[tabled], arms[tabled]
        dry = self._left[copies, arms] == 0
        for copy, arm in zip(copies[dry].tolist(), arms[dry].tolist(), strict=True):
            self._refill(copy, arm)
        self._left[copies, arms] = left = self._left[copies, arms] - 1
        losses[tabled] = self._table[copies, arms, left]
        return losses, gaps

    def _refill(self, copy: int, arm: int) -> None:
        kept = self._beyond_table[copy].get(arm)
        block = self._episodes[copy].next_block(arm) if kept is None or not kept.size else kept
        self._left[copy, arm] = size = min(block.size, FIRST_BLOCK)
        self._table[copy, arm, :size], self._beyond_table[copy][arm] = block[:size][::-1], block[size:]

    def instance(self, copy: int) -> Instance | None:
        return self._episodes[copy].instance

    def observations(self) -> np.ndarray:
        if self._tabled.all():
            return _constant_observations(self._tabled.size)
        seen = [self._episodes[copy].observation() for copy in range(self._tabled.size)]
        return np.array(seen, self._scenario.observation_space.dtype)

    def regimes(self, copies: Integers) -> Integers:
        return np.array([self._episodes[copy].regime for copy in copies.tolist()], np.int64)

    def lowest_risks(self) -> Floats:
        lowest, moving = self._lowest.copy(), np.flatnonzero(np.isnan(self._lowest))
        lowest[moving] = [self._episodes[copy].lowest_risk for copy in moving.tolist()]
        return lowest
