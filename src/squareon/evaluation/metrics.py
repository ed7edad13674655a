"""The metrics of `squareon evaluate`, as one JSON document. docs/evaluation.md lists the keys."""

import heapq
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from squareon.core.geometry import wrap_degrees
from squareon.core.settings import ANGLE_NAMES
from squareon.evaluation.agreement import score_agreement
from squareon.evaluation.angles import angle_errors, head_leak
from squareon.evaluation.differences import compare_angles, compare_scores
from squareon.evaluation.discard import adapted_curves
from squareon.evaluation.labels import LabeledPhoto, LabelTable
from squareon.evaluation.limits import Rate, limit_for
from squareon.evaluation.measures import Measure
from squareon.evaluation.raters import rater_agreement
from squareon.evaluation.roc import compute_roc

Document = dict[str, Any]

WORST_PHOTO_COUNT = 10
_SCALE_KEYS = "mae", "rmse"
_THRESHOLD_KEYS = "threshold", "tp", "tn", "fp", "fn", "false_accept_rate", "false_reject_rate"


class GroundTruth:
    """The labels and known angles of some photos, as arrays."""

    def __init__(self, photos: Sequence[LabeledPhoto], label_threshold: float) -> None:
        self.photos, self.label_threshold = photos, label_threshold
        self.rated_photos = [photo for photo in photos if photo.ratings]
        self.labels = np.array([photo.label for photo in self.rated_photos])
        known_names = {name for p in photos for row in p.rows for name in row.true_angles}
        self.angles = {
            name: np.array([photo.get_true_angle(name) for photo in photos])
            for name in ANGLE_NAMES
            if name in known_names
        }

    def select_all(self, measure: Measure) -> Measure:
        """The measure, aligned with `angles`."""
        return measure.select_photos([photo.index for photo in self.photos])

    def select_rated(self, measure: Measure) -> Measure | None:
        """The measure, aligned with `labels`. None without labels or without scores."""
        if not self.rated_photos or measure.scores is None:
            return None
        return measure.select_photos([photo.index for photo in self.rated_photos])


def compute_metrics(
    labels: LabelTable,
    truth: GroundTruth,
    measures: Mapping[str, Measure],
    *,
    targets: Mapping[Rate, float],
    is_grouped: bool,
) -> Document:
    """`targets` are the error rates to find limits for."""
    label_threshold = truth.label_threshold
    groups = labels.split_by_group() if is_grouped else {}
    group_truths = {name: GroundTruth(photos, label_threshold) for name, photos in groups.items()}
    documents = {}
    for name, measure in measures.items():
        documents[name] = _summarize(measure, truth) | _compute_details(measure, truth, targets)
        if is_grouped:
            documents[name]["groups"] = {
                group: _summarize_group(measure, group_truth)
                for group, group_truth in group_truths.items()
            }
    file_counts = Counter((photo.rows[0].file, photo.sha256) for photo in labels.photos)
    common = _summarize_labels(truth) | {
        "label_threshold": label_threshold,
        "unlabelled_lines": [row.line_number for row in labels.rows if not row.is_labeled],
        "repeated_files": [file for (file, _), n in file_counts.items() if file and n > 1],
    }
    if len(documents) == 1:
        return next(iter(documents.values())) | common
    differences = [
        {"first": first, "second": second} | _compare(measures[first], measures[second], truth)
        for first, second in itertools.combinations(measures, 2)
    ]
    return common | {"measures": documents, "differences": [d for d in differences if len(d) > 2]}


def _summarize_labels(truth: GroundTruth) -> Document:
    raters = rater_agreement(photo.ratings for photo in truth.photos)
    return {"photos": len(truth.photos)} | ({"raters": asdict(raters)} if raters else {})


def _summarize_group(measure: Measure, truth: GroundTruth) -> Document:
    document = _summarize(measure, truth) | _summarize_labels(truth)
    return {key: value for key, value in document.items() if key != "roc"}


def _summarize(measure: Measure, truth: GroundTruth) -> Document:
    rated, selected = truth.select_rated(measure), truth.select_all(measure)
    document: Document = _summarize_scores(rated, truth) if rated else {"n": 0}
    document["not_assessed"] = int(np.isnan(selected.values).sum())
    if names := [name for name in truth.angles if name in selected.angles]:
        document["angles"] = {
            n: asdict(angle_errors(selected.angles[n], truth.angles[n], selected.error_bars.get(n)))
            for n in names
        }
        has_yaws = "shoulder_yaw" in names and "head_yaw" in truth.angles
        document["head_leak"] = (
            head_leak(
                selected.angles["shoulder_yaw"],
                truth.angles["shoulder_yaw"],
                truth.angles["head_yaw"],
            )
            if has_yaws
            else None
        )
    return document


