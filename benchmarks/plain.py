"""The agents as one would write them in NumPy: a sorted array for each arm, read whole on every step."""

import numpy as np


def cvar(alpha):
    def risk(atoms, weights):
        return atoms @ np.diff(np.maximum(np.cumsum(weights), alpha), prepend=alpha) / (1 - alpha)

    return risk


def exponential_spectral(k):
    def risk(atoms, weights):
        return atoms @ np.diff(np.exp(k * (np.cumsum(weights) - 1)), prepend=np.exp(-k)) / -np.expm1(-k)

    return risk


def cpt(atoms, weights):
    """For losses of 0 or more, which need only half of the formula."""
    shares = np.minimum(np.cumsum(weights[::-1]), 1)
    distorted = shares**0.69 / (shares**0.69 + (1 - shares) ** 0.69) ** (1 / 0.69)
    return 2.25 * atoms[::-1] ** 0.88 @ np.diff(distorted, prepend=0)


class Thompson:
    def __init__(self, problem, risk):
        self.risk, self.rng, self.horizon = risk, np.random.default_rng(0), problem.horizon
        self.samples = [np.array([problem.support[0]]) for _ in range(problem.n_arms)]

    def act(self):
        return int(np.argmin([self.risk(atoms, self.rng.dirichlet(np.ones(atoms.size))) for atoms in self.samples]))

    def update(self, arm, loss):
        self.samples[arm] = np.insert(self.samples[arm], self.samples[arm].searchsorted(loss), loss)


class Band(Thompson):
    """`RiskLCB(refresh=0)`. Only the pulled arm's bound is computed anew."""

    def __init__(self, problem, risk):
        super().__init__(problem, risk)
        self.bounds = np.full(problem.n_arms, -np.inf)

    def act(self):
        return int(self.bounds.argmin())

    def update(self, arm, loss):
        super().update(arm, loss)
        pulls = self.samples[arm].size - 1
        angle, shares = np.sqrt(np.log(self.horizon / pulls) / (4 * pulls)), np.arange(pulls, 0, -1) / pulls
        turned = np.maximum(np.sqrt(shares) * np.cos(angle) - np.sqrt(1 - shares) * np.sin(angle), 0) ** 2
        lowered = np.minimum(turned, shares * np.cos(angle) ** 4)
        self.bounds[arm] = self.risk(self.samples[arm], -np.diff(lowered, prepend=1, append=0))
