"""Keeping the checkpoint whose episodes have the lowest risk."""

import io
import math
from os import PathLike

import gymnasium as gym
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecFrameStack, is_vecenv_wrapped

from risk_envs import checks
from risk_envs.envs.layers import GymEnv, layers
from risk_envs.files import as_path, replacing
from risk_envs.measures import Measure, as_measure
from risk_envs.resampling import fewest_samples
from wrappers import EpisodeRisk

from ..evaluation import evaluate
from .episodes import checked_wrapper


class RiskEvalCallback(BaseCallback):
    """Evaluates the model now and then, and keeps the checkpoint whose total losses have the lowest risk.

    Every evaluation plays the same seeds, and a last one follows the training. It logs `eval/risk` and
    `eval/mean_loss`. Under `EpisodeRisk` it plays the best threshold so far, and the search learns nothing from it.

    Args:
        env: The environment to evaluate in, or its id. If the model learns under `EpisodeRisk`, this may be the copy
            that `episode_learner` returned, or the bare environment.
        risk: Any measure.
        eval_freq: The steps between two evaluations, over all the copies.
        n_eval_episodes: The episodes of each. They must show the measure's tail: 100 or more under CVaR 0.9.
        best_model_save_path: A folder for `best_model.zip`. Beside it go `best_threshold.json` under `EpisodeRisk`, and
            `best_normalizer.pkl` under `VecNormalize`.
        seed: The seed of each evaluation's first reset.

    Attributes:
        best_risk: The lowest so far. Being the least of several estimates, it flatters its checkpoint.
        evaluations: For each evaluation, the steps so far and the risk.

    Examples:
        >>> from stable_baselines3 import PPO
        >>> from risk_bench.sb3 import episode_learner
        >>> model, deployed = episode_learner(PPO, "RiskEpisode/TwoStep-v0", "cvar:0.75", n_steps=32)
        >>> _ = model.learn(256, callback := RiskEvalCallback(deployed, "cvar:0.75", n_eval_episodes=50))
        >>> [steps for steps, risk in callback.evaluations]
        [256]
    """

    def __init__(
        self,
        env: GymEnv | str,
        risk: Measure | str,
        eval_freq: int = 50_000,
        n_eval_episodes: int = 1000,
        best_model_save_path: str | PathLike[str] | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self._env, self._risk, self._seed = gym.make(env) if isinstance(env, str) else env, as_measure(risk), seed
        if not isinstance(self._env, gym.Env):
            raise TypeError(f"RiskEvalCallback plays a single Gymnasium environment, not {env}")
        self._period, fewest = checks.integer("eval_freq", eval_freq, 1), fewest_samples(self._risk)
        self._episodes = checks.integer(f"n_eval_episodes, to rank by {self._risk!r},", n_eval_episodes, fewest)
        self._folder = None if best_model_save_path is None else as_path("the folder", best_model_save_path)
        self.best_risk, self.evaluations = math.inf, list[tuple[int, float]]()

    def _on_training_start(self) -> None:
        self._due, trained = self.model.num_timesteps + self._period, checked_wrapper(self.model, self.training_env)
        self._deployed = next((layer for layer in layers(self._env) if isinstance(layer, EpisodeRisk)), None)
        if trained:
            if not self._deployed:
                self._env = self._deployed = EpisodeRisk(self._env, trained.risk)
            if any(self._deployed in layers(each) for each in getattr(self.training_env.unwrapped, "envs", ())):
                raise ValueError("the model learns in this very environment; evaluate in another copy of it")
            self._deployed.share(trained)
            self._deployed.frozen = True
        if is_vecenv_wrapped(self.training_env, VecFrameStack):
            raise ValueError("VecFrameStack is not applied in evaluation; stack the frames in each single environment")
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)

    def _on_step(self) -> bool:
        if self.num_timesteps >= self._due:
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        self._evaluate()

    def _evaluate(self) -> None:
        self._due = self.model.num_timesteps + self._period
        if self._deployed and not self._deployed.has_threshold:
            return
        found = evaluate(self._env, self.model, self._risk, self._episodes, self._seed)
        self.evaluations.append((self.model.num_timesteps, found.risk))
        self.logger.record("eval/risk", found.risk)
        self.logger.record("eval/mean_loss", found.totals.mean())
        if found.risk <= self.best_risk:
            self.best_risk = found.risk
            if self._folder:
                with replacing(self._folder / "best_model.zip") as file:
                    self.model.save(archive := io.BytesIO())
                    file.write(archive.getvalue())
                    if self._deployed:
                        self._deployed.save(self._folder / "best_threshold.json")
                    if normalizer := self.model.get_vec_normalize_env():
                        normalizer.save(str(self._folder / "best_normalizer.pkl"))
