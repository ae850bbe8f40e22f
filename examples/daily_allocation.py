"""Each evening: learn from the day's CSV log, share out tomorrow's bookings among the carriers, and save the agent.

Learning one log twice changes nothing, since each booking has an id. To retire a carrier, delete it from CARRIERS.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import agents
from risk_envs import Problem
from risk_envs.instances.flight_routes import flight_routes

ROUTES, CARRIERS, BOOKINGS = ["BOS", "MCO", "SFO"], ["AA", "B6", "DL", "UA"], 200
LOG, SAVED = Path("log.csv"), Path("allocator.npz")


def plan_tomorrow():
    """Returns a row for each booking: its id, its route, its carrier, and the probability of that."""
    problem = Problem(CARRIERS, "cvar:0.95", contexts=ROUTES)
    agent = agents.load(SAVED) if SAVED.exists() else agents.CVaRTS(problem, seed=0, detect=True)
    for carrier in sorted(set(CARRIERS) - set(agent.estimates(ROUTES[0]).index)):
        agent.add_arm(carrier)
    for carrier in sorted(set(agent.problem.arm_names) - set(CARRIERS)):
        agent.remove_arm(carrier)
    if LOG.exists():
        log = pd.read_csv(LOG)
        agent.update_many(log["carrier"], losses=log["delay"], observations=log["route"], ids=log["id"])
    for id in agent.decision_table().query("loss.isna()")["id"]:  # an earlier plan, which this one replaces
        agent.cancel(id)
    made = [(route, agent.decide(route, explore=0.02)) for route in ROUTES for _ in range(BOOKINGS)]
    agent.save(SAVED)
    rows = [(each.id, route, each.name, each.probability) for route, each in made]
    return pd.DataFrame(rows, columns=["id", "route", "carrier", "probability"])


def fly(plan, rng):
    """Stands in for the world: writes a log of real delays."""
    laws = (flight_routes()[route][carrier] for route, carrier in zip(plan["route"], plan["carrier"], strict=True))
    plan.assign(delay=[law.sample(rng, 1)[0] for law in laws]).to_csv(LOG, index=False)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for day in range(1, 6):
        fly(plan := plan_tomorrow(), rng)
        print(f"Day {day}:\n{pd.crosstab(plan['carrier'], plan['route'])}\n")
