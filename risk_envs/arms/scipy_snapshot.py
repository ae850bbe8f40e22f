"""A SciPy distribution as a value that survives copying and pickling, with one set of names for both its styles."""

import io
import pickle
from contextlib import suppress
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np
from scipy import stats

from ..checks import Floats, Numbers
from ..subclasses import keeps
from ..values import Value


def _blank_normal() -> object:
    return object.__new__(stats.Normal)


def _default_tolerance() -> object:
    return stats.Normal().tol


class _CarefulPickler(cloudpickle.Pickler):
    """Repairs, at any depth, what a plain copy breaks in new-style distributions, even if it is broken already."""

    def reducer_override(self, obj: object) -> object:
        # A copy of Normal(mu=10) becomes a StandardNormal, which keeps the parameters but ignores them.
        if isinstance(obj, stats.Normal) and vars(obj)["_parameters"]:
            return _blank_normal, (), vars(obj)
        # The default tolerance is a bare object that SciPy recognises by identity.
        if type(obj) is object:
            return _default_tolerance, ()
        return super().reducer_override(obj)


class Snapshot(Value):
    """`distribution` as it is now. Later changes to the original do not reach it."""

    def __init__(self, distribution: Any) -> None:
        buffer = io.BytesIO()
        _CarefulPickler(buffer).dump(distribution)
        self._pickled = buffer.getvalue()
        self._frozen = hasattr(distribution, "rvs")
        low, high = self.law.support()
        if np.ndim(low) or np.ndim(high):
            raise ValueError(f"{self} holds several distributions; give each as an arm of its own")
        if not low <= high:
            raise ValueError(f"{self} has invalid parameters")
        self.support = float(low), float(high)

    def __getstate__(self) -> dict[str, object]:
        return {"_pickled": self._pickled, "_frozen": self._frozen, "support": self.support}

    def __repr__(self) -> str:
        if not self._frozen:
            return " ".join(str(self.law).split())
        arguments = [*map(str, self.law.args), *(f"{key}={value}" for key, value in self.law.kwds.items())]
        return f"{self.law.dist.name}({', '.join(arguments)})"

    @cached_property
    def law(self) -> Any:
        return pickle.loads(self._pickled)

    @property
    def has_sampler(self) -> bool:
        """Whether its draws come from code of their own. SciPy's general way, inverting `cdf`, cannot go against it."""
        if not self._frozen:
            return True
        base = stats.rv_discrete if isinstance(self.law.dist, stats.rv_discrete) else stats.rv_continuous
        return not keeps(self.law.dist, base, ["rvs", "_rvs"])

    def sample(self, rng: np.random.Generator, size: int) -> Floats:
        draws = self.law.rvs(size=size, random_state=rng) if self._frozen else self.law.sample(size, rng=rng)
        return np.clip(np.asarray(draws, dtype=np.float64), *self.support)

    def variance(self) -> float:
        return float(self.law.var() if self._frozen else self.law.variance())

    def cdf(self, loss: Numbers) -> Numbers:
        return self._at("cdf", "cdf", loss)

    def sf(self, loss: Numbers) -> Numbers:
        return self._at("sf", "ccdf", loss)

    def ppf(self, share: Numbers) -> Numbers:
        return self._at("ppf", "icdf", share)

    def isf(self, share: Numbers) -> Numbers:
        return self._at("isf", "iccdf", share)

    def _at(self, frozen_name: str, name: str, points: Numbers) -> Numbers:
        if self._frozen:
            return getattr(self.law, frozen_name)(points)
        # Of the laws from `make_distribution`, some fail on a scalar, and many on a small share by their own method.
        for method in (None, "complement", "inversion") if name.startswith("i") else (None,):
            with suppress(TypeError, IndexError), np.errstate(divide="ignore"):
                return getattr(self.law, name)(np.ravel(points), method=method).reshape(np.shape(points))[()]
        raise ValueError(f"SciPy fails to compute the {name} of {self}; give the frozen distribution instead")
