import pytest
from hypothesis import given
from hypothesis import strategies as st

from squareon import Limits, Reason, SettingsError
from squareon.core.geometry import (
    compute_head_angles,
    compute_shoulder_angles,
    create_rotation_matrix,
)
from tests.builders import build_report

NO_HEAD = dict.fromkeys(["head_yaw", "head_pitch", "head_roll"])


@pytest.mark.parametrize(
    ("measurements", "expected_verdict", "expected_codes"),
    [
        ({"shoulder_yaw": (20, 6)}, "pass", []),
        ({"shoulder_yaw": (26, 6)}, "review", ["turn_body_right"]),
        ({"shoulder_yaw": (-26.1, 6)}, "fail", ["turn_body_left"]),
        ({"shoulder_yaw": (0, 20)}, "pass", []),
        ({"shoulder_yaw": (0, 21)}, "review", ["show_more_shoulders"]),
        ({"shoulder_roll": (-12, 2)}, "fail", ["lower_right_shoulder"]),
        ({"head_yaw": (0, 10)}, "pass", []),
        ({"head_yaw": (0, 11), "head_roll": (0, 11)}, "review", ["show_face"]),
        ({"head_pitch": (-15, 6)}, "pass", []),
        ({"head_pitch": (-16, 3)}, "review", ["lower_chin"]),
        ({"head_roll": (12, 2)}, "fail", ["tilt_head_left"]),
        ({"head_roll": None}, "cannot_assess", ["check_again"]),
        ({"head_roll": None, "head_yaw": (30, 2)}, "fail", ["turn_head_right", "check_again"]),
    ],
)
def test_apply_profile_verdict_and_advice(measurements, expected_verdict, expected_codes):
    report = build_report(measurements)
    assert (report.verdict, [a.code for a in report.advice]) == (expected_verdict, expected_codes)


@pytest.mark.parametrize(
    ("body_yaw", "head_yaw", "expected_advice"),
    [
        (-40, -45, [("turn_body_left", 40)]),
        (40, 45, [("turn_body_right", 40)]),
        (45, 20, [("turn_body_right", 45)]),
        (25, 60, [("turn_body_right", 25), ("turn_head_right", 35)]),
        (30, -30, [("turn_body_right", 30), ("turn_head_left", 30)]),
    ],
)
def test_apply_profile_advises_joint_turn_once(body_yaw, head_yaw, expected_advice):
    report = build_report({"shoulder_yaw": (body_yaw, 5), "head_yaw": (head_yaw, 3)})
    assert report.reasons == ("shoulders_turned", "head_turned")
    assert [(a.code, a.degrees) for a in report.advice] == expected_advice


def test_apply_profile_advises_toward_range_that_excludes_zero():
    report = build_report({"head_yaw": (10, 2)}, ranges={"head_yaw": (40, 50)})
    assert report.advice[0].text == "Turn your head about 35° to your left."
    assert report.settings.limits["head_yaw"] is None


def test_apply_profile_shoulder_scores():
    report = build_report({"shoulder_yaw": (31.2, 6), "shoulder_roll": (-1.4, 2.5)})
    scores = report.shoulders.yaw_score, report.shoulders.roll_score, report.shoulders.score
    assert scores == pytest.approx((0.732, 0.984, 0.849), abs=5e-4)
    assert report.advice[0].text == "Turn your body about 30° to your right."
    assert build_report({"shoulder_yaw": (100, 6)}).shoulders.yaw_score == 0


def test_apply_profile_reports_ignored_part_without_counting_it():
    report = build_report({"head_yaw": (40, 2)}, ignore="head")
    assert (report.verdict, report.reasons, report.head.verdict) == ("pass", (), "fail")
    assert report.checks["head_yaw"].verdict is None
    report = build_report(findings=(Reason.FACING_AWAY,), ignore="shoulders")
    assert report.verdict == report.shoulders.verdict == "fail"


@pytest.mark.parametrize(
    ("options", "expected_verdict"),
    [
        ({}, "cannot_assess"),
        ({"ignore": "head"}, "pass"),
        ({"skip": list(NO_HEAD)}, "pass"),
        ({"skip": ["head_yaw"]}, "cannot_assess"),
    ],
)
def test_apply_profile_keeps_finding_of_uncounted_part(options, expected_verdict):
    report = build_report(NO_HEAD, (Reason.HEAD_NOT_VISIBLE,), **options)
    assert (report.verdict, report.findings) == (expected_verdict, ("head_not_visible",))
    assert report.reasons == (() if expected_verdict == "pass" else ("head_not_visible",))


def test_apply_profile_stores_skipped_check():
    report = build_report({"head_pitch": (40, 2)}, skip=["head_pitch"])
    assert report.verdict == "pass"
    assert report.to_dict()["checks"]["head_pitch"] == {"value": 40, "error": 2, "verdict": None}


@pytest.mark.parametrize("limit", [0, -5, 91, float("nan")])
def test_limits_rejects_value_out_of_range(limit):
    with pytest.raises(SettingsError, match="head_yaw"):
        Limits(head_yaw=limit)


@given(st.floats(-179, 179), st.floats(-80, 80), st.floats(-80, 80))
def test_rotation_round_trip(yaw, pitch, roll):
    assert compute_head_angles(create_rotation_matrix(yaw, pitch, roll)) == pytest.approx(
        (yaw, pitch, roll), abs=1e-6
    )
    assert compute_shoulder_angles(*create_rotation_matrix(yaw, 0, roll)[:, 0]) == pytest.approx(
        (yaw, roll), abs=1e-6
    )
