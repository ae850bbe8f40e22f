"""Bayesian ridge regression for several arms at once, whose priors are learnt from all of them."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from .basis import BOXES, Basis

_SLOPE_FLOOR = 0.015
_SHARED_SHRINKAGE = 4.0  # as so many arms whose slopes are known to be 0
_LEAST_NOISE = 1e-280
_MOST_CONDITION = 1e10  # which can still be inverted, should two features be the same


class Design(NamedTuple):
    """One arm's pulls. `terms` has a column for each, and its weighted mean is `centre`.

    `gram` is the weighted sum of the terms' products around that centre, and `counts` the weight in each box.
    """

    terms: Floats
    boxes: Integers
    weights: Floats
    centre: Floats
    gram: Floats
    counts: Floats

    @classmethod
    def of(cls, terms: Floats, boxes: Integers, roots: Floats | None = None) -> "Design":
        """From terms of mean 0. The weights are the squares of any `roots`."""
        weights, weighted = (np.ones(boxes.size), terms) if roots is None else (roots * roots, terms * roots)
        centre, gram = np.zeros(len(terms)), weighted @ weighted.T
        if roots is not None:
            centre = terms @ weights / weights.sum()
            gram -= weights.sum() * centre * centre[:, None]
        return cls(terms, boxes, weights, centre, gram, np.bincount(boxes, weights, BOXES).astype(float))


class Posterior(NamedTuple):
    """The function is `slopes` times the terms, plus the box's entry of `levels`. `fitted` is that at each pull."""

    slopes: Floats
    covariance: Floats
    levels: Floats
    variances: Floats
    fitted: Floats
    noise: float


def shrunk_inverse(gram: Floats, ratios: Floats) -> Floats:
    """The inverse of gram + diag(1 / ratios), where a ratio is a prior variance over the noise's."""
    roots = np.sqrt(np.minimum(ratios, _MOST_CONDITION / max(gram.trace(), 1)))
    precision = gram * roots * roots[:, None]
    precision.flat[:: ratios.size + 1] += 1
    return np.linalg.inv(precision) * roots * roots[:, None]


class Ridge:
    """Each arm's slopes lie around `shared` ones, and each of its boxes has a random effect. Intercepts are free.

    The prior variances follow MacKay's rule for the evidence (1992). They never fall below a floor, which is a multiple
    of the variance of an intercept: at 0 an effect could never be found again, and nothing would be explored.

    Args:
        pooling: As how many pulls the arms' average noise counts in one arm's own.
        box_floor: That multiple, for the boxes.

    Attributes:
        priors: The variance of each term's slope, and last that of a box's effect.
        deviations: For each arm, its slopes less the shared ones, and last the length of its boxes' effects.
        freedom: How far the data, and not the prior, have decided each of those.
        pulls: For each arm. So are its own `noises`, and the `precisions` of its intercept.
    """

    def __init__(self, basis: Basis, n_arms: int, pooling: float, box_floor: float) -> None:
        size, self._pooling, self._width = basis.groups.size, pooling, basis.centres.size
        self._groups = np.append(basis.groups, basis.groups.max() + 1)
        self._floors = np.append(np.full(size, _SLOPE_FLOOR), box_floor)
        self.shared, self.priors = np.zeros(size), np.zeros(size + 1)
        self.deviations, self.freedom = np.zeros((2, n_arms, size + 1))
        self.pulls, self.noises, self.precisions = np.zeros((3, n_arms))

    def regress(self, arm: int, design: Design, targets: Floats, noise: float) -> Posterior:
        """The slopes come first, and the boxes take what those leave."""
        terms, boxes, weights, centre, gram, counts = design
        self.pulls[arm], self.noises[arm], total = boxes.size, noise, counts.sum()
        pooled = self.pulls @ self.noises / self.pulls.sum()
        noise = max(noise + (pooled - noise) * self._pooling / (boxes.size + self._pooling), _LEAST_NOISE)
        self.precisions[arm], mean = total / noise, weights @ targets / total
        ratios = self._floored_priors() / noise
        inverse = shrunk_inverse(gram, ratios[:-1])
        own = inverse @ (terms @ (weights * (targets - mean)) - gram @ self.shared)
        intercept = mean - (slopes := self.shared + own) @ centre
        fitted = intercept + slopes @ terms
        shrinkage = ratios[-1] / (1 + ratios[-1] * counts)
        effects = shrinkage * np.bincount(boxes, weights * (targets - fitted), BOXES)
        self.deviations[arm, :-1], self.deviations[arm, -1] = own, (effects @ effects) ** 0.5
        self.freedom[arm, :-1], self.freedom[arm, -1] = np.vecdot(inverse, gram), shrinkage @ counts
        fitted += effects[boxes]
        return Posterior(slopes, noise * inverse, intercept + effects, noise * shrinkage, fitted, noise)

    def renew_priors(self) -> None:
        """One step, of at most a factor of ten, once every arm has been regressed."""
        squares, freedom = (self.deviations**2).sum(axis=0), self.freedom.sum(axis=0)
        old, (squared, used) = self._floored_priors(), (np.bincount(self._groups, each) for each in (squares, freedom))
        wanted = (squared / np.maximum(used, 1e-9))[self._groups]
        self.priors[:] = np.where(used[self._groups] > 1e-9, wanted.clip(old / 10, 10 * old), old)
        # Or else an arm with a strong feature of its own could be shut out.
        self.priors[: self._width] = self.priors[: self._width].clip(0.3 * self.priors[: self._width].mean())
        summed = self.deviations.sum(axis=0)[:-1] + freedom[:-1] * self.shared
        self.shared[:] = summed / (freedom[:-1] + _SHARED_SHRINKAGE)

    def _floored_priors(self) -> Floats:
        return np.maximum(self.priors, self._floors * (np.count_nonzero(self.pulls) / self.precisions.sum()))
