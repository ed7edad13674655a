import json
import math
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binomtest, mannwhitneyu, pearsonr

from squareon.evaluation.agreement import score_agreement
from squareon.evaluation.angles import angle_errors, head_leak
from squareon.evaluation.differences import compare_angles, compare_scores
from squareon.evaluation.discard import adapted_curves, best_area, non_match_curve
from squareon.evaluation.figures import edc_plot, paper_figures, to_svg
from squareon.evaluation.intervals import estimate_proportion
from squareon.evaluation.limits import limit_for
from squareon.evaluation.measures import Measure
from squareon.evaluation.raters import consensus, rater_agreement
from squareon.evaluation.roc import compute_roc

tenths = st.integers(0, 10).map(lambda n: n / 10)
score_label_pairs = st.lists(st.tuples(tenths, tenths), min_size=1, max_size=25)
SCORES, LABELS = [0.9, 0.8, 0.5, 0.85, 0.1, 0.3], [1.0, 0.8, 0.9, 0.7, 0.1, 0.5]


def test_score_agreement_of_small_table():
    result = score_agreement(SCORES, LABELS)
    assert (result.n, result.tp, result.tn, result.fp, result.fn) == (6, 2, 2, 1, 1)
    assert result.mae == approx(0.85 / 6)
    assert result.rmse == approx(math.sqrt(0.2325 / 6))
    assert result.pearson_r == approx(pearsonr(SCORES, LABELS).statistic)
    assert result.false_accept_rate_ci == approx((0.008404, 0.905701), abs=1e-6)
    assert result.mae_ci == score_agreement(SCORES[::-1], LABELS[::-1]).mae_ci


def test_bootstrap_interval_matches_standard_error():
    errors = np.random.default_rng(1).random(400)
    low, high = score_agreement(errors, np.zeros(400)).mae_ci
    assert (high - low) / 2 == approx(1.96 * errors.std() / 20, rel=0.1)


def test_undefined_metrics_are_none():
    result = score_agreement([0.1, 0.1, 0.1], [0.9, 1, 0.8]).to_dict()
    assert result["pearson_r"] is result["false_accept_rate"] is None
    assert json.loads(json.dumps(result, allow_nan=False)) == result


@pytest.mark.parametrize(("scores", "labels"), [([], []), ([1], [1, 0]), ([None], [1])])
def test_invalid_arrays_raise(scores, labels):
    with pytest.raises(ValueError, match="expected"):
        score_agreement(scores, labels)


def test_angle_errors_wrap_and_skip_missing_values():
    result = angle_errors([179, None, 10, 5], [-179, 3, 4, None], [3, None, 5, 1])
    assert (result.n, result.mae, result.bias, result.coverage) == (3, 4, 2, 0.5)
    assert result.share_measured == approx(2 / 3)
    assert angle_errors([None], [3]).mae is None


def test_head_leak_requires_independent_yaws():
    shoulders, head = np.random.default_rng(0).uniform(-60, 60, (2, 50))
    assert head_leak(0.7 * shoulders + 0.4 * head + 3, shoulders, head) == approx(0.4)
    assert head_leak(shoulders, shoulders, shoulders) is None


def test_alpha_matches_krippendorff_example():
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    result = rater_agreement([int(digit) for digit in unit] for unit in units)
    assert (result.photos, result.ratings, result.alpha) == (
        11,
        40,
        approx(0.849, abs=5e-4),
    )


def test_alpha_is_none_without_overlap_or_variance():
    assert rater_agreement([[0.5], [0.7]]) is None
    assert rater_agreement([[0.1] * 3, [0.1] * 2]).alpha is None


def test_consensus_at_threshold_passes():
    assert consensus([0.7, 0.7, 1.0]) >= 0.8


@given(score_label_pairs, st.sampled_from([0.2, 0.5, 1.0]))
def test_non_match_curve_matches_brute_force(pairs, limit):
    curve = non_match_curve(*zip(*pairs, strict=True), threshold=0.5)
    remaining = [
        [s < 0.5 for s, q in pairs if q >= threshold] for threshold in sorted({q for _, q in pairs})
    ]
    assert curve.discarded.tolist() == [len(pairs) - len(errors) for errors in remaining]
    assert curve.errors == approx([np.mean(errors) for errors in remaining])
    slices = 10 * len(pairs)
    heights = [curve.error_at((i + 0.5) / slices) for i in range(round(limit * slices))]
    assert curve.area(limit) == approx(sum(heights) / slices)
    assert curve.area(limit) >= best_area(curve.errors[0], limit) - 1e-12


def test_adapted_curve_and_oracle():
    curve, oracle = adapted_curves(SCORES, LABELS)
    assert curve.errors == approx([1 / 3, 1 / 3, 1 / 3, 0, 0, 0])
    assert oracle.to_dict() == {"discarded": [0, 1], "error": [1 / 3, 0]}


