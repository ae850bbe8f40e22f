"""Write your own agent. From this folder: risk-bench compare --agents own_agent:ExploreThenCommit:tries=50 cvar-ts"""

import risk_bench
from agents import Agent


class ExploreThenCommit(Agent):
    def __init__(self, problem, seed=None, tries=100):
        super().__init__(problem, seed)
        self.tries, self.favourite = tries, None

    def choose(self):
        if self.pulls.min() < self.tries:
            return self.lowest(self.pulls)
        if self.favourite is None:
            self.favourite = self.recommend()
        return self.favourite


if __name__ == "__main__":
    print(risk_bench.compare("RiskBandit/Flights-v0", {"mine": ExploreThenCommit, "ours": "cvar-ts"}, seeds=10))
