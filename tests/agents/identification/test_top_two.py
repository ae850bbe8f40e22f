"""`top-two` keeps its delta, and its stopping test is never laxer than the definition. And its baseline."""

import numpy as np
import pytest
from scipy import special, stats

import agents
from agents._compiler import Entry
from agents._kernels import betting
from risk_bench import compare
from risk_envs import BestArmEnv, Problem, theory
from risk_envs.arms import Bernoulli, Beta, Constant, Finite, Gaussian
from risk_envs.measures import as_measure
from tests.support import REFERENCE_ARMS, compiled_run, option_of, standard_error

pytestmark = pytest.mark.slow

BLENDS = ["mean", "cvar:0.8", "mean-cvar:0.7,0.4"]
BEATS = Entry("beats", lambda bets, slack, needed: betting.beats(bets, 0, 1, slack, needed), cached=False)


def bets_after(risk, losses):
    """The delta is so small that the agent never stops."""
    agent = agents.TopTwo(Problem(2, risk, support=(0, 1), delta=1e-300), seed=0)
    for arm, each in enumerate(losses):
        agent.update_many([arm] * len(each), losses=each)
    return option_of(agent, "duels").bets


def log_wealth(bets, side, ratios):
    fractions = bets.fractions[side][:, None]
    with np.errstate(divide="ignore"):
        each = np.log(1 - fractions + fractions * np.minimum(ratios, 1e6)[..., None, :]).sum(axis=-1)
    return special.logsumexp(bets.log_priors[side] + each, axis=-1)


def plain_evidence(bets, risk, rival, slack):
    """The least over a fine grid of levels, and of thresholds with every loss among them."""
    measure, least = as_measure(risk), np.inf
    for level in np.linspace(0.002, 0.998 - slack, 300):
        below = log_wealth(bets, 0, bets.payoffs.of(0) / (bets.ceilings.of(0) - level - slack))
        thresholds = np.union1d(np.linspace(0, 1, 60), rival)[:, None] if risk != "mean" else np.zeros((1, 1))
        floors = measure.surrogate(0 * thresholds, thresholds)
        ratios = (measure.surrogate(rival + 0 * thresholds, thresholds) - floors) / (level - floors + 1e-300)
        least = min(least, below + log_wealth(bets, 1, ratios[floors[:, 0] < level]).min())
    return least


@pytest.mark.parametrize("risk", BLENDS)
@pytest.mark.parametrize("kind", ["continuous", "ties", "at the ends"])
@pytest.mark.parametrize("slack", [0.0, 0.05])
def test_the_covering_is_never_above_the_least_evidence_and_is_close_to_it(risk, kind, slack):
    rng = np.random.default_rng(0)
    losses = [rng.beta(2, 7, 150), rng.beta(2, 3.5, 60)]
    if kind != "continuous":
        losses = [each.round(1) if kind == "ties" else 1.0 * (each > 0.45) for each in losses]
    bets = bets_after(risk, losses)
    least = plain_evidence(bets, risk, losses[1], slack)
    assert not BEATS.call(bets, slack, least + 1e-6)
    assert BEATS.call(bets, slack, least - 0.3)


@pytest.mark.parametrize("risk", BLENDS)
def test_a_bet_on_the_leader_is_fair_at_best(risk):
    """The threshold and the ceiling are fixed beforehand: at the true risk, each ratio's mean is at most 1."""
    arm, history = Finite([0.1, 0.4, 1], [0.6, 0.25, 0.15]), np.random.default_rng(0).choice([0.1, 0.4, 1], 60)
    for size in (6, 9, 20, 60):
        after = [bets_after(risk, [[*history[:size], loss], [0.5]]) for loss in arm.atoms]
        ratios = np.array(
            [each.payoffs.of(0)[-1] / (each.ceilings.of(0)[-1] - as_measure(risk).of(arm)) for each in after]
        )
        assert ratios.min() >= 0 and 0.5 < ratios @ arm.weights <= 1 + 1e-12


def rare_top(probability):
    return Finite([0.2, 1], [1 - probability, probability])


@pytest.mark.parametrize(
    ("arms", "risk", "epsilon"),
    [
        ([Bernoulli(0.5), Bernoulli(0.503)], "mean", 0),
        ([Beta(2, 5), Beta(2, 5) * 0.998], "cvar:0.8", 0),
        ([Beta(2, 5) * 0.998, *[Beta(2, 5)] * 4], "mean-cvar:0.9", 0),
        ([Constant(0.25), rare_top(0.0032)], "cvar:0.95", 0),
        ([Constant(0.21), rare_top(0.013), rare_top(0.013)], "mean", 0),
        ([Bernoulli(0.4), *[Bernoulli(0.501)] * 3], "mean", 0.1),
        ([Constant(0.25), rare_top(0.0064)], "cvar:0.95", 0.05),
    ],
)
@pytest.mark.parametrize("delta", [0.05, 0.4])
def test_its_error_where_that_is_hardest(arms, risk, epsilon, delta):
    """Near ties, and an arm that looks best until a rare loss at the top shows. A wrong stop comes early if at all."""
    env = BestArmEnv(arms, risk, delta=delta, epsilon=epsilon, max_pulls=4000, support=(0, 1))
    runs = compare(env, ["top-two"], 300).runs
    assert (~(runs["correct"] | runs["undecided"])).sum() <= stats.binom.ppf(0.99, 300, delta)


