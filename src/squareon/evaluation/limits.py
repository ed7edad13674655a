"""The limit on a score that meets a chosen error rate."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from squareon.core.settings import DEFAULT_THRESHOLD
from squareon.evaluation.arrays import to_paired_arrays
from squareon.evaluation.intervals import Interval, estimate_proportion

Rate = Literal["false_accept", "false_reject"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Limit:
    """The lowest score that passes, and both rates there, with their 95% intervals."""

    score: float
    false_accept_rate: float | None
    false_accept_rate_ci: Interval | None
    false_reject_rate: float | None
    false_reject_rate_ci: Interval | None


def limit_for(
    scores: ArrayLike,
    labels: ArrayLike,
    rate: Rate,
    at_most: float,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    failure_score: float = 0,
) -> Limit | None:
    """The limit that keeps one rate within `at_most` and the other as low as it can be.

    Labels pass at `threshold`. `failure_score`, which represents a photo that could not be
    assessed, never passes. Returns None if no limit that passes a photo meets the rate.
    """
    scores, labels = to_paired_arrays(scores, labels)
    positives, negatives = np.sort(scores[labels >= threshold]), np.sort(scores[labels < threshold])
    limits = np.unique(scores[scores > failure_score])
    accept_counts, reject_counts = (
        len(negatives) - np.searchsorted(negatives, limits),
        np.searchsorted(positives, limits),
    )
    constrained, objective, total = (
        (accept_counts, reject_counts, len(negatives))
        if rate == "false_accept"
        else (reject_counts, accept_counts, len(positives))
    )
    if not total or not (allowed := np.flatnonzero(constrained / total <= at_most)).size:
        return None
    best = allowed[np.lexsort([constrained[allowed], objective[allowed]])[0]]
    far, far_ci = estimate_proportion(int(accept_counts[best]), len(negatives))
    frr, frr_ci = estimate_proportion(int(reject_counts[best]), len(positives))
    return Limit(
        score=float(limits[best]),
        false_accept_rate=far,
        false_accept_rate_ci=far_ci,
        false_reject_rate=frr,
        false_reject_rate_ci=frr_ci,
    )
