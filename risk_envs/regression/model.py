"""Each arm's risk given the features: a location, a scale and a tail, each by Bayesian ridge regression."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..checks import Floats, Integers, Numbers
from ..features import Features
from ..measures import Measure
from ..measures.arcsine import optimistic_risk
from ..measures.base import Equivariance
from .basis import Basis, expand

P = dict(own=1.5, all=1.5, first=4, level=1.0, bonus=1.0, floor=0.1, steps=1, force=0.25, lin=0.3, horizon=0, b2=100, b0=20, cap=4, v1=.25,start=0.1)
LOCATION, SCALE, TAIL = range(3)
_MOST_LOG_SCALE, _MOST_NUMBERS = 2.0, 2**24


class Fit(NamedTuple):
    basis: Basis
    centres: Floats
    slopes: Floats
    covariances: Floats
    levels: Floats
    pulls: Floats
    due: Floats
    priors: Floats
    noises: Floats
    weights: Floats
    used: Floats
    shift: float
    power: float


def bound(location: Numbers, log_scale: Numbers, tail: Numbers, width: Numbers, shift: float, power: float) -> Numbers:
    return shift * location + np.exp(power * np.minimum(np.maximum(log_scale, -_MOST_LOG_SCALE), _MOST_LOG_SCALE)) * (
        tail - width
    )


def posterior(gram: Floats, prior: Floats, noise: float) -> Floats:
    roots = np.sqrt(np.minimum(prior / noise, 1e10 / max(gram.trace(), 1)))
    precision = gram * roots * roots[:, None]
    precision.flat[:: prior.size + 1] += 1
    inverse = lapack.dtrtri(lapack.dpotrf(precision.T, overwrite_a=True)[0], overwrite_c=True)[0] * roots[:, None]
    return inverse @ inverse.T


class RiskModel:
    def __init__(self, features: Features, n_arms: int, measure: Measure, horizon=None, is_linear=False) -> None:
        self.measure, basis, self.horizon = measure, Basis.empty(features, is_linear), horizon
        rule, size = measure.equivariance or Equivariance(0.0, None), basis.groups.size
        self.fit = Fit(
            basis,
            np.zeros((n_arms, size)),
            np.zeros((n_arms, 3, size)),
            np.zeros((n_arms, size, size)),
            np.zeros((n_arms, 3)),
            np.zeros(n_arms),
            np.append(np.full(n_arms, float(P["first"])), P["first"] * n_arms),
            np.zeros((3, size)),
            np.zeros((n_arms, 3)),
            np.zeros((n_arms, 3)),
            np.zeros((n_arms, 3, size)),
            float(rule.shift),
            float(rule.power or 0),
        )
        self._moves = measure.equivariance is not None

    def renew(self, features: Floats, arms: Integers, losses: Floats) -> None:
        fit, pulls = self.fit, np.bincount(arms, minlength=self.fit.pulls.size)
        every = arms.size >= fit.due[-1]
        if every or not fit.pulls.any():
            old = fit.basis.pairs.copy()
            fit.basis.renew(features, self._relevance())
            fit.slopes[:, :, fit.slopes.shape[2] - len(old) :] *= (old == fit.basis.pairs).all(axis=1)
            fit.due[-1] = arms.size * P["all"]
        self._all_pulls = pulls
        for arm in np.flatnonzero((pulls >= 2) if every else pulls >= fit.due[:-1]).tolist():
            rows = np.flatnonzero(arms == arm)
            self._fit_arm(arm, features[rows], losses[rows], arms.size)
            fit.due[arm] = max(pulls[arm] * P["own"], pulls[arm] + 2)
        if every:
            self._renew_priors()

    def _relevance(self):
        priors = self.fit.priors[:, : self.fit.basis.centres.size]
        return (priors / np.maximum(priors.sum(axis=1, keepdims=True), 1e-300)).sum(axis=0)

    def _floors(self, key="floor"):
        fit = self.fit
        total = (fit.weights / np.maximum(fit.noises, 1e-280)).sum(axis=0)
        return P[key] * np.count_nonzero(fit.pulls) / np.where(total > 0, total, np.inf)

    def _renew_priors(self):
        fit, groups, width = self.fit, self.fit.basis.groups, self.fit.basis.centres.size
        for stage in range(3):
            squares, used = (np.bincount(groups, each[:, stage].sum(axis=0))[groups] for each in (fit.slopes**2, fit.used))
            old = np.maximum(fit.priors[stage], self._floors()[stage])
            ratio = np.where(used > 1e-9, squares / np.maximum(used * old, 1e-300), 1)
            new = old * np.clip(ratio ** P["steps"], 0.1, 10)
            new[:width] = np.maximum(new[:width], P["lin"] * new[:width].mean())
            fit.priors[stage] = new

    def _regress(self, arm, stage, gram, moment, weight, noise):
        fit, pulls = self.fit, self.fit.pulls
        fit.noises[arm, stage], fit.weights[arm, stage] = noise, weight
        blend = P["b2"] if stage == TAIL else P["b0"]
        noise = max((pulls[arm] * noise + blend * (pulls @ fit.noises[:, stage]) / pulls.sum()) / (pulls[arm] + blend), 1e-280)
        prior = np.maximum(fit.priors[stage], self._floors()[stage])
        unit = posterior(gram, prior, noise)
        fit.slopes[arm, stage] = slopes = unit @ moment
        fit.used[arm, stage] = np.einsum("ij,ij->i", unit, gram)
        return slopes, unit * noise

    def _fit_arm(self, arm, features, losses, steps):
        fit, size = self.fit, losses.size
        fit.pulls[arm] = size
        terms = np.empty((fit.centres.shape[1], size))
        expand(fit.basis, np.ascontiguousarray(features.T), terms)
        fit.centres[arm] = terms.mean(axis=1)
        terms -= fit.centres[arm][:, None]
        gram = terms @ terms.T
        location, covariance, residuals, v0 = 0.0, 0.0, losses, 0.0
        log_scales = (fit.slopes[arm, SCALE] @ terms).clip(-2, 2)
        if self._moves:
            roots = np.exp(-log_scales)
            weights = roots * roots
            total = weights.sum()
            centre, mean = terms @ weights / total, weights @ losses / total
            weighted = terms * roots
            wgram = weighted @ weighted.T - total * np.outer(centre, centre)
            deviations = losses - mean
            variance = weights @ deviations**2 / size
            if size <= 3 * len(terms) or not fit.noises[arm, 0]:
                v0 = variance
            else:
                old = deviations - (fit.slopes[arm, 0] @ terms - fit.slopes[arm, 0] @ centre)
                v0 = min(max(weights @ old**2 / size, 1e-6 * variance), variance)
            slopes, covariance = self._regress(arm, LOCATION, wgram, terms @ (weights * deviations), total, v0)
            location = mean - slopes @ centre
            residuals = losses - location - slopes @ terms
            covariance *= fit.shift**2
        if fit.power:
            q = abs(residuals) * roots
            q /= max(q.mean(), 1e-300)
            slopes, of_scale = self._regress(arm, SCALE, gram, terms @ (log_scales + np.minimum(q - 1, P["cap"])), size, max(q.var(), P["v1"]))
            residuals = residuals * np.exp(-(slopes @ terms).clip(-2, 2))
        order = residuals.argsort()
        ascending, influence, shares = residuals[order], np.empty(size), np.full(size, 1 / size)
        influence[order] = self.measure.influence(ascending)
        risk = self.measure.risk(ascending, shares)
        _, of_tail = self._regress(arm, TAIL, gram, terms @ influence, size, max(influence.var(), v0 if fit.power == 1 else 0))
        fit.covariances[arm] = P["bonus"] ** 2 * (covariance + of_tail + ((fit.power * max(risk, 0)) ** 2 * of_scale if fit.power else 0))
        level = P["level"] * math.log(max(steps, size) / size)
        if P["horizon"]:
            level = P["level"] * math.log1p(max(self.horizon - steps, 0) / np.minimum(size, np.sqrt(size * self._all_pulls)).sum()) / 2
        fit.levels[arm] = location, risk, risk - optimistic_risk(self.measure, ascending, shares, size, level)
