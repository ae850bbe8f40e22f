"""The agents as one would write them in NumPy: a sorted array for each arm, read whole on every step."""

import numpy as np


def cvar(alpha):
    def risk(atoms, weights):
        return atoms @ np.diff(np.maximum(np.cumsum(weights), alpha), prepend=alpha) / (1 - alpha)

    return risk


class Thompson:
    def __init__(self, n_arms, risk, floor, seed):
        self.risk, self.rng = risk, np.random.default_rng(seed)
        self.samples = [np.array([floor]) for _ in range(n_arms)]

    def act(self):
        return int(np.argmin([self.risk(atoms, self.rng.dirichlet(np.ones(atoms.size))) for atoms in self.samples]))

    def update(self, arm, loss):
        self.samples[arm] = np.insert(self.samples[arm], self.samples[arm].searchsorted(loss), loss)
