"""An arm's risk given the features, from three regressions: of its location, its scale and its tail."""

import math

import numpy as np

from ..checks import Floats, Integers
from ..features import Features
from ..measures import Measure
from ..measures.arcsine import optimistic_risk
from ..measures.base import Equivariance
from .model import LOCATION, LOG_SCALE, MOST_LOG_SCALE, TAIL, VARIANCE, Model
from .ridge import Design, Posterior, Ridge

_PRIORS = (20, 5.0), (20, 5.0), (100, 1.0)
"""The `pooling` and the `box_floor` of each regression. A tail shows in few of the pulls, so it is trusted less."""
_STANDARD_ERRORS = 0.75
_MOST_EXCESS = 8.0  # so that one outlier cannot set a scale


class RiskModel(Model):
    """A loss is m(x) + exp(u(x)) e, and the risk of the residual e is that of all the arm's residuals, plus g(x).

    m is the regression of the loss, weighted by exp(-2u). u follows from the sizes of the residuals, by one step of
    Fisher scoring for each fit. g is the regression of each residual's influence on the risk: it finds a tail that
    grows while the body narrows. A measure with no rule for a scale has no u, and with none for a shift no m either.

    Args:
        horizon: The pulls of the run, if known. The bound narrows towards its end.
    """

    def __init__(self, features: Features, n_arms: int, measure: Measure, horizon: int | None = None) -> None:
        super().__init__(features, n_arms, measure.equivariance or Equivariance(0.0, None))
        self._measure, self._horizon = measure, horizon or 0
        self.ridges = [Ridge(self.fit.basis, n_arms, *each) for each in _PRIORS]

    def _renew_basis(self, features: Floats) -> None:
        basis, pairs = self.fit.basis, self.fit.basis.pairs.copy()
        priors = np.array([ridge.priors[: features.shape[1]] for ridge in self.ridges])
        basis.renew(features, (priors / priors.sum(axis=1, keepdims=True).clip(1e-300)).sum(axis=0))
        for slopes in (self.fit.slopes, *(ridge.shared for ridge in self.ridges)):
            slopes[..., basis.groups.size - len(pairs) :] *= (pairs == basis.pairs).all(axis=1)

    def _renew_priors(self) -> None:
        for ridge in self.ridges:
            if ridge.pulls.any():
                ridge.renew_priors()

    def _fit_arm(self, arm: int, design: Design, losses: Floats, pulls: Integers) -> None:
        fit, residuals, found = self.fit, losses, dict[int, Posterior]()
        log_scales = (fit.slopes[arm, LOG_SCALE] @ design.terms).clip(-MOST_LOG_SCALE, MOST_LOG_SCALE)
        if self._measure.equivariance:
            found[LOCATION] = self._location(arm, design, losses, roots := np.exp(-log_scales))
            residuals = losses - found[LOCATION].fitted
        if fit.power:
            found[LOG_SCALE] = self._log_scale(arm, design, abs(residuals) * roots, log_scales)
            residuals = residuals * np.exp(-found[LOG_SCALE].fitted.clip(-MOST_LOG_SCALE, MOST_LOG_SCALE))
        order, influence, shares = residuals.argsort(), np.empty(losses.size), np.full(losses.size, 1 / losses.size)
        influence[order] = self._measure.influence(ascending := residuals[order])
        influence -= influence @ shares
        least_noise = found[LOCATION].noise * fit.shift**2 if found else 0.0
        found[TAIL] = self.ridges[TAIL].regress(arm, design, influence, max(influence**2 @ shares, least_noise))
        risk, level = self._measure.risk(ascending, shares), self._level(arm, pulls)
        width = risk - optimistic_risk(self._measure, ascending, shares, losses.size, level)
        variance = max(width**2, 2 * level * least_noise / losses.size)  # a few equal losses have no band
        fit.covariances[arm], fit.levels[arm] = 0, (0, 0, risk, variance)
        for stage, posterior in found.items():
            weight = (_STANDARD_ERRORS * (fit.shift, fit.power * max(risk, 0), 1)[stage]) ** 2
            fit.slopes[arm, stage] = posterior.slopes
            fit.covariances[arm] += weight * posterior.covariance
            fit.levels[arm, :, stage] += posterior.levels
            fit.levels[arm, :, VARIANCE] += weight * posterior.variances

    def _location(self, arm: int, design: Design, losses: Floats, roots: Floats) -> Posterior:
        """The noise is that which the last slopes leave, once there are enough pulls for those not to overfit."""
        design = Design.of(design.terms, design.boxes, roots)
        deviations = losses - design.weights @ losses / design.counts.sum()
        noise = spread = design.weights @ deviations**2 / losses.size
        if losses.size > 3 * len(design.terms):
            slopes = self.fit.slopes[arm, LOCATION]
            left = deviations - slopes @ design.terms + slopes @ design.centre
            noise = min(max(design.weights @ left**2 / losses.size, 1e-6 * spread), spread)
        return self.ridges[LOCATION].regress(arm, design, losses, noise)

    def _log_scale(self, arm: int, design: Design, sizes: Floats, log_scales: Floats) -> Posterior:
        """`sizes` are those of the residuals, over the last scales. Only differences of the log scale count."""
        excess = sizes / max(sizes.sum() / sizes.size, 1e-300) - 1
        targets = log_scales + np.minimum(excess, _MOST_EXCESS)
        noise = max(excess @ excess / sizes.size, 0.25)
        return self.ridges[LOG_SCALE].regress(arm, design, targets - targets.sum() / sizes.size, noise)

    def _level(self, arm: int, pulls: Integers) -> float:
        """That of `RiskLCB`'s band. With no horizon ahead, the run is taken to last four times its pulls so far."""
        left = self._horizon - steps if (steps := pulls.sum()) < self._horizon else 3 * steps
        return math.log1p(left / np.minimum(pulls[arm], np.sqrt(pulls[arm] * pulls)).sum()) / 2
