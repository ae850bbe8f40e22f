"""Compare agents on real flight delays, and plot their regret."""

import risk_bench

results = risk_bench.compare("RiskBandit/Flights-v0", ["cvar-ts", "risk-lcb", "lcb"], seeds=50, horizon=10_000)
print(results)
results.plot("flights.png")