@given(score_label_pairs, tenths, st.permutations(["false_accept", "false_reject"]))
def test_limit_matches_brute_force(pairs, at_most, order):
    positives, negatives = (
        [s for s, label in pairs if (label >= 0.8) == side] for side in (True, False)
    )

    def compute_rates(limit):
        return {
            "false_accept": sum(s >= limit for s in negatives) / len(negatives)
            if negatives
            else math.inf,
            "false_reject": sum(s < limit for s in positives) / len(positives)
            if positives
            else math.inf,
        }

    constrained, objective = order
    allowed = [compute_rates(s) for s, _ in pairs if s and compute_rates(s)[constrained] <= at_most]
    result = limit_for(*zip(*pairs, strict=True), constrained, at_most)
    assert bool(result) == bool(allowed)
    if result:
        assert (
            getattr(result, f"{constrained}_rate")
            == compute_rates(result.score)[constrained]
            <= at_most
        )
        assert compute_rates(result.score)[objective] == min(r[objective] for r in allowed)


def test_paper_figures_contain_data():
    scatter, histogram, edc = (f.axes[0] for f in paper_figures(SCORES, LABELS).values())
    assert scatter.collections[0].get_offsets().T.tolist() == [LABELS, SCORES]
    assert sum(bar.get_height() for bar in histogram.patches) == 6
    assert histogram.lines[0].get_label() == "1 of 6 over 0.2"
    assert edc.lines[0].get_ydata()[0] == approx(1 / 3)


def test_figures_render_in_threads_without_positives():
    with ThreadPoolExecutor(3) as pool:
        documents = pool.map(to_svg, paper_figures([0.0], [0.1]).values())
        assert [ElementTree.fromstring(svg).tag[-3:] for svg in documents] == ["svg"] * 3


def test_legend_escapes_measure_names():
    names = [r"$\broken{$", "_hidden"]
    curves = dict.fromkeys(names, non_match_curve(SCORES, LABELS, threshold=0.5))
    svg = to_svg(edc_plot(curves, limit=0.2))
    assert all(name in svg for name in names)


@pytest.mark.parametrize(("count", "total"), [(0, 5), (5, 5), (3, 200)])
def test_proportion_interval_matches_scipy(count, total):
    assert estimate_proportion(count, total)[1] == approx(binomtest(count, total).proportion_ci())


def test_label_threshold_is_separate_from_score_threshold():
    result = score_agreement(SCORES, LABELS, threshold=0.8, label_threshold=0.5)
    assert (result.tp, result.tn, result.fp, result.fn) == (3, 1, 0, 2)


@settings(max_examples=12)
@given(st.lists(tenths, min_size=1), st.lists(tenths, min_size=1))
def test_roc_matches_brute_force(positives, negatives):
    roc = compute_roc(positives + negatives, [1] * len(positives) + [0] * len(negatives))
    pair_count = len(positives) * len(negatives)
    assert roc.auc == approx(mannwhitneyu(positives, negatives).statistic / pair_count)
    false_accept_rates = [np.mean(np.array(negatives) >= t) for t in roc.thresholds]
    false_reject_rates = [np.mean(np.array(positives) < t) for t in roc.thresholds]
    assert roc.false_accept_rates == approx(false_accept_rates)
    assert roc.false_reject_rates == approx(false_reject_rates)
    assert roc.equal_error_rate <= np.maximum(false_accept_rates, false_reject_rates).min() + 1e-12
    assert roc.equal_error_rate >= np.minimum(false_accept_rates, false_reject_rates).max() - 1e-12


def test_equal_error_rate_of_unit_normals():
    is_positive = np.arange(4000) % 2
    scores = np.random.default_rng(0).normal(2 * is_positive)
    assert compute_roc(scores, is_positive).equal_error_rate == approx(0.1587, abs=0.01)
    assert compute_roc([1, 2], [1, 1]) is None


def test_paired_interval_resolves_what_separate_intervals_do_not():
    errors, labels = np.random.default_rng(0).uniform(0, 0.5, 100), np.zeros(100)
    first, second = (Measure(scores=errors + bias, is_normalized=True) for bias in (0.01, 0))
    first_ci, second_ci = (score_agreement(m.scores, labels).mae_ci for m in (first, second))
    assert first_ci[0] < second_ci[1]
    assert compare_scores(first, second, labels, 0.8)["mae_ci"] == approx((0.01, 0.01))


def test_angle_difference_uses_photos_that_both_measured():
    result = compare_angles(
        np.array([3, 90, -179]), np.array([1, np.nan, 179]), np.array([0, 0, 179])
    )
    assert (result["n"], result["mae"]) == (2, 2)
