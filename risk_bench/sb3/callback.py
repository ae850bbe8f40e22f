from stable_baselines3.common.callbacks import BaseCallback

from .episodes import checked_wrapper

_LOGGED = {"risk_regret": "risk/regret_per_pull", "is_optimal": "risk/best_arm_share"}
_LOGGED |= {"violation": "risk/violation_per_pull"}
_LOGGED_AT_THE_END = {"cumulative_risk_regret": "risk/episode_regret", "correct": "risk/correct", "pulls": "risk/pulls"}


class RiskCallback(BaseCallback):
    """Logs `risk/regret_per_pull`, `risk/best_arm_share` and `risk/episode_regret`, as means since the last dump.

    For identification it logs `risk/correct` and `risk/pulls`. Under `EpisodeRisk` it logs `risk/threshold`,
    `risk/of_the_total` and `risk/unpaid_share`, and first checks that the discount is 1 and the copies have one search.

    Examples:
        >>> from stable_baselines3 import A2C
        >>> from risk_bench.sb3 import make_vec_env
        >>> model = A2C("MlpPolicy", make_vec_env("RiskBandit/Commute-v0"))
        >>> "risk/best_arm_share" in model.learn(5, RiskCallback(), log_interval=None).logger.name_to_value
        True
    """

    def _on_training_start(self) -> None:
        self._episode_risk = checked_wrapper(self.model, self.training_env)

    def _on_rollout_end(self) -> None:
        if self._episode_risk:
            self.logger.record("risk/threshold", self._episode_risk.best_threshold)
            self.logger.record("risk/of_the_total", self._episode_risk.estimated_risk)
            self.logger.record("risk/unpaid_share", self._episode_risk.unpaid_share)

    def _on_step(self) -> bool:
        for info, ended in zip(self.locals["infos"], self.locals["dones"], strict=True):
            for key, name in (_LOGGED | _LOGGED_AT_THE_END if ended else _LOGGED).items():
                if key in info:
                    self.logger.record_mean(name, float(info[key]))
        return True
