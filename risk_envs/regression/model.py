"""A confidence bound on each arm's risk given the features, which is fitted anew as the pulls grow."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers, Numbers
from ..features import Features
from ..measures.base import Equivariance
from .basis import BOXES, Basis, expand
from .ridge import Design

LOCATION, LOG_SCALE, TAIL, VARIANCE = range(4)
MOST_LOG_SCALE = 2.0
_FIRST_FIT, _GROWTH, _GROWTH_OF_ALL = 8, 1.3, 1.4
_MOST_COVARIANCES, _MOST_TERMS = 20_000_000, 2**24


class Fit(NamedTuple):
    """What a model has found, with a row for each arm. An arm's terms are the basis's less its `centres`.

    Attributes:
        slopes: Those of the LOCATION, the LOG_SCALE and the TAIL.
        covariances: The matrix whose quadratic form in the terms is the variance of the risk, at a scale of 1.
        levels: For each box, what is added to each of the three, and to that VARIANCE.
        pulls: The number that the arm was fitted on; 0 if it never was.
        due: The pulls at which it is fitted again. A last entry has the pulls of all arms at which all are.
        shift: The measure's `Equivariance`, and so is `power`; 0 where it has none.
    """

    basis: Basis
    centres: Floats
    slopes: Floats
    covariances: Floats
    levels: Floats
    pulls: Floats
    due: Floats
    shift: float
    power: float


def bound(location: Numbers, log_scale: Numbers, tail: Numbers, width: Numbers, shift: float, power: float) -> Numbers:
    """The estimate of the risk, less a width. Agents compile this."""
    stretch = np.exp(power * np.minimum(np.maximum(log_scale, -MOST_LOG_SCALE), MOST_LOG_SCALE))
    return shift * location + stretch * (tail - width)


class Model(ABC):
    """An arm is fitted on all its pulls whenever those have grown by 30%, and all arms when their sum has by 40%.

    So a step costs the same on average however long the run. Memory stays bounded too: where an arm's pulls times the
    terms exceed 2^24, it is fitted on so many of its latest pulls.
    """

    def __init__(self, features: Features, n_arms: int, rule: Equivariance, is_linear: bool = False) -> None:
        size = (basis := Basis.empty(features, is_linear)).groups.size
        if n_arms > (most := _MOST_COVARIANCES // max(size * size, 4 * BOXES)):
            raise ValueError(
                f"with {features.width} features a regression serves at most {most:,} arms, not {n_arms:,}"
            )
        shapes = (size,), (3, size), (size, size), (BOXES, 4), ()
        due = _FIRST_FIT * np.append(np.ones(n_arms), n_arms)
        arrays = [np.zeros((n_arms, *shape)) for shape in shapes]
        self.fit = Fit._make([basis, *arrays, due, float(rule.shift), float(rule.power or 0)])

    def is_due(self, pulls: Integers) -> bool:
        """Whether `renew` has work to do, once each arm has had so many pulls."""
        return bool(pulls.sum() >= self.fit.due[-1] or (pulls >= self.fit.due[:-1]).any())

    def renew(self, features: Floats, arms: Integers, losses: Floats, pulls: Integers) -> None:
        """Fit what is due, on these pulls. They may be only the latest of each arm's number of `pulls`."""
        fit, are_all_due = self.fit, pulls.sum() >= self.fit.due[-1]
        if are_all_due or not fit.pulls.any():
            self._renew_basis(features)
            fit.due[-1] = max(fit.due[-1], _GROWTH_OF_ALL * pulls.sum() + _FIRST_FIT * pulls.size)
        for arm in np.flatnonzero(pulls >= (2 if are_all_due else fit.due[:-1])).tolist():
            rows = np.flatnonzero(arms == arm)[-(_MOST_TERMS // fit.basis.groups.size) :]
            terms, boxes = self._expanded(features.take(rows, axis=0))
            fit.centres[arm] = terms.mean(axis=1)
            terms -= fit.centres[arm, :, None]
            fit.pulls[arm], fit.due[arm] = pulls[arm], _GROWTH * pulls[arm] + _FIRST_FIT
            self._fit_arm(arm, Design.of(terms, boxes), losses[rows], pulls)
        if are_all_due:
            self._renew_priors()

    def risks(self, features: Floats, optimistic: bool = False) -> Floats:
        """For each row of features, each arm's estimate or its lower bound; infinite if the arm was never fitted."""
        fit, (terms, boxes) = self.fit, self._expanded(features)
        centred, levels = terms - fit.centres[..., None], fit.levels[:, boxes].transpose(0, 2, 1)
        location, log_scale, tail = (fit.slopes @ centred + levels[:, :VARIANCE]).transpose(1, 2, 0)
        variance = (levels[:, VARIANCE] + (centred * (fit.covariances @ centred)).sum(axis=1)).T if optimistic else 0
        risks = bound(location, log_scale, tail, np.sqrt(np.maximum(variance, 0)), fit.shift, fit.power)
        return np.where(fit.pulls > 0, risks, np.inf)

    def _expanded(self, features: Floats) -> tuple[Floats, Integers]:
        terms = np.empty((self.fit.basis.groups.size, len(features)))
        boxes = expand(self.fit.basis, np.ascontiguousarray(features.T), terms)
        return terms, boxes + np.zeros(len(features), np.int64)

    def _renew_basis(self, features: Floats) -> None:
        self.fit.basis.renew(features, np.zeros(features.shape[1]))

    def _renew_priors(self) -> None:  # noqa: B027
        """Once all the arms have been fitted."""

    @abstractmethod
    def _fit_arm(self, arm: int, design: Design, losses: Floats, pulls: Integers) -> None:
        """Write the arm's slopes, covariances and levels."""
