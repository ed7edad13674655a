import io
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from squareon import Assessor
from squareon.core.errors import CropError
from squareon.framing import FramingTracker

FRAME_SIZE = 640, 480
CENTERED = 80, 0, 480


@pytest.fixture(scope="module")
def render_frame():
    """Takes the frame's left and top edge and its width, in the pixels of a square-on picture."""
    with Image.open(Path(__file__).with_name("data") / "turning.webp") as clip:
        clip.seek(clip.n_frames - 1)
        picture = clip.convert("RGB")

    def render(left, top, width, size=FRAME_SIZE):
        canvas = Image.new("RGB", (width, width * 3 // 4), picture.getpixel((0, 0)))
        canvas.paste(picture, (-left, -top))
        return canvas.resize(size, Image.Resampling.LANCZOS)

    return render


def track_frames(frames, camera_size=1440, **options):
    """At 10 frames a second. Each frame is passed on as its index."""
    tracker = FramingTracker(Assessor(**options), camera_size)
    reports = {id(frame): frame for frame in frames}
    reports = {key: tracker.assessor.assess(frame) for key, frame in reports.items()}
    steps = [tracker.update(reports[id(frame)], n / 10, n) for n, frame in enumerate(frames)]
    return tracker, steps


@pytest.mark.parametrize(
    ("window", "expected_code"),
    [
        ((-340, -510, 1320), "come_closer"),
        ((-740, -510, 1320), "shift_right"),
        ((190, 0, 560), "shift_left"),
        ((0, -175, 640), "shift_up"),
    ],
)
@pytest.mark.parametrize("mirrored", [False, True])
def test_badly_framed_face_is_never_captured(render_frame, window, expected_code, mirrored):
    frame = ImageOps.mirror(render_frame(*window)) if mirrored else render_frame(*window)
    _, steps = track_frames([frame] * 20, mirrored=mirrored)
    assert {step.instruction.code for step in steps} == {expected_code}
    assert not any(step.is_best or step.captured for step in steps)


@pytest.mark.parametrize(
    ("profile", "window", "camera_size", "expected_code"),
    [
        ("icao", CENTERED, 1440, None),
        ("uk-passport", CENTERED, 1920, None),
        ("uk-passport", (0, -20, 640), 1280, "come_closer"),
        ("uk-passport", CENTERED, 960, "use_better_camera"),
        ("ca-passport", (120, 0, 400), 1920, "move_back"),
        ("ca-passport", (-40, 65, 720), 1920, "shift_down"),
    ],
)
def test_advice_predicts_crop_of_full_frame(
    render_frame, profile, window, camera_size, expected_code
):
    _, (step,) = track_frames([render_frame(*window)], camera_size, profile=profile)
    full_frame = render_frame(*window, size=(camera_size, camera_size * 3 // 4))
    if expected_code:
        assert step.instruction.code == expected_code
        with pytest.raises(CropError):
            Assessor(profile=profile).crop(full_frame)
    else:
        assert step.instruction == next(iter(step.report.advice), None)
        assert step.report.checks["head_height"].verdict is None
        document = Assessor(profile=profile).crop(full_frame)
        assert document.report.checks["head_height"].verdict == "pass"


def test_pixel_checks_follow_camera_size(render_frame):
    render_frame(*CENTERED).save(jpeg := io.BytesIO(), "JPEG", quality=85)
    ranges = {"inter_eye_distance": (120, None), "file_size": (500, None)}
    options = {"profile": "pose", "ranges": ranges, "language": "de"}
    small, large = (track_frames([jpeg.getvalue()], size, **options)[1][0] for size in (640, 1920))
    assert (small.instruction.code, large.instruction) == ("move_closer", None)
    assert small.to_dict()["instruction"]["text"].startswith("Kommen Sie näher")


def test_check_with_exemptions_does_not_prevent_capture(render_frame):
    frame = render_frame(*CENTERED)
    options = {"profile": "pose", "ranges": {"head_covering": (None, -1)}}  # nobody meets it
    assert Assessor(**options).assess(frame).verdict == "review"
    assert track_frames([frame] * 12, **options)[1][-1].captured


def test_single_badly_framed_frame_keeps_hold_and_is_not_best(render_frame):
    good, bad = render_frame(*CENTERED), render_frame(-740, -510, 1320)
    _, steps = track_frames([good] * 5 + [bad] + [good] * 6, profile="pose")
    assert steps[-1].captured
    assert not steps[5].is_best
    assert not any(step.instruction for step in steps)


def test_paper_method_is_tracked(render_frame):
    _, (step,) = track_frames([render_frame(*CENTERED)], method="paper")
    assert step.report.shoulders is not None
