"""Measured angles against known ones, in degrees. NaN or None means not measured, or not known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from squareon.core.geometry import wrap_degrees
from squareon.evaluation.arrays import to_paired_arrays
from squareon.evaluation.intervals import Interval, bootstrap_intervals, estimate_proportion


@dataclass(frozen=True, slots=True, kw_only=True)
class AngleErrors:
    """Over the `n` photos whose angle is known. A `*_ci` is a 95% interval.

    `mae`, and `bias`, the mean signed error, cover those that were measured. `coverage` is the
    proportion of error bars that contain the true angle, nominally 0.9. Undefined values are None.
    """

    n: int
    share_measured: float | None
    mae: float | None
    mae_ci: Interval | None
    bias: float | None
    coverage: float | None
    coverage_ci: Interval | None


def angle_errors(
    measured: ArrayLike, truth: ArrayLike, error_bars: ArrayLike | None = None
) -> AngleErrors:
    """Compare one angle of each photo with its true value. `error_bars` are half-widths."""
    half_widths = np.full(np.shape(measured), np.nan) if error_bars is None else error_bars
    measured, truth, bars = to_paired_arrays(measured, truth, half_widths, allow_missing=True)
    errors = wrap_degrees(measured - truth)
    known_count, is_valid = int(np.isfinite(truth).sum()), np.isfinite(errors)
    errors, bars = errors[is_valid], bars[is_valid]
    coverage, coverage_ci = estimate_proportion(
        int((abs(errors) <= bars).sum()), int(np.isfinite(bars).sum())
    )
    return AngleErrors(
        n=known_count,
        share_measured=errors.size / known_count if known_count else None,
        mae=float(abs(errors).mean()) if errors.size else None,
        mae_ci=bootstrap_intervals(lambda values: [values.mean()], abs(errors))[0]
        if errors.size
        else None,
        bias=float(errors.mean()) if errors.size else None,
        coverage=coverage,
        coverage_ci=coverage_ci,
    )


def head_leak(
    measured_shoulder_yaw: ArrayLike, true_shoulder_yaw: ArrayLike, true_head_yaw: ArrayLike
) -> float | None:
    """Head yaw's coefficient when measured shoulder yaw is regressed on both true yaws.

    0 means that the measure ignores the head, and 1 that it follows the head degree for degree.
    None where head and shoulders do not turn independently.
    """
    measured, shoulders, head = to_paired_arrays(
        measured_shoulder_yaw, true_shoulder_yaw, true_head_yaw, allow_missing=True
    )
    rows = np.column_stack([wrap_degrees(measured - shoulders), head, shoulders])
    errors, head, shoulders = rows[np.isfinite(rows).all(axis=1)].T
    predictors = np.column_stack([head, shoulders, np.ones_like(head)])
    if len(predictors) < 3 or np.linalg.matrix_rank(predictors) == np.linalg.matrix_rank(
        predictors[:, 1:]
    ):
        return None
    return float(np.linalg.lstsq(predictors, errors)[0][0])
