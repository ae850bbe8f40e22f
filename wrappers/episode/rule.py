"""The threshold's search as a wrapper's user sees it: freezing, sharing and saving."""

from os import PathLike

import numpy as np

from risk_envs import checks
from risk_envs.checks import Floats
from risk_envs.files import Json
from risk_envs.measures import Measure
from risk_envs.measures.episodic import of_an_episode
from risk_envs.measures.variational import Variational
from risk_envs.subclasses import set_once
from risk_envs.values import lasting_repr

from .. import saving
from .search import Search
from .terms import Terms

LONGEST_EPISODE = 100_000
_SPAWN_KEY = 0xE9150  # so that thresholds do not replay the environment's own draws


def never_ends(steps: int) -> ValueError:
    """The error for an episode that has had so many steps."""
    return ValueError(
        f"an episode has not ended after {steps:,} steps, so it has no total loss; "
        "put the environment inside a gymnasium.wrappers.TimeLimit, which may be as long as you like"
    )


class EpisodeRule:
    """Sets each episode's terms, and learns from its total.

    Attributes:
        risk: The measure.
        frozen: Whether every new episode gets the best threshold, and none is learnt from.
    """

    risk: Variational = set_once("risk", "wrap the environment anew")

    def _set_rule(self, risk: Measure | str, limit: int | None) -> None:
        self.risk, self._limit, self.frozen = of_an_episode(risk), limit, False
        self._search, self._rng = Search(self.risk), np.random.default_rng()

    @property
    def best_threshold(self) -> float:
        """The one that `freeze` would deploy."""
        return self._search.best.threshold

    @property
    def estimated_risk(self) -> float:
        """The risk of the recent totals, those of exploring included; NaN at first."""
        return self._search.recent_risk

    def freeze(self) -> None:
        """Stop exploring: from the next reset on, deploy the best threshold."""
        self._search.renew()
        self.frozen = True

    def unfreeze(self) -> None:
        """Explore and learn again, to go on training."""
        self.frozen = False

    def share(self, other: "EpisodeRule") -> None:
        """Use the `other` wrapper's search from now on, as copies that feed one learner must.

        A wrapper that is then frozen deploys the other's best threshold so far and never changes it: for evaluation.
        """
        if not isinstance(other, EpisodeRule):
            raise TypeError(f"an EpisodeRisk can share only with another EpisodeRisk, not {other!r}")
        try:
            saving.require_same(other._setting(), self._setting())
        except ValueError as error:
            raise ValueError(f"this wrapper cannot share what the other knows: {error}") from None
        self._search = other._search

    def shares_with(self, other: "EpisodeRule") -> bool:
        """Whether the two have one search."""
        return self._search is other._search

    def save(self, path: str | PathLike[str]) -> None:
        """Write what has been learnt to a file. A policy is of no use without it."""
        saving.save(path, self._setting(), {"search": self._search.as_plain(), "frozen": self.frozen})

    def restore(self, path: str | PathLike[str]) -> None:
        """From the next reset on, go on as the wrapper that saved the file would, frozen or not."""
        search, self.frozen = saving.load(path, self._setting(), self._restored)
        vars(self._search).update(vars(search))  # in place, since others may share it

    def _restored(self, plain: Json) -> tuple[Search, bool]:
        return Search(self.risk).restored(plain["search"]), checks.flag("frozen", plain["frozen"])

    def _setting(self) -> Json:
        return {"wrapper": "EpisodeRisk", "measure": lasting_repr(self.risk), "time limit": self._limit}

    def _seed_thresholds(self, seed: object) -> None:
        """A loop that seeds every reset alike must still try other thresholds."""
        if seed is not None:
            entropy = [each for each in np.ravel(np.array(seed, object)).tolist() if each is not None]
            sequence = np.random.SeedSequence(entropy, spawn_key=(_SPAWN_KEY, self._search.episodes))
            self._rng = np.random.default_rng(sequence)

    def _new_terms(self, count: int) -> Terms[Floats]:
        if self.frozen and not self._search.episodes:
            raise ValueError("no episode has ended yet, so there is no threshold to deploy; train, or restore, first")
        threshold, spread, scale = (np.full(count, value) for value in self._search.best)
        return Terms(threshold if self.frozen else self._search.thresholds(self._rng, count), spread, scale)

    def _record(self, thresholds: list[float], totals: list[float]) -> None:
        if not self.frozen:
            self._search.record(thresholds, totals)

    def _check(self, largest_total: float, most_steps: int) -> None:
        if largest_total > checks.MAX_LOSS:
            raise ValueError(f"an episode's total loss is beyond {checks.MAX_LOSS:g}; use other units")
        if most_steps >= (self._limit + 1 if self._limit else LONGEST_EPISODE):
            raise never_ends(most_steps)
