"""Several raters for one photo: their consensus, and how well they agree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from squareon.evaluation.arrays import Floats
from squareon.evaluation.intervals import Interval, bootstrap_intervals


@dataclass(frozen=True, slots=True, kw_only=True)
class RaterAgreement:
    """Krippendorff's alpha over the photos with several ratings: 1 is perfect, and 0 is chance.

    It is None where every rating is the same.
    """

    photos: int
    ratings: int
    alpha: float | None
    alpha_ci: Interval | None


def consensus(ratings: Sequence[float]) -> float:
    """The mean, rounded so that 0.7 and 0.9 reach a threshold of 0.8."""
    return round(fmean(ratings), 12)


def rater_agreement(photos: Iterable[Sequence[float]]) -> RaterAgreement | None:
    """From each photo's ratings, on an interval scale. None unless a photo has two."""
    if not (multiply_rated := [ratings for ratings in photos if len(ratings) > 1]):
        return None
    moments = np.array([(len(r), np.mean(r), np.var(r)) for r in multiply_rated]).T
    return RaterAgreement(
        photos=len(multiply_rated),
        ratings=sum(map(len, multiply_rated)),
        alpha=_compute_alpha(*moments)[0],
        alpha_ci=bootstrap_intervals(_compute_alpha, *moments)[0],
    )


def _compute_alpha(counts: Floats, means: Floats, variances: Floats) -> list[float | None]:
    """1 − the variance within photos over that of all ratings, both unbiased."""
    n = counts.sum()
    within = (counts * variances * counts / (counts - 1)).sum() / n
    overall = (counts * (variances + (means - (counts * means).sum() / n) ** 2)).sum() / (n - 1)
    return [float(1 - within / overall) if overall > 1e-20 else None]
