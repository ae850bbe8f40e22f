"""How often the 95% intervals hold the truth, and how often a verdict is falsely sure."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from risk_bench import compare
from risk_bench.records import Records
from risk_bench.report import summaries
from risk_bench.report.best_arm import BestArm
from risk_bench.report.statistics import mean_interval
from risk_bench.report.tables import Table, markdown
from risk_envs import RiskBanditEnv
from risk_envs.arms import Arm, Bernoulli, Constant, Empirical, Exponential, Gaussian, LogNormal, Lomax, Mixture, as_arm
from risk_envs.instances.flights import flights
from risk_envs.measures import Measure, as_measure
from risk_envs.resampling import Resampled

SEEDS, TRIALS = (5, 20, 100), 400
LAWS: dict[str, Arm] = {
    "normal": Gaussian(3, 1),
    "exponential": Exponential(1),
    "lognormal": LogNormal(0, 1),
    "Lomax(3)": Lomax(3),
    "flight delays": as_arm(flights()["UA"]),
    "1% outliers": Mixture([Gaussian(3, 1), Gaussian(23, 1)], [0.99, 0.01]),
}
CASES = [("mean", 30), ("var:0.95", 200), ("cvar:0.95", 200), ("cvar:0.99", 1000), ("mean-variance:1", 500)]
CASES += [("cpt", 100), ("evar:0.99", 1000)]


def rngs() -> Iterator[np.random.Generator]:
    return (np.random.default_rng([trial, 7]) for trial in range(TRIALS))


def over_seeds(label: str, results: Records, agent: str) -> list[str]:
    """The truth is the mean of all the runs, and each trial draws a few of them."""
    runs = results.runs[results.runs["agent"] == agent]

    def covers(rows: pd.DataFrame) -> bool:
        _, low, high = summaries.curve_interval(results, rows, "regret", rows["regret"].to_numpy())
        return bool(low <= runs["regret"].mean() <= high)

    shares = (np.mean([covers(runs.iloc[rng.integers(len(runs), size=size)]) for rng in rngs()]) for size in SEEDS)
    return [label, *(f"{share:.0%}" for share in shares)]


def agents_table() -> Table:
    delays = compare("RiskBandit/Flights-v0", ["uniform", "cvar-ts", "risk-lcb", "greedy"], 3000, horizon=3000)
    rows = [over_seeds(f"`{agent}` on Flights", delays, agent) for agent in delays.runs["agent"].unique()]
    locking = compare(RiskBanditEnv([Bernoulli(0.02), Constant(0.5)], horizon=10_000), ["risk-lcb"], 3000)
    rows.append(over_seeds("`risk-lcb`, where 2% of runs lock in", locking, "risk-lcb"))
    by_agent = delays.runs.pivot(index="seed", columns="agent", values="regret")
    differences = (by_agent["risk-lcb"] - by_agent["cvar-ts"]).to_numpy()
    ends = (mean_interval(np.random.default_rng(size).choice(differences, (size, TRIALS))) for size in SEEDS)
    shares = (np.mean((low <= differences.mean()) & (differences.mean() <= high)) for _, low, high in ends)
    rows.append(["the difference of `risk-lcb` and `cvar-ts`", *(f"{share:.0%}" for share in shares)])
    return Table("Mean regret", ["Regret of", *(f"{size} seeds" for size in SEEDS)], rows)


def by_law(
    title: str, event: Callable[[Measure, Arm, int, np.random.Generator], bool], cases: list[tuple[str, int]]
) -> Table:
    def share(measure: Measure, law: Arm, size: int) -> str:
        try:
            measure.of(law)
        except ValueError:
            return "infinite"
        return f"{np.mean([event(measure, law, size, rng) for rng in rngs()]):.0%}"

    rows = [
        [f"{risk}, {size:,}", *(share(as_measure(risk), law, size) for law in LAWS.values())] for risk, size in cases
    ]
    return Table(title, ["Measure, rows", *LAWS], rows)


def covers(measure: Measure, law: Arm, size: int, rng: np.random.Generator) -> bool:
    low, high = Resampled(measure, Empirical(law.sample(rng, size))).interval
    return low <= measure.of(law) <= high


def covers_by_cluster(measure: Measure, law: Arm, size: int, rng: np.random.Generator) -> bool:
    """Each cluster repeats one draw twenty times, which is the most that its rows can depend on each other."""
    clusters = np.repeat(np.arange(size), 20)
    rows = pd.DataFrame({"loss": law.sample(rng, size)[clusters], "cluster": pd.Categorical(clusters)})
    low, high = Resampled(measure, Empirical(rows["loss"]), rows=rows).interval
    return low <= measure.of(law) <= high


def is_falsely_sure(measure: Measure, law: Arm, size: int, rng: np.random.Generator) -> bool:
    """Two arms of one law, of which the second has five times the rows."""
    verdict = BestArm(measure, {"few": Empirical(law.sample(rng, size)), "many": Empirical(law.sample(rng, 5 * size))})
    return verdict.leader == "few" and verdict.is_sure


if __name__ == "__main__":
    for make in (
        agents_table,
        lambda: by_law("A sample's risk", covers, CASES),
        lambda: by_law("With clusters", covers_by_cluster, [("mean", 30), ("cvar:0.95", 200)]),
        lambda: by_law("The smaller of two equal arms is called best", is_falsely_sure, CASES[:5:2]),
    ):
        print(f"{(table := make()).title}\n\n{markdown(table)}", flush=True)
