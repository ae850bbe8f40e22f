"""What is given with no further option is honoured or refused, and gives the right number."""

import pickle
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import integrate, stats

import agents
import risk_envs
import wrappers
from agents.seeds import AgentSeed
from risk_bench import Results, compare
from risk_bench.cli import main
from risk_envs import BestArmEnv, Problem, RiskBanditEnv
from risk_envs.arms import Gaussian, LogNormal, Lomax, Uniform
from risk_envs.catalogue import IDS
from risk_envs.measures import CVaR, Mean, Measure
from risk_envs.scenarios import Episode, Scenario

GENERATORS = {
    "default_rng": np.random.default_rng,
    "int": lambda seed: np.random.default_rng(int(seed)),
    "gymnasium": lambda seed: gym.utils.seeding.np_random(seed)[0],
}


class Coins(gym.Env):
    """Each arm loses 1 or 0 evenly, and just one of them does."""

    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, -float(action != (self.np_random.random() < 0.5)), False, False, {}


class CoinScenario(Scenario):
    problem = Problem(2, "mean")

    def episode(self, rng):
        return CoinEpisode(rng)


@dataclass
class CoinEpisode(Episode):
    rng: np.random.Generator

    def pull(self, arm):
        return (float(arm != (self.rng.random() < 0.5)),) * 2


@pytest.mark.parametrize("source", GENERATORS)
def test_a_users_agent_cannot_replay_the_environments_draws(source):
    class Tosser(agents.Agent):
        def __init__(self, problem, seed):
            super().__init__(problem, seed)
            self.own = GENERATORS[source](self.seed)

        def choose(self):
            return int(self.own.random() < 0.5)

    foreign = compare(Coins(), [Tosser], 5, risk="mean", horizon=400).runs["mean_loss"].mean()
    own = compare(RiskBanditEnv(CoinScenario(), horizon=400), [Tosser], 5).runs["regret"].mean() / 400
    assert [foreign, own] == pytest.approx([0.5, 0.5], abs=4 * 0.5 / np.sqrt(2000))


@pytest.mark.parametrize("options", [{}, {"window": 10}])
def test_our_agents_play_under_an_agent_seed_as_under_the_runs(options, tmp_path):
    seed = pickle.loads(pickle.dumps(AgentSeed(7)))
    handed, plain = (agents.Uniform(Problem(50, "mean", contexts=2), each, **options) for each in (seed, 7))
    handed.save(tmp_path / "agent.npz")
    choices = [agent.act_many(9, 1).tolist() for agent in (handed, plain, agents.load(tmp_path / "agent.npz"))]
    assert seed != 7 and choices[0] == choices[1] == choices[2]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
@pytest.mark.parametrize("copies", [None, 2])
def test_seeding_every_reset_does_not_blind_the_reward(copies):
    id, action = "RiskBandit/Commute-v0", np.zeros(copies or (), int)
    if copies:
        env = wrappers.vector.RiskReward(risk_envs.make_vec(id, copies, horizon=5))
    else:
        check_env(env := wrappers.RiskReward(gym.make(id, horizon=5).unwrapped), skip_render_check=True)
    paid = []
    for episode in range(200):
        env.reset(seed=episode)
        paid += [env.step(action)[1] for _ in range(5)]
    assert np.mean(paid[-100:]) == pytest.approx(-28, abs=0.5)


@dataclass(frozen=True)
class ByCdf(Measure):
    """The integral of a function of F, as textbooks write it."""

    of_cdf: object
    from_lowest: bool = False

    def risk(self, atoms, weights):
        return self.from_lowest * atoms[0] + (np.diff(atoms) * self.of_cdf(np.cumsum(weights)[:-1])).sum()


def test_a_measure_that_takes_one_minus_f_gets_its_value():
    gini, root = ByCdf(lambda f: f * (1 - f)), ByCdf(lambda f: np.sqrt(1 - f), from_lowest=True)
    assert gini.of(Lomax(3)) == pytest.approx(0.3, rel=1e-6)
    assert gini.of(LogNormal(0, 1)) == pytest.approx(np.exp(0.5) * (2 * stats.norm.cdf(0.5**0.5) - 1), rel=1e-6)
    exact = integrate.quad(lambda x: stats.norm.sf(x) ** 0.5 + stats.norm.sf(-x) ** 0.5 - 1, 0, 20)[0]
    assert root.of(Gaussian(0, 1)) == pytest.approx(exact, rel=1e-6)
    with pytest.raises(ValueError, match="rounding in 1 - F"):
        root.of(Lomax(3))


def test_a_measure_that_overrides_only_its_estimate_is_refused():
    class Trimmed(Mean):
        def estimate(self, samples, weights=None):
            return stats.trim_mean(samples, 0.1)

    with pytest.raises(TypeError, match="Trimmed overrides estimate.*override risk"):
        Problem(2, Trimmed())


def test_a_measure_that_overrides_only_a_curve_inherits_no_closed_form():
    class Rooted(CVaR):
        def distortion(self, share):
            return np.sqrt(share)

    assert Rooted().of(Uniform(0, 1)) == pytest.approx(2 / 3, rel=1e-6)
    assert Rooted().estimate(np.linspace(0, 1, 10_001)) == pytest.approx(2 / 3, abs=1e-3)
    with pytest.raises(ValueError, match="no surrogate"):
        wrappers.RiskReward(RiskBanditEnv([[1.0], [2.0]], Rooted()), signal="surrogate")


@pytest.mark.parametrize("options", [{"budget": 10}, {"delta": 0.1, "max_pulls": 10}])
def test_two_limits_on_the_pulls_are_refused(options):
    with pytest.raises(ValueError, match="horizon=20 and .*=10"):
        BestArmEnv([[1.0], [2.0]], horizon=20, **options)
    with pytest.raises(ValueError, match="horizon=20 and .*=10"):
        gym.make("RiskBandit/Flights-v0", horizon=20, **options)


def test_a_horizon_still_replaces_the_budget_of_an_id(monkeypatch, tmp_path):
    for registry in (gym.registry, IDS):
        monkeypatch.setitem(registry, "Me/Two-v0", None)  # so that it is deleted afterwards
        del registry["Me/Two-v0"]
    risk_envs.register("Me/Two-v0", [[1.0], [2.0]], budget=10)
    for id in ("Me/Two-v0", "RiskBandit/FlightsBudget-v0"):
        compare(id, ["uniform-exploration"], 1, horizon=20, out=(folder := tmp_path / id))
        assert len(Results.load(folder).trace("uniform-exploration", 0)) == 20


def test_a_studys_horizon_gives_way_to_an_entrys_budget(tmp_path):
    text = 'horizon = 50\nseeds = 1\nout = "out"\nenvironments = [{ id = "RiskBandit/Commute-v0", budget = 20 }]'
    (tmp_path / "study.toml").write_text(text)
    main(["run", str(tmp_path / "study.toml")])
    assert set(Results.load(next(tmp_path.glob("out/01*"))).runs["budget"]) == {20}
