"""The receiver operating characteristic (ROC) of scores against binary labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from squareon.evaluation.arrays import Floats, to_paired_arrays
from squareon.evaluation.intervals import Interval, bootstrap_intervals


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class RocCurve:
    """The error rates when scores from `thresholds[i]` pass. The last threshold is infinite.

    `auc` is the probability that a positive outscores a negative, with a tie counting half.
    `equal_error_rate` is interpolated between two thresholds. A `*_ci` is a 95% interval.
    """

    thresholds: Floats
    false_accept_rates: Floats
    false_reject_rates: Floats
    auc: float
    auc_ci: Interval | None
    equal_error_rate: float
    equal_error_rate_ci: Interval | None

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON values."""
        return {
            "auc": self.auc,
            "auc_ci": self.auc_ci,
            "equal_error_rate": self.equal_error_rate,
            "equal_error_rate_ci": self.equal_error_rate_ci,
            "roc": {
                "threshold": [*self.thresholds[:-1].tolist(), None],
                "false_accept_rate": self.false_accept_rates.tolist(),
                "false_reject_rate": self.false_reject_rates.tolist(),
            },
        }


def compute_roc(scores: ArrayLike, is_positive: ArrayLike) -> RocCurve | None:
    """A higher score predicts a positive label. Returns None unless both labels occur."""
    scores, is_positive = to_paired_arrays(scores, is_positive)
    codes = encode_ranks(scores, is_positive > 0)
    auc, equal_error_rate = compute_roc_statistics(codes)
    if auc is None or equal_error_rate is None:
        return None
    auc_ci, equal_error_rate_ci = bootstrap_intervals(compute_roc_statistics, codes)
    false_accept_rates, false_reject_rates = _compute_error_rates(codes)
    return RocCurve(
        thresholds=np.append(np.unique(scores), np.inf),
        false_accept_rates=false_accept_rates,
        false_reject_rates=false_reject_rates,
        auc=auc,
        auc_ci=auc_ci,
        equal_error_rate=equal_error_rate,
        equal_error_rate_ci=equal_error_rate_ci,
    )


def encode_ranks(scores: Floats, is_positive: NDArray[np.bool_]) -> NDArray[np.intp]:
    """2 × the score's dense rank + the label, so that a bootstrap resample needs no sorting."""
    return 2 * np.unique(scores, return_inverse=True)[1] + is_positive


def compute_roc_statistics(codes: NDArray[np.intp]) -> tuple[float | None, float | None]:
    """The AUC and the equal error rate, from `encode_ranks`. None unless both labels occur."""
    if not 0 < np.count_nonzero(codes & 1) < len(codes):
        return None, None
    far, frr = _compute_error_rates(codes)
    return abs(float(np.trapezoid(1 - frr, far))), float(np.interp(0, frr - far, frr))


def _compute_error_rates(codes: NDArray[np.intp]) -> tuple[Floats, Floats]:
    counts = np.bincount(codes + 2, minlength=(codes.max() | 1) + 3)
    negatives, positives = counts[::2].cumsum(), counts[1::2].cumsum()
    return (negatives[-1] - negatives) / negatives[-1], positives / positives[-1]