def test_the_rare_loss_does_fool_a_rule_that_ignores_the_support():
    @agents.rule
    def trusting(history, rng):
        if history.steps < 400:
            return history.steps % 2
        return history.answer(history.lowest([history.risk(0), history.risk(1)]))

    env = BestArmEnv([Constant(0.25), rare_top(0.0032)], "cvar:0.95", delta=0.05, support=(0, 1))
    assert compare(env, [trusting], 100).runs["correct"].mean() < 0.7


@pytest.mark.parametrize(("arms", "risk"), [("flights", "cvar:0.95"), ("beta", "cvar:0.9")])
def test_it_needs_a_fraction_of_the_baselines_pulls_and_more_than_the_lower_bound(arms, risk):
    env = BestArmEnv(REFERENCE_ARMS[arms], risk, delta=0.05)
    results = compare(env, None, 10)
    pulls = results.summary()["pulls"]
    assert list(pulls.index) == ["top-two", "track-and-stop", "risk-lucb"] and results.runs["correct"].all()
    assert results.fewest_pulls < pulls["top-two"] < min(pulls["risk-lucb"] / 7, pulls["track-and-stop"] / 4)


def test_track_and_stop_stops_where_its_threshold_meets_the_characteristic_time():
    coins = [Bernoulli(0.2), Bernoulli(0.3), Bernoulli(0.6)]
    results = compare(BestArmEnv(coins, "mean", delta=0.05), ["track-and-stop"], 40)
    pulls = results.runs["pulls"].mean()
    threshold = np.log(2 / 0.05) + 5 * np.log(pulls + 1) + 2
    assert pulls == pytest.approx(theory.characteristic_time(coins, "mean") * threshold, rel=0.15)
    assert (results.pulls.mean() / pulls).tolist() == pytest.approx([0.5, 0.48, 0.02], abs=0.04)


@pytest.mark.parametrize("name", ["top-two", "track-and-stop"])
def test_epsilon_settles_a_tie_and_units_do_not_matter(name):
    def pulls(unit):
        arms = [unit * Beta(2, 5) + 8 * unit] * 3
        runs = compare(BestArmEnv(arms, "cvar:0.5", delta=0.1, epsilon=0.05 * unit), [name], 5).runs
        assert runs["correct"].all()
        return runs["pulls"].tolist()

    assert pulls(1) == pulls(1024)


@pytest.mark.parametrize("name", ["top-two", "track-and-stop"])
@pytest.mark.parametrize("risk", BLENDS)
def test_sure_losses_at_the_ends_of_the_support(name, risk):
    runs = compare(BestArmEnv([Constant(1), Constant(0), Bernoulli(0.5)], risk, delta=0.05), [name], 5).runs
    assert runs["correct"].all() and runs["pulls"].max() < 2000


@pytest.mark.parametrize("rival", [0.19, 0.4])
def test_a_var_at_or_near_the_highest_loss_does_not_stall_it(rival):
    coins = [Bernoulli(0.17), Bernoulli(rival)]
    runs = compare(BestArmEnv(coins, "cvar:0.8", delta=0.05), ["top-two"], 100).runs
    assert runs["pulls"].mean() < 15 * theory.characteristic_time(coins, "cvar:0.8")


@pytest.mark.parametrize(("rate", "risk"), [(0.01, "mean"), (0.0005, "cvar:0.9")])
def test_slack_that_reaches_below_the_support_is_used(rate, risk):
    env = BestArmEnv([Bernoulli(rate), Bernoulli(2 * rate)], risk, delta=0.05, epsilon=0.05)
    pulls = compare(env, ["top-two", "track-and-stop"], 10).summary()["pulls"]
    assert pulls["top-two"] < pulls["track-and-stop"] / 4


def test_under_a_budget_it_spends_just_that_and_errs_less_than_successive_rejects():
    """Over three instances of Audibert et al., where sr errs 0.183, 0.176 and 0.147. On the last alone, they tie."""
    rivals = [([0.6] * 19, 2000), ([0.58] * 5 + [0.62] * 14, 2000), ([0.58, 0.6, 0.6, 0.65, 0.65], 600)]
    envs = [BestArmEnv([*map(Bernoulli, [0.5, *means])], "mean", budget=budget) for means, budget in rivals]
    assert compiled_run(envs[-1], "top-two", 0).pulls.sum() == 600
    wrong = np.concatenate([~compare(env, ["top-two"], 1000).runs["correct"] for env in envs])
    assert wrong.mean() + 2 * standard_error(wrong) < np.mean([0.183, 0.176, 0.147])


@pytest.mark.parametrize("kind", [agents.TopTwo, agents.TrackAndStop])
def test_refusals(kind):
    for problem, cause in [
        (BestArmEnv([Gaussian(0, 1)] * 2, "cvar", delta=0.1).problem, "bounded support"),
        (Problem(3, "var", support=(0, 1), delta=0.1), "the mean, CVaR or mean-CVaR"),
        (Problem(3, "cvar", support=(0, 1), delta=0.1, m=2), "m = 1; use RiskLUCB"),
        (Problem(3, "cvar", support=(0, 1)), "a delta"),
    ]:
        with pytest.raises(agents.Unsuited, match=cause):
            kind(problem)
