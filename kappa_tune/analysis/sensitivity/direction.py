"""What more of an input does to the target, as the `direction` column states it."""

from collections.abc import Sequence

import numpy as np

from kappa_tune.analysis.sensitivity.collinearity import CollinearGroup
from kappa_tune.analysis.sensitivity.response import Response
from kappa_tune.analysis.sensitivity.sweep import SweepPlanner
from kappa_tune.arrays import Bools, Floats
from kappa_tune.data.specimens import Input, Specimens

# A trend is monotonic if a straight line explains this share of the variance.
_MIN_LINEAR_SHARE = 1 / 3
# One sign is stated for all temperatures if it accounts for this share of the trend.
_MIN_SIGN_SHARE = 0.8


def describe_directions(
    response: Response,
    specimens: Specimens,
    groups: Sequence[CollinearGroup],
    is_significant: Bools,
) -> list[str]:
    """Return each input's direction [I], which is empty unless its group [G] is significant.

    It is read from the sweep over the observed range, so that it is the same for every method.
    """
    directions = ["" if span else "constant" for span in np.ptp(specimens.values, axis=0)]
    planner = SweepPlanner(specimens, groups, "observed")
    for g in np.flatnonzero(is_significant).tolist():
        rows, representative = planner.build_group_rows(groups[g]), groups[g].representative
        # Only the steps at measured values count, so that a gap in the data sets no direction.
        observed = np.unique(specimens.values[:, representative])
        rows = rows[np.unique(np.abs(rows[:, [representative]] - observed).argmin(axis=0))]
        curves = response.predict_variants(rows)[0]
        for i in groups[g].indices:
            spec = specimens.inputs[i]
            directions[i] = _describe_trend(spec, rows[:, i], curves, specimens.target.symbol)
    return directions


def _describe_trend(spec: Input, values: Floats, curves: Floats, symbol: str) -> str:
    """Describe curves [N, T] of the target against an input's values [N]."""
    if not np.ptp(curves, axis=0).any():
        return "no effect"
    if spec.categories:
        return f"highest for {spec.categories[int(values[curves.mean(axis=1).argmax()])]}"
    ranks = np.unique(values, return_inverse=True)[1]
    trend = (
        (ranks - ranks.mean()) / (ranks.std() or 1) @ (curves - curves.mean(axis=0)) / len(ranks)
    )
    if np.sum(trend**2) < _MIN_LINEAR_SHARE * np.sum(curves.var(axis=0)):
        return "no steady trend"
    rising_share = trend[trend > 0].sum() / np.abs(trend).sum()
    if max(rising_share, 1 - rising_share) >= _MIN_SIGN_SHARE:
        return f"{'raises' if rising_share > 0.5 else 'lowers'} {symbol}"
    return f"raises {symbol} when {'hot' if trend[-1] > trend[0] else 'cold'}, else lowers it"
