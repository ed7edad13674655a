"""The metrics of `squareon edc`: how well quality measures predict a recogniser's errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from squareon.evaluation.arrays import Floats
from squareon.evaluation.discard import Curve, best_area, match_threshold, non_match_curve


def compute_edc_metrics(
    scores: Floats,
    qualities: Mapping[str, Floats],
    *,
    is_distance: bool,
    threshold: float | None,
    starting_error: float,
    limit: float,
) -> tuple[dict[str, Any], dict[str, Curve]]:
    """A JSON document, and each measure's curve. Pairs whose score is NaN are counted and excluded.

    `threshold` defaults to the `starting_error` quantile of the scores.
    """
    sign, has_score = -1 if is_distance else 1, np.isfinite(scores)
    similarities = sign * scores[has_score]
    similarity_threshold = (
        match_threshold(similarities, starting_error) if threshold is None else sign * threshold
    )
    curves = {
        name: non_match_curve(similarities, quality[has_score], threshold=similarity_threshold)
        for name, quality in qualities.items()
    }
    non_matches = int((similarities < similarity_threshold).sum())
    error_rate = non_matches / len(similarities)
    fractions = np.linspace(0, 1, 101).round(2).tolist()
    return {
        "pairs": len(similarities),
        "pairs_without_score": int((~has_score).sum()),
        "threshold": sign * similarity_threshold,
        "non_matches": non_matches,
        "starting_error": error_rate,
        "discard_limit": limit,
        "best_area": best_area(error_rate, limit),
        "random_area": error_rate * limit,
        "measures": {
            name: {
                "area": curve.area(limit),
                "error_at_limit": curve.error_at(limit),
                "error_by_percent_discarded": [curve.error_at(f) for f in fractions],
            }
            for name, curve in curves.items()
        },
    }, curves
