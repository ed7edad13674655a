"""95% confidence intervals. They assume that the photos are independent samples."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

Interval = tuple[float, float]

RESAMPLE_COUNT = 1000


def estimate_proportion(count: int, total: int) -> tuple[float | None, Interval | None]:
    """count / total and its exact (Clopper–Pearson) interval. Both are None if `total` is 0."""
    if not total:
        return None, None
    low = betaincinv(count, total - count + 1, 0.025) if count else 0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1
    return count / total, (float(low), float(high))


def bootstrap_intervals(
    compute_statistics: Callable[..., Sequence[float | None]], *arrays: NDArray[Any]
) -> list[Interval | None]:
    """A percentile interval for each value that `compute_statistics(*arrays)` returns.

    The arrays are resampled together, with a fixed seed, and their row order has no effect.
    A resample in which a value is None is excluded from that value's interval.
    """
    order, generator = np.lexsort(arrays), np.random.default_rng(0)
    columns = [array[order] for array in arrays]
    resamples = (generator.integers(len(order), size=len(order)) for _ in range(RESAMPLE_COUNT))
    values = [compute_statistics(*(column[rows] for column in columns)) for rows in resamples]
    return [_compute_interval(v) if len(order) > 1 else None for v in zip(*values, strict=True)]


def _compute_interval(values: Sequence[float | None]) -> Interval | None:
    if not (defined := [value for value in values if value is not None]):
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)
