"""A SciPy distribution as a value that survives copying and pickling, with one set of names for both its styles."""

import io
import pickle
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np
from scipy import stats

from ..checks import Floats
from ..values import Value


def _blank_normal() -> Any:
    return object.__new__(stats.Normal)


def _default_tolerance() -> Any:
    return stats.Normal().tol


class _CarefulPickler(cloudpickle.Pickler):
    """Mends, at any depth, what a plain copy breaks in new-style distributions, even if it is broken already."""

    def reducer_override(self, obj: Any) -> Any:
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

    def __getstate__(self) -> dict[str, Any]:
        return {"_pickled": self._pickled, "_frozen": self._frozen}

    def __repr__(self) -> str:
        if not self._frozen:
            return " ".join(str(self.law).split())
        arguments = [*map(str, self.law.args), *(f"{key}={value}" for key, value in self.law.kwds.items())]
        return f"{self.law.dist.name}({', '.join(arguments)})"

    @cached_property
    def law(self) -> Any:
        return pickle.loads(self._pickled)

    @cached_property
    def support(self) -> tuple[float, float]:
        low, high = self.law.support()
        if np.ndim(low) or np.ndim(high):
            raise ValueError(f"{self} holds several distributions; give each as an arm of its own")
        if not low <= high:
            raise ValueError(f"{self} has invalid parameters")
        return float(low), float(high)

    def sample(self, rng: np.random.Generator, size: int) -> Floats:
        draws = self.law.rvs(size=size, random_state=rng) if self._frozen else self.law.sample(size, rng=rng)
        return np.clip(np.asarray(draws, dtype=np.float64), *self.support)

    def variance(self) -> float:
        return float(self.law.var() if self._frozen else self.law.variance())

    def sf(self, loss: Any) -> Any:
        return self.law.sf(loss) if self._frozen else self.law.ccdf(loss)

    def ppf(self, share: Any) -> Any:
        return self.law.ppf(share) if self._frozen else self.law.icdf(share)

    def isf(self, share: Any) -> Any:
        return self.law.isf(share) if self._frozen else self.law.iccdf(share)
