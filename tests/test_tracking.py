import pytest
from PIL import Image, ImageEnhance, ImageFilter

from squareon import Assessor, Reason, Tracker
from squareon.core.settings import ANGLE_NAMES
from tests.builders import build_report


def track_reports(reports):
    """At 10 frames a second. Each frame is its own index."""
    tracker = Tracker()
    return tracker, [tracker.update(report, n / 10, frame=n) for n, report in enumerate(reports)]


def test_tracker_captures_best_frame_after_hold():
    yaws = [40] * 10 + [6] * 10 + [1] + [6] * 9
    tracker, steps = track_reports(build_report({"shoulder_yaw": (yaw, 5)}) for yaw in yaws)
    assert steps[9].instruction.code == "turn_body_right"
    first_pass = next(n for n, step in enumerate(steps) if step.instruction is None)
    assert next(n for n, step in enumerate(steps) if step.captured) - first_pass in (10, 11)
    assert tracker.best == 20


def test_tracker_ignores_oscillation_at_limit_and_single_lost_frame():
    reports = [build_report({"shoulder_yaw": (yaw, 5)}) for yaw in ([18] * 8 + [23] * 8) * 4]
    reports[20] = build_report(dict.fromkeys(ANGLE_NAMES), (Reason.NO_PERSON,))
    assert {step.report.verdict for step in track_reports(reports)[1]} == {"pass"}


def test_tracker_ends_hold_on_persistent_finding():
    crowd_report = build_report(findings=(Reason.SEVERAL_PEOPLE,))
    _, steps = track_reports([build_report()] * 5 + [crowd_report] * 10)
    assert steps[-1].instruction.code == "be_alone"
    assert not any(step.captured for step in steps)
    assert not any(step.is_best for step in steps[5:])


@pytest.mark.parametrize("offset", range(4))
@pytest.mark.parametrize(
    "degrade",
    [
        lambda image: image.filter(ImageFilter.GaussianBlur(4)),
        lambda image: ImageEnhance.Brightness(image).enhance(0.12),
    ],
    ids=["blurred", "dark"],
)
def test_tracker_captures_sharpest_frame_among_degraded_frames(degrade, offset, samples):
    with Image.open(samples / "passport.jpg") as image:
        images = image, image.filter(ImageFilter.GaussianBlur(0.6)), degrade(image)
        sharp, soft, degraded = map(Assessor(profile="portrait").assess, images)
    assert (sharp.verdict, soft.verdict) == ("pass", "pass")
    assert degraded.verdict != "pass"
    reports = [degraded if index % 4 == offset else soft for index in range(40)]
    reports[offset + 29] = sharp
    tracker, steps = track_reports(reports)
    assert steps[-1].captured
    assert tracker.best == offset + 29


def test_tracker_reports_persistent_blur_and_never_captures(samples):
    with Image.open(samples / "passport.jpg") as image:
        sharp, blurred = map(Assessor().assess, (image, image.filter(ImageFilter.GaussianBlur(4))))
    _, steps = track_reports([sharp] * 4 + [blurred] * 20)
    assert steps[9].report.checks["sharpness"].verdict == "fail"
    assert not any(step.captured for step in steps)
