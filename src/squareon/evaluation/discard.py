"""Error-versus-discard curves (EDC): the standard one, and the paper's adaptation of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from squareon.core.settings import DEFAULT_THRESHOLD
from squareon.evaluation.arrays import Floats, to_paired_arrays

STARTING_ERROR = 0.05
DISCARD_LIMIT = 0.2


@dataclass(frozen=True, slots=True, eq=False)
class Curve:
    """A step function: `errors[i]` is the error rate after `discarded[i]` of `total` discards."""

    discarded: NDArray[np.intp]
    errors: Floats
    total: int

    @property
    def fractions(self) -> Floats:
        return self.discarded / self.total

    def error_at(self, fraction: float) -> float:
        """The error after discarding as many as possible, but no more than `fraction`."""
        return float(self.errors[np.searchsorted(self.fractions, fraction, side="right") - 1])

    def area(self, limit: float = DISCARD_LIMIT) -> float:
        """The area under the curve, up to a discard fraction of `limit`. Lower is better."""
        return float((np.diff(np.minimum(self.fractions, limit), append=limit) * self.errors).sum())

    def to_dict(self) -> dict[str, list[float]]:
        """As plain JSON values."""
        return {"discarded": self.discarded.tolist(), "error": self.errors.tolist()}


def non_match_curve(similarities: ArrayLike, qualities: ArrayLike, *, threshold: float) -> Curve:
    """The false non-match rate of mated pairs, as those of the lowest quality are discarded.

    A pair's quality is the lower of its two photos'. It fails to match below `threshold`.
    """
    similarities, qualities = to_paired_arrays(similarities, qualities)
    return _compute_curve(qualities, similarities < threshold, np.ones(len(qualities), bool))


def match_threshold(similarities: ArrayLike, starting_error: float = STARTING_ERROR) -> float:
    """The `starting_error` quantile of the mated pairs' similarities."""
    return float(np.quantile(to_paired_arrays(similarities)[0], starting_error))


def best_area(starting_error: float, limit: float = DISCARD_LIMIT) -> float:
    """The area under max(0, starting error − discard fraction), a lower bound."""
    end = min(starting_error, limit)
    return end * (starting_error - end / 2)


def adapted_curves(
    scores: ArrayLike,
    labels: ArrayLike,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    label_threshold: float | None = None,
) -> tuple[Curve, Curve]:
    """The paper's false-reject rate against discards, and an oracle that drops its errors first.

    Partly circular: one score both ranks and classifies, so the curve of any score, even a
    random one, reaches 0. The curves end with the last compliant photo, and are empty without one.
    """
    scores, labels = to_paired_arrays(scores, labels)
    compliant = labels >= (threshold if label_threshold is None else label_threshold)
    is_rejected = compliant & (scores < threshold)
    errors_first = np.where(is_rejected, np.arange(len(scores)), len(scores))
    return _compute_curve(scores, is_rejected, compliant), _compute_curve(
        errors_first, is_rejected, compliant
    )


def _compute_curve(
    qualities: NDArray[np.number], is_error: NDArray[np.bool_], is_counted: NDArray[np.bool_]
) -> Curve:
    """The error rate of the counted rows at each quality. Ties are discarded together."""
    order = np.argsort(qualities)
    steps = np.unique(qualities[order], return_index=True)[1]
    errors, remaining = (
        np.cumsum(flags[order][::-1])[::-1][steps] for flags in (is_error, is_counted)
    )
    return Curve(steps[remaining > 0], errors[remaining > 0] / remaining[remaining > 0], len(order))
