"""What theory promises and forbids. A `horizon` or a `budget` may be an array, for plotting."""

from .lower_bounds import characteristic_time, kinf, pulls_lower_bound, regret_lower_bound
from .upper_bounds import (
    gaps,
    h2,
    lcb_gap_free_regret,
    lcb_regret,
    mvts_regret,
    path_regret,
    risk_lcb_gap_free_regret,
    risk_lcb_regret,
    successive_rejects_error,
)

__all__ = [
    "characteristic_time",
    "gaps",
    "h2",
    "kinf",
    "lcb_gap_free_regret",
    "lcb_regret",
    "mvts_regret",
    "path_regret",
    "pulls_lower_bound",
    "regret_lower_bound",
    "risk_lcb_gap_free_regret",
    "risk_lcb_regret",
    "successive_rejects_error",
]