def _summarize_scores(measure: Measure, truth: GroundTruth) -> Document:
    scores = measure.fill_missing_scores()
    document = score_agreement(
        scores,
        truth.labels,
        threshold=measure.threshold or 0,
        label_threshold=truth.label_threshold,
    ).to_dict()
    undefined = _SCALE_KEYS * (not measure.is_normalized) + _THRESHOLD_KEYS * (
        measure.threshold is None
    )
    document |= {key: None for key in document if key.removesuffix("_ci") in undefined}
    if roc := compute_roc(scores, truth.labels >= truth.label_threshold):
        return document | roc.to_dict()
    return document | dict.fromkeys(
        ["auc", "auc_ci", "equal_error_rate", "equal_error_rate_ci", "roc"]
    )


def _compute_details(
    measure: Measure, truth: GroundTruth, targets: Mapping[Rate, float]
) -> Document:
    rated, selected = truth.select_rated(measure), truth.select_all(measure)
    document: Document = {
        "assessed_with": measure.assessed_with,
        "not_assessed_photos": [
            _identify_photo(truth.photos[i])
            | {
                "cause": selected.causes[i] or "not measured"
                if selected.causes
                else "no value in the table"
            }
            for i in np.flatnonzero(np.isnan(selected.values)).tolist()
        ],
        "worst": _find_worst_scores(rated, truth) if rated else _find_worst_angles(selected, truth),
    }
    if rated:
        document["limits"] = {
            rate: _find_limit(rated, truth, rate, t) for rate, t in targets.items()
        }
    if rated and rated.threshold is not None:
        curve, oracle = adapted_curves(
            rated.fill_missing_scores(),
            truth.labels,
            threshold=rated.threshold,
            label_threshold=truth.label_threshold,
        )
        document |= {"curve": curve.to_dict(), "oracle": oracle.to_dict()}
    return document


def _find_limit(measure: Measure, truth: GroundTruth, rate: Rate, target: float) -> Document:
    limit = limit_for(
        measure.fill_missing_scores(),
        truth.labels,
        rate,
        target,
        threshold=truth.label_threshold,
        failure_score=measure.failure_score,
    )
    found = asdict(limit) | measure.convert_limit(limit.score) if limit else {"score": None}
    return {"at_most": target} | found


def _compare(first: Measure, second: Measure, truth: GroundTruth) -> Document:
    document: Document = {}
    if (first_rated := truth.select_rated(first)) and (second_rated := truth.select_rated(second)):
        document = compare_scores(first_rated, second_rated, truth.labels, truth.label_threshold)
    if names := [name for name in truth.angles if name in first.angles and name in second.angles]:
        document["angles"] = {
            n: compare_angles(first.angles[n], second.angles[n], truth.angles[n]) for n in names
        }
    return document


def _identify_photo(photo: LabeledPhoto) -> Document:
    return {"line": photo.rows[0].line_number, "file": photo.rows[0].file}


def _find_worst_scores(measure: Measure, truth: GroundTruth) -> list[Document]:
    """By absolute error; on another scale, by the proportion of opposite labels misordered."""
    scores = measure.fill_missing_scores()
    errors = abs(scores - truth.labels)
    if not measure.is_normalized:
        is_positive = truth.labels >= truth.label_threshold
        positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
        errors = np.where(
            is_positive,
            (len(negatives) - np.searchsorted(negatives, scores)) / max(1, len(negatives)),
            np.searchsorted(positives, scores, side="right") / max(1, len(positives)),
        )
        errors[np.isnan(measure.values)] = 0
    values = scores if measure.check_values is None else measure.check_values
    indices = np.argsort(-errors, kind="stable")[:WORST_PHOTO_COUNT].tolist()
    return [
        _identify_photo(truth.rated_photos[i])
        | {"of": "score", "truth": float(truth.labels[i]), "measured": float(values[i])}
        for i in indices
        if measure.is_normalized or errors[i]
    ]


def _find_worst_angles(measure: Measure, truth: GroundTruth) -> list[Document]:
    errors = (
        _identify_photo(photo) | {"of": name, "truth": true_angle, "measured": angle}
        for name in truth.angles
        if name in measure.angles
        for photo, true_angle, angle in zip(
            truth.photos, truth.angles[name].tolist(), measure.angles[name].tolist(), strict=True
        )
        if np.isfinite(angle - true_angle)
    )
    return heapq.nlargest(
        WORST_PHOTO_COUNT, errors, key=lambda e: abs(wrap_degrees(e["measured"] - e["truth"]))
    )
