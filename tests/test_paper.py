import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squareon import Assessor, Landmark, spe_scores
from squareon.paper.landmarks import ShoulderDetector

unit = st.floats(0, 1)
landmarks = st.builds(Landmark, unit, unit, st.floats(-1, 1), st.floats(0.31, 1))


def test_spe_scores_worked_example():
    scores = spe_scores(Landmark(0.7, 0.5, 0.3, 0.9), Landmark(0.3, 0.9, 0, 0.8), aspect_ratio=1)
    assert scores.yaw_score == pytest.approx(0.8 * 0.9)
    assert (scores.roll_score, scores.roll_deg) == pytest.approx((0.5, 45))
    assert scores.score == pytest.approx(0.6)
    assert scores.yaw_deg == pytest.approx(36.87, abs=0.01)


@pytest.mark.parametrize(("width", "height"), [(1920, 1080), (413, 531)])
def test_spe_scores_roll_uses_pixel_units(width, height):
    left = Landmark(200 / width, (300 - 200 * math.tan(math.radians(10))) / height, 0)
    scores = spe_scores(left, Landmark(0, 300 / height, 0), aspect_ratio=width / height)
    assert scores.roll_deg == pytest.approx(10)


def test_spe_scores_low_visibility_and_coincident_points():
    point = Landmark(0.5, 0.5, 0)
    assert spe_scores(Landmark(0.7, 0.5, 0, 0.3), point, aspect_ratio=1) is None
    scores = spe_scores(point, point, aspect_ratio=1)
    assert (scores.yaw_score, scores.roll_score, scores.score) == (0, 0, 0)


@given(landmarks, landmarks, st.floats(0.3, 3))
def test_spe_scores_are_bounded_and_symmetric(left, right, ratio):
    scores = spe_scores(left, right, aspect_ratio=ratio)
    assert 0 <= scores.score <= 1
    assert spe_scores(right, left, aspect_ratio=ratio).score == pytest.approx(scores.score)


def test_paper_method_on_samples(samples):
    paper = Assessor(method="paper")
    square = paper.assess(samples / "square.jpg").to_dict()
    assert (square["verdict"], square["head"], square["shoulders"]["yaw_error_deg"]) == (
        "pass",
        None,
        None,
    )
    assert square["shoulders"]["left"][0] > 280 > 120 > square["shoulders"]["right"][0]
    assert square["shoulders"]["left_visibility"] > 0.9
    back = paper.assess(Path(__file__).with_name("data") / "back_views/White_M_3_Busi.jpg")
    assert (back.verdict, back.reasons) == ("fail", ("facing_away",))
    assert (
        Assessor(method="paper", threshold=0.95).assess(samples / "leaning.jpg").verdict == "fail"
    )


def test_paper_method_steep_line_is_unreliable_at_any_threshold(samples, monkeypatch):
    steep = Landmark(0.6, 0.2, 0), Landmark(0.4, 0.8, 0)
    monkeypatch.setattr(ShoulderDetector, "detect_shoulders", lambda *_: steep)
    report = Assessor(method="paper", threshold=0.1).assess(samples / "square.jpg")
    assert (report.verdict, report.reasons) == ("fail", ("unreliable_landmarks",))
