"""Paired differences between two measures. Each bootstrap resample is the same for both."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squareon.core.geometry import wrap_degrees
from squareon.evaluation.agreement import compute_fit
from squareon.evaluation.arrays import Floats
from squareon.evaluation.intervals import bootstrap_intervals
from squareon.evaluation.measures import Measure
from squareon.evaluation.roc import compute_roc_statistics, encode_ranks

Arrays = Sequence[NDArray[Any]]


def compare_scores(
    first: Measure, second: Measure, labels: Floats, label_threshold: float
) -> dict[str, Any]:
    """First minus second, for each statistic that both measures have."""
    is_positive = labels >= label_threshold
    scores = [measure.fill_missing_scores() for measure in (first, second)]
    is_normalized = first.is_normalized and second.is_normalized
    names = ["pearson_r", "mae", "rmse"] if is_normalized else ["pearson_r"]
    differences = _estimate_differences(names, compute_fit, scores, labels)
    codes = [encode_ranks(values, is_positive) for values in scores]
    differences |= _estimate_differences(["auc", "equal_error_rate"], compute_roc_statistics, codes)
    if first.threshold is not None and second.threshold is not None:
        accepted = scores[0] >= first.threshold, scores[1] >= second.threshold
        names = ["false_accept_rate", "false_reject_rate"]
        differences |= _estimate_differences(names, _compute_error_rates, accepted, is_positive)
    return {"n": len(labels)} | differences


def compare_angles(first: Floats, second: Floats, true_angles: Floats) -> dict[str, Any]:
    """First minus second mean absolute error, on the `n` photos that both measured."""
    errors = abs(wrap_degrees(np.stack([first, second]) - true_angles))
    errors = errors[:, np.isfinite(errors).all(axis=0)]
    if not errors.size:
        return {"n": 0, "mae": None, "mae_ci": None}
    differences = _estimate_differences(["mae"], lambda values: [values.mean()], list(errors))
    return {"n": errors.shape[1]} | differences


def _estimate_differences(
    names: Sequence[str],
    compute_statistics: Callable[..., Sequence[float | None]],
    pair: Arrays,
    *shared: NDArray[Any],
) -> dict[str, Any]:
    def subtract(first: NDArray[Any], second: NDArray[Any], *shared: Any) -> list[float | None]:
        statistics = (compute_statistics(values, *shared) for values in (first, second))
        return [None if None in (a, b) else float(a - b) for a, b in zip(*statistics, strict=True)]

    values, intervals = subtract(*pair, *shared), bootstrap_intervals(subtract, *pair, *shared)
    differences: dict[str, Any] = {}
    for name, value, interval in zip(names, values, intervals, strict=False):
        differences |= {name: value, f"{name}_ci": interval}
    return differences


def _compute_error_rates(
    is_accepted: NDArray[np.bool_], is_positive: NDArray[np.bool_]
) -> list[float | None]:
    tn, fp, fn, tp = np.bincount(2 * is_positive + is_accepted, minlength=4).tolist()
    return [fp / (fp + tn) if fp + tn else None, fn / (fn + tp) if fn + tp else None]
