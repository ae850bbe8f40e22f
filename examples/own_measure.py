"""Write your own measure. From this folder: risk-bench compare --risk own_measure:MeanSemideviation:weight=0.8"""

from dataclasses import dataclass

import numpy as np

import risk_bench
from risk_envs.measures import Measure


@dataclass(frozen=True)
class MeanSemideviation(Measure):
    weight: float = 1.0
    monotone = True  # for weights up to 1

    def risk(self, atoms, weights):
        mean = weights @ atoms
        return mean + self.weight * np.sqrt(weights @ np.maximum(atoms - mean, 0) ** 2)


if __name__ == "__main__":
    print(risk_bench.compare("RiskBandit/Bounded-v0", ["risk-lcb", "uniform"], seeds=10, risk=MeanSemideviation()))
