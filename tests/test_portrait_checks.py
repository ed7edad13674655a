"""The Image, Face, Presentation and Scene checks, with the real models on the rendered samples."""

import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.defects import DEFECTS, FaceFrame, encode_capture
from squareon import Assessor
from squareon.analysis import PortraitAnalysis
from squareon.checks import locate_head
from squareon.checks._color import convert_to_lab, linearize
from squareon.checks._face import analyze_face
from squareon.core.registry import CHECKS, OFIQ_COLUMNS, Group
from squareon.io.images import Photo

GROUPS = Group.IMAGE, Group.FACE, Group.PRESENTATION, Group.SCENE
CHECK_IDS = [check.id for check in CHECKS.values() if check.group in GROUPS]
MEASURE_ALL = Assessor(measure_all=True)
DOCUMENT = Assessor(profile="schengen-visa")


@pytest.fixture(scope="module")
def image(samples):
    return Image.open(samples / "square.jpg").convert("RGB")


@pytest.fixture(scope="module")
def frame(image):
    face = analyze_face(PortraitAnalysis(Photo(image)))
    return FaceFrame(face.eye_midpoint, face.eye_axis, face.chin_axis)


def apply_defect(name, image, frame, seed=0):
    rng = np.random.default_rng(seed)
    return encode_capture(DEFECTS[name][0](image, frame, rng), rng)


def measure_values(source):
    return {check_id: r.value for check_id, r in MEASURE_ALL.assess(source).checks.items()}


@pytest.mark.parametrize("name", ["square.jpg", "passport.jpg"])
def test_default_profile_passes_good_photo(assessor, samples, name):
    report = assessor.assess(samples / name)
    assert (report.settings.profile, report.verdict) == ("portrait", "pass")
    assert {"sharpness", "exposure", "eyes_open", "head_in_frame"} <= report.checks.keys()
    assert "gaze" not in report.checks


@pytest.mark.parametrize(
    ("defect", "expected_reason", "expected_advice"),
    [
        ("defocus", "blurred", "hold_still"),
        ("motion blur", "blurred", "hold_still"),
        ("too few pixels, enlarged", "blurred", "hold_still"),
        ("underexposure", "underexposed", "add_light"),
        ("overexposure", "overexposed", "reduce_light"),
        ("too few pixels", "low_resolution", "move_closer"),
        ("closed eyes", "eyes_closed", "open_eyes"),
        ("sunglasses", "eyes_covered", "uncover_eyes"),
        ("mask", "face_covered", "uncover_face"),
        ("cut head", "head_cut_off", "show_whole_head"),
    ],
)
def test_portrait_fails_defect(assessor, image, frame, defect, expected_reason, expected_advice):
    report = assessor.assess(apply_defect(defect, image, frame, seed=1))
    assert report.verdict == "fail"
    assert expected_reason in report.reasons
    assert expected_advice in [advice.code for advice in report.advice]


@pytest.mark.parametrize(
    ("defect", "expected_reason"),
    [
        ("sideways glance", "looking_away"),
        ("shadow on one side", "uneven_lighting"),
        ("cluttered background", "background_not_plain"),
        ("dark or coloured background", "background_not_light"),
    ],
)
def test_only_document_fails_defect(assessor, image, frame, defect, expected_reason):
    content = apply_defect(defect, image, frame, seed=1)
    assert expected_reason not in DOCUMENT.assess(image).reasons
    assert expected_reason in DOCUMENT.assess(content).reasons
    assert assessor.assess(content).verdict == "pass"


@pytest.mark.parametrize("tint", ["white", "lightgreen", "lightblue"])
def test_monochrome_photo_passes_portrait_and_fails_document(assessor, image, tint):
    monochrome = ImageOps.colorize(ImageOps.grayscale(image), "black", tint)
    assert assessor.assess(monochrome).checks["exposure"].verdict == "pass"
    assert "unnatural_color" not in assessor.assess(monochrome).reasons
    assert "unnatural_color" in DOCUMENT.assess(monochrome).reasons


@pytest.mark.parametrize(
    ("defect", "hidden_ids"),
    [("sunglasses", ["eyes_open", "gaze"]), ("mask", ["mouth_closed", "color"])],
)
def test_covered_part_is_not_scored(image, frame, defect, hidden_ids):
    report = DOCUMENT.assess(apply_defect(defect, image, frame))
    for check_id in hidden_ids:
        result = report.checks[check_id]
        assert (result.value, result.verdict) == (None, "cannot_assess")
    assert "not_measured" not in report.reasons  # the occlusion's own advice explains it


def test_skipping_eyes_visible_does_not_pass_hidden_eyes(image, frame):
    report = Assessor(skip=["eyes_visible"]).assess(apply_defect("sunglasses", image, frame))
    assert (report.verdict, report.reasons) == ("cannot_assess", ("not_measured",))


def test_clear_glasses_and_hat_give_review_at_worst(image, frame):
    draw = ImageDraw.Draw(worn := image.copy())
    for side in (-1, 1):
        corners = sorted([frame.to_pixels(side * 0.12, 0), frame.to_pixels(side * 0.92, 0)])
        (left, y), (right, _), height = *corners, 0.28 * abs(frame.eye_axis)
        draw.rounded_rectangle((left, y - height, right, y + height), 8, outline="black", width=3)
    draw.line([frame.to_pixels(-0.12, -0.05), frame.to_pixels(0.12, -0.05)], "black", 3)
    draw.pieslice([frame.to_pixels(-1.4, -1.25), frame.to_pixels(1.4, 0.45)], 180, 360, "firebrick")
    checks = Assessor(profile="us-passport").assess(worn).checks
    assert checks["glasses"].verdict == "review"
    assert checks["head_covering"].verdict == "review"
    assert checks["eyes_visible"].verdict == checks["face_visible"].verdict == "pass"


