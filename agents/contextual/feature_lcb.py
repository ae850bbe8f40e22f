from risk_envs.regression.model import RiskModel

from ..needs import FEATURES, REGRET
from ..rules import CompiledLearner, Program, RuleAgent
from . import lowest_bound


class FeatureLCB(RuleAgent):
    needs, reads_features = (*REGRET, FEATURES), True

    @classmethod
    def _program(cls, learner: CompiledLearner) -> Program:
        problem = learner.problem
        return lowest_bound.program(RiskModel(problem.features, problem.n_arms, problem.risk, problem.horizon))
