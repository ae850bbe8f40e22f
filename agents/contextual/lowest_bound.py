"""The rule that pulls the lowest confidence bound of a regression on the features."""

import math
from functools import partial

import numpy as np
from numpy.random import Generator

from risk_envs.checks import Floats
from risk_envs.regression import basis, model
from risk_envs.regression.model import Fit, RiskModel

from .._compiler import inlined, kernel, vectorised
from .._kernels.statistics import choices, pause, statistics
from ..history import History
from ..rules import CompiledLearner, Program, Rule

_expand, _bound = kernel(basis.expand), inlined(model.bound)


@vectorised
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for place in range(one.size):
        total += one[place] * other[place]
    return total


@vectorised
def _quadratic(matrix: Floats, vector: Floats, scratch: Floats) -> float:
    scratch[:] = 0.0
    for row in range(vector.size):
        for column in range(vector.size):
            scratch[column] += matrix[row, column] * vector[row]
    return _dot(scratch, vector)


def _choose(history: History, rng: Generator, fit: Fit, scratch: Floats, force: float) -> int:
    stats, scores, terms, centred = statistics(history), history.scores, scratch[0], scratch[1]
    _expand(fit.basis, stats.features, terms)
    forced = force * math.log(history.steps + 1) ** 2
    for arm in range(history.n_arms):
        if not fit.pulls[arm] or choices(stats, arm) < forced:
            scores[arm] = -math.inf
            continue
        for term in range(terms.size):
            centred[term] = terms[term] - fit.centres[arm, term]
        slopes, levels = fit.slopes[arm], fit.levels[arm]
        variance = levels[2] ** 2 + _quadratic(fit.covariances[arm], centred, scratch[2])
        width = math.sqrt(max(variance, 0.0) * fit.pulls[arm] / choices(stats, arm))
        location, tail = levels[0] + _dot(slopes[0], centred), levels[1] + _dot(slopes[2], centred)
        scores[arm] = _bound(location, _dot(slopes[1], centred), tail, width, fit.shift, fit.power)
    return history.lowest(scores)


def _observe(history: History, arm: int, loss: float, fit: Fit) -> None:
    if history.pulls(arm) >= fit.due[arm] or history.steps >= fit.due[-1]:
        pause(history)


_RULE = Rule("lowest-bound", _choose, _observe)


def program(fitted: RiskModel) -> Program:
    """The rule, on a model that Python fits anew whenever that is due."""
    options = {"fit": fitted.fit, "scratch": np.zeros((3, fitted.fit.centres.shape[1])), "force": float(model.P["force"])}
    return Program(_RULE, options, resume=partial(_renew, fitted))


def _renew(fitted: RiskModel, learner: CompiledLearner) -> None:
    log = learner.log.columns.rows(slice(learner.stats.steps))
    fitted.renew(log.features, log.arm, log.loss)