def test_hand_over_mouth_fails_face_visible(assessor, image, frame):
    hand = Image.open(Path(__file__).parent / "data/hand.png")  # of an avatar that training omits
    hand = ImageOps.scale(hand, abs(frame.eye_axis) / 26)
    x, y = frame.to_pixels(0, 0.15)
    (covered := image.copy()).paste(hand, (round(x - 0.4 * hand.width), round(y)), hand)
    assert "face_covered" in assessor.assess(covered).reasons


@pytest.mark.parametrize("gain", [1, 0.5])
def test_gaze_and_sharpness_pass_darker_face(image, gain):
    checks = DOCUMENT.assess(image.point(lambda level: gain * level)).checks
    assert checks["gaze"].verdict == checks["sharpness"].verdict == "pass"


def test_sharpness_falls_with_blur(image):
    blurred = [image.filter(ImageFilter.GaussianBlur(radius)) for radius in (0, 0.8, 1.5, 3)]
    values = [measure_values(each)["sharpness"] for each in blurred]
    assert values == sorted(set(values), reverse=True)


@pytest.mark.parametrize("check_id", CHECK_IDS)
def test_value_is_independent_of_other_checks(image, check_id):
    image.resize((2 * image.width, 2 * image.height)).save(file := io.BytesIO(), "JPEG")
    alone = Assessor(profile="pose", skip=[check_id]).assess(file.getvalue())
    assert alone.checks[check_id].value == measure_values(file.getvalue())[check_id] is not None


@settings(max_examples=8)
@given(margins=st.tuples(*[st.integers(0, 40)] * 4), is_mirrored=st.booleans())
def test_values_are_stable_under_framing(image, margins, is_mirrored):
    left, top, right, bottom = margins
    cropped = image.crop((left, top, image.width - right, image.height - bottom))
    expected = measure_values(image)
    actual = measure_values(ImageOps.mirror(cropped) if is_mirrored else cropped)
    tolerances = {"sharpness": 0.2, "exposure": 5, "inter_eye_distance": 3, "eyes_open": 2}
    for check_id, tolerance in tolerances.items():
        assert actual[check_id] == pytest.approx(expected[check_id], abs=tolerance), check_id


@pytest.mark.parametrize("width", range(420, 428))
def test_background_excludes_padding_beyond_photo(samples, width):
    with Image.open(samples / "passport.jpg") as image:
        image.resize((width, 531)).save(file := io.BytesIO(), "JPEG")
    assert DOCUMENT.assess(file.getvalue()).checks["background_uniformity"].value < 1


def test_inter_eye_distance_is_in_full_size_pixels(image):
    image.resize((5 * image.width, 5 * image.height)).save(file := io.BytesIO(), "JPEG")
    small, large = (measure_values(s)["inter_eye_distance"] for s in (image, file.getvalue()))
    assert large == pytest.approx(5 * small, rel=0.06)


@pytest.mark.parametrize("hair_height", [0, 1.45, 1.7])  # the last two exceed the pose crop
def test_locate_head_finds_top_of_hair(image, frame, hair_height):
    pixels = np.pad(np.asarray(image), ((100, 0), (0, 0), (0, 0)), "edge")
    image, frame = Image.fromarray(pixels), frame._replace(eye_midpoint=frame.eye_midpoint + 100j)
    if hair_height:
        corners = frame.to_pixels(-1.3, -hair_height), frame.to_pixels(1.3, -0.5)
        ImageDraw.Draw(image).ellipse(corners, (40, 30, 25))
    landmarks, (x, y) = locate_head(PortraitAnalysis(Photo(image)))
    column = np.asarray(ImageOps.grayscale(image))[:, round(x)]
    assert y == pytest.approx(np.argmax(column < 120), abs=5)
    assert y <= landmarks.crown[1] < landmarks.left_eye[1] < landmarks.chin[1]
    assert landmarks.right_eye[0] < landmarks.left_eye[0]


@pytest.mark.parametrize(
    ("levels", "expected_lab"),
    [((255, 255, 255), (100, 0, 0)), ((0, 0, 0), (0, 0, 0)), ((255, 0, 0), (53.2, 80.1, 67.2))],
)
def test_convert_to_lab_matches_reference(levels, expected_lab):
    assert convert_to_lab(linearize(np.uint8(levels))) == pytest.approx(expected_lab, abs=0.1)


@pytest.mark.parametrize(
    ("name", "value", "expected_native", "expected_scalar"),
    [
        ("InterEyeDistance", 70, 70, 50),
        ("InterEyeDistance", 90, 90, 73),
        ("EyesOpen", 2, 0.02, 50),
        ("EyesOpen", 7.022, 0.07022, 99),
        ("EyesVisible", 80, 0.2, 80),
        ("MouthClosed", 0.2466, 0.002466, 96),
        ("MouthClosed", 20, 0.2, 50),
    ],
)
def test_ofiq_column_follows_reference_mapping(name, value, expected_native, expected_scalar):
    (column,) = (column for column in OFIQ_COLUMNS if column.name == name)
    assert column.to_native(value) == pytest.approx(expected_native)
    assert round(column.to_scalar(expected_native)) == expected_scalar
