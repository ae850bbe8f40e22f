import math
from array import array
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from risk_envs import checks
from risk_envs.checks import Floats, Integers, Numbers
from risk_envs.features import Features
from risk_envs.files import Json
from risk_envs.regression.risk_model import RiskModel

from ..moments import Moments
from .base import Signal
from .estimate import all_tie
from .surrogate import Surrogate

_MOST_PULLS = 2**16  # of an arm, that are kept for certain


class GivenFeatures(Signal):
    """A `plain` signal, whose value of an arm is a regression on the features, as in `agents.FeatureLCB`.

    That is the optimistic bound on the risk, or the surrogate's threshold. It is fixed before the loss is drawn. Until
    an arm has enough pulls for a regression, the plain signal pays.
    """

    def __init__(self, plain: Signal, features: Features) -> None:
        super().__init__(plain.risk, n_arms := plain.values.size)
        self._plain, self._features, self._is_estimate = plain, features, not isinstance(plain, Surrogate)
        if not (plain.risk.monotone or plain.risk.equivariance):
            raise ValueError(f"under features a reward needs a monotone measure or mean-variance, not {plain.risk!r}")
        self._model = RiskModel(features, n_arms, plain.threshold if isinstance(plain, Surrogate) else plain.risk)
        self._rows, self._counts = [array("d") for _ in range(n_arms)], np.zeros(n_arms, np.int64)
        self._shown = self._values = np.empty((0, 0))

    def another(self) -> Self:
        return type(self)(self._plain.another(), self._features)

    def given(self, features: Floats | None) -> Self:
        self._shown = np.atleast_2d(np.asarray(features))
        return self

    def cost(self, arm: int, loss: float) -> float:
        return self.costs(np.array([arm]), np.array([loss])).item()

    def costs(self, arms: Integers, losses: Floats) -> Floats:
        self._values, is_fitted = self._model.risks(self._shown, self._is_estimate), self._model.fit.pulls > 0
        if not is_fitted.all():
            plain = self._plain.costs(arms, losses)
            self._values[:, ~is_fitted] = self._plain.values[~is_fitted]
        costs = self._plain._cost(losses, own := self._values[np.arange(arms.size), arms], own)
        self._learn(arms, losses)
        return costs if is_fitted.all() else np.where(is_fitted[arms], costs, plain)

    def _learn(self, arms: Integers, losses: Floats) -> None:
        rows, width = np.column_stack([losses, self._shown]), self._features.width + 1
        for arm in set(arms.tolist()):
            self._rows[arm].frombytes(rows[arms == arm].tobytes())
            if len(self._rows[arm]) > 2 * _MOST_PULLS * width:
                del self._rows[arm][: -_MOST_PULLS * width]
        self._counts += np.bincount(arms, minlength=self._counts.size)
        self.pulls += arms.size
        if self._model.is_due(self._counts):
            kept = np.concatenate([np.reshape(each, (-1, width)) for each in self._rows])
            owners = np.repeat(np.arange(self._counts.size), [len(each) // width for each in self._rows])
            self._model.renew(kept[:, 1:], owners, kept[:, 0], self._counts)

    def relative(self, cost: Numbers, moments: Moments) -> Numbers:
        """An estimate runs from 0 at the lowest, given the same features, to 1 at the highest."""
        if not self._is_estimate:
            return self._plain.relative(cost, moments)
        lowest, highest = np.fmin.reduce(self._values, axis=1), np.fmax.reduce(self._values, axis=1)
        spans = np.where(all_tie(lowest, highest), math.inf, highest - lowest)
        return ((cost - lowest) / spans).reshape(np.shape(cost))

    def as_plain(self) -> Json:
        arrays = [each.tolist() for each in (*self._arrays(), *self._rows)]
        return {"pulls": self.pulls, "plain": self._plain.as_plain(), "arrays": arrays}

    def restored(self, plain: Json) -> Self:
        self.pulls, n_arms = checks.integer("the number of pulls", plain["pulls"], 0), self._counts.size
        self._plain.restored(plain["plain"])
        for target, values in zip(self._arrays(), plain["arrays"][:-n_arms], strict=True):
            target[...] = np.reshape(values, target.shape)
        self._rows = [array("d", each) for each in plain["arrays"][-n_arms:]]
        return self

    def _arrays(self) -> Iterator[Any]:
        """All that the model has learnt. Their order is part of the file's format."""
        parts = [*self._model.fit.basis, *self._model.fit, self._counts]
        for ridge in self._model.ridges:
            parts += [each for name, each in vars(ridge).items() if not name.startswith("_")]
        return (each for each in parts if isinstance(each, np.ndarray))
