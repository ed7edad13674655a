"""How well scores agree with labels: the paper's Table 1."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from squareon.core.settings import DEFAULT_THRESHOLD
from squareon.evaluation.arrays import Floats, to_paired_arrays
from squareon.evaluation.intervals import Interval, bootstrap_intervals, estimate_proportion


@dataclass(frozen=True, slots=True, kw_only=True)
class Agreement:
    """A positive is a photo that passes. A `*_ci` is a 95% interval. Undefined values are None.

    The false-accept rate is fp / (fp + tn), the paper's FPR.
    The false-reject rate is fn / (fn + tp), the paper's FNR.
    """

    n: int
    threshold: float
    label_threshold: float
    pearson_r: float | None
    pearson_r_ci: Interval | None
    mae: float
    mae_ci: Interval | None
    rmse: float
    rmse_ci: Interval | None
    tp: int
    tn: int
    fp: int
    fn: int
    false_accept_rate: float | None
    false_accept_rate_ci: Interval | None
    false_reject_rate: float | None
    false_reject_rate_ci: Interval | None

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON values."""
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}


def score_agreement(
    scores: ArrayLike,
    labels: ArrayLike,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    label_threshold: float | None = None,
) -> Agreement:
    """Compare one score with one label for each photo.

    A score passes at `threshold`, and a label at `label_threshold`, which defaults to it.
    Raises ValueError unless both are finite, non-empty and of one length.
    """
    scores, labels = to_paired_arrays(scores, labels)
    label_threshold = threshold if label_threshold is None else label_threshold
    accepted, compliant = scores >= threshold, labels >= label_threshold
    tn, fp, fn, tp = np.bincount(2 * compliant + accepted, minlength=4).tolist()
    r, mae, rmse = compute_fit(scores, labels)
    r_ci, mae_ci, rmse_ci = bootstrap_intervals(compute_fit, scores, labels)
    (far, far_ci), (frr, frr_ci) = (
        estimate_proportion(fp, fp + tn),
        estimate_proportion(fn, fn + tp),
    )
    return Agreement(
        n=len(scores),
        threshold=threshold,
        label_threshold=label_threshold,
        pearson_r=r,
        pearson_r_ci=r_ci if len(scores) > 3 else None,
        mae=mae,
        mae_ci=mae_ci,
        rmse=rmse,
        rmse_ci=rmse_ci,
        tp=tp,
        tn=tn,
        fp=fp,
        fn=fn,
        false_accept_rate=far,
        false_accept_rate_ci=far_ci,
        false_reject_rate=frr,
        false_reject_rate_ci=frr_ci,
    )


def compute_fit(scores: Floats, labels: Floats) -> tuple[float | None, float, float]:
    """Pearson r, mean absolute error and root-mean-square error."""
    errors = scores - labels
    mae, rmse = abs(errors).mean(), (errors**2).mean() ** 0.5
    return _compute_pearson_r(scores, labels), float(mae), float(rmse)


def _compute_pearson_r(x: Floats, y: Floats) -> float | None:
    """None for a constant input. SciPy's takes ten times as long on each bootstrap resample."""
    if min(np.ptp(x), np.ptp(y)) < 1e-12:
        return None
    x, y = x - x.mean(), y - y.mean()
    return max(-1.0, min(1.0, float((x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum()))))
