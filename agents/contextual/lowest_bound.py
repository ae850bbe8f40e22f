"""The rule that pulls the lowest confidence bound of a regression on the features."""

import math
from functools import partial

import numpy as np
from numpy.random import Generator

from risk_envs.checks import Floats
from risk_envs.measures import Measure
from risk_envs.regression import basis, model
from risk_envs.regression.model import LOCATION, LOG_SCALE, TAIL, VARIANCE, Fit, Model

from .._compiler import inlined, kernel, vectorised, with_helpers
from .._kernels import changes
from .._kernels.statistics import choices, pause, statistics
from ..history import History
from ..rules import CompiledLearner, Program, Rule

_expand, _bound = with_helpers(basis.expand, inlined), inlined(model.bound)


@vectorised
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for place in range(one.size):
        total += one[place] * other[place]
    return total


@vectorised
def _quadratic(matrix: Floats, vector: Floats) -> float:
    """Of a symmetric matrix. Four rows at a time share each load of the vector, and each final sum."""
    total, whole = 0.0, vector.size - vector.size % 4
    for row in range(0, whole, 4):
        a, b, c, d = vector[row], vector[row + 1], vector[row + 2], vector[row + 3]
        for column in range(vector.size):
            combined = a * matrix[row, column] + b * matrix[row + 1, column]
            total += vector[column] * (combined + c * matrix[row + 2, column] + d * matrix[row + 3, column])
    for row in range(whole, vector.size):
        total += vector[row] * _dot(matrix[row], vector)
    return total


def _choose(history: History, rng: Generator, fit: Fit, scratch: Floats, forcing: float) -> int:
    stats, scores, terms, centred = statistics(history), history.scores, scratch[0], scratch[1]
    box, forced = _expand(fit.basis, stats.features, terms), forcing * math.log(history.steps + 1) ** 2
    for arm in range(history.n_arms):
        scores[arm] = -math.inf
        if fit.pulls[arm] and choices(stats, arm) >= forced:
            for term in range(terms.size):
                centred[term] = terms[term] - fit.centres[arm, term]
            slopes, levels = fit.slopes[arm], fit.levels[arm, box]
            location = levels[LOCATION] + _dot(slopes[LOCATION], centred)
            log_scale = levels[LOG_SCALE] + _dot(slopes[LOG_SCALE], centred)
            tail = levels[TAIL] + _dot(slopes[TAIL], centred)
            variance = max(levels[VARIANCE] + _quadratic(fit.covariances[arm], centred), 0.0)
            # The choices since the fit, pending or not, narrow the width as if they had been fitted.
            width = math.sqrt(variance * fit.pulls[arm] / choices(stats, arm))
            scores[arm] = _bound(location, log_scale, tail, width, fit.shift, fit.power)
    return history.lowest(scores)


@kernel
def _residual(fit: Fit, features: Floats, terms: Floats, arm: int, loss: float) -> float:
    levels = fit.levels[arm, _expand(fit.basis, features, terms)]
    for term in range(terms.size):
        terms[term] -= fit.centres[arm, term]
    location = levels[LOCATION] + _dot(fit.slopes[arm, LOCATION], terms)
    return (loss - location) * math.exp(-levels[LOG_SCALE] - _dot(fit.slopes[arm, LOG_SCALE], terms))


def _observe(history: History, arm: int, loss: float, fit: Fit, scratch: Floats) -> None:
    stats = statistics(history)
    if stats.total[0].watcher:  # an arm's losses move with the features that it is chosen for, and its residuals do not
        stats.total[0].residual = _residual(fit, stats.features, scratch[0], arm, loss)
    if history.pulls(arm) >= fit.due[arm] or history.steps >= fit.due[-1]:
        pause(history)


_RULE = Rule("lowest-bound", _choose, _observe)


def program(fitted: Model, forcing: float, objective: Measure | None = None) -> Program:
    """The rule, on a model that Python fits whenever that is due. Each arm gets `forcing` ln^2(t) pulls or more."""
    return Program(
        _RULE,
        {"fit": fitted.fit, "scratch": np.zeros((2, fitted.fit.basis.groups.size)), "forcing": forcing},
        resume=partial(_renew, fitted),
        objective=objective,
        estimates=fitted.risks,
        needs_room=False,
    )


def _renew(fitted: Model, learner: CompiledLearner) -> None:
    log = learner.log.columns.rows(slice(learner.stats.steps))
    before = fitted.fit.pulls.copy()
    fitted.renew(log.features, log.arm, log.loss, learner.stats.arms["pulls"].copy())
    for arm in np.flatnonzero(fitted.fit.pulls != before) if learner.restarts and not learner.stats.alarm else ():
        changes.begin_anew(learner.stats.watched[arm])  # its residuals now have another law
