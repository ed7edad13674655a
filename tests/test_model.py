"""The shipped detector and pose network, on renders of people that they were not trained on."""

import csv
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from benchmarks.accuracy import transforms
from benchmarks.accuracy.placeholders import draw_placeholders
from squareon import Assessor
from squareon.io.images import Photo
from squareon.models.subject import measure_subject

EXPECTED_RESULTS = {
    "square.jpg": ("pass", []),
    "passport.jpg": ("pass", []),
    "body_turned.jpg": ("fail", ["turn_body_right"]),
    "head_turned.jpg": ("fail", ["turn_head_left"]),
    "leaning.jpg": ("fail", ["lower_left_shoulder"]),
    "chin_down.jpg": ("review", ["raise_chin"]),
    "back_view.jpg": ("fail", ["face_camera"]),
}


@pytest.fixture(scope="module")
def assessor():
    return Assessor(profile="pose")


@pytest.fixture
def load_sample(samples):
    return lambda name: Photo(samples / f"{name}.jpg").pixels()


def draw_sunglasses(image):
    ImageDraw.Draw(image := image.copy()).rounded_rectangle((140, 135, 260, 170), 20, "#223")
    return image


@pytest.mark.parametrize("file", EXPECTED_RESULTS)
def test_sample_angles_match_rendered_angles(file, samples, assessor):
    with (samples / "angles.csv").open() as table:
        (truth,) = (row for row in csv.DictReader(table) if row["file"] == file)
    report = assessor.assess(samples / file)
    assert (report.verdict, [advice.code for advice in report.advice]) == EXPECTED_RESULTS[file]
    assert len(report.angles) == (2 if file == "back_view.jpg" else 5)
    for name, angle in report.angles.items():
        error = abs((angle.degrees - float(truth[name]) + 180) % 360 - 180)
        assert error <= (20 if file == "back_view.jpg" else 6), name


def test_mirror_image_flips_signs_unless_declared(load_sample, assessor):
    image = load_sample("body_turned")
    original, flipped = assessor.assess(image), assessor.assess(ImageOps.mirror(image))
    declared = Assessor(profile="pose", mirrored=True).assess(ImageOps.mirror(image))
    assert flipped.shoulders.yaw_deg == pytest.approx(-original.shoulders.yaw_deg, abs=3)
    assert declared.shoulders.yaw_deg == -flipped.shoulders.yaw_deg
    assert declared.advice[0].code == original.advice[0].code == "turn_body_right"
    expected_x = image.width - original.shoulders.left[0]
    assert declared.shoulders.left[0] == pytest.approx(expected_x, abs=10)


def test_aspect_ratio_does_not_change_angles(load_sample, assessor):
    image = load_sample("leaning")
    wide = ImageOps.pad(image, (890, 500), color=image.getpixel((0, 0)))
    for method, tolerance in ((assessor, 2), (Assessor(method="paper"), 5)):
        rolls = [method.assess(photo).shoulders.roll_deg for photo in (image, wide)]
        assert rolls[1] == pytest.approx(rolls[0], abs=tolerance)


@pytest.mark.parametrize(
    ("transform", "expected_findings"),
    [
        (transforms.draw_mask, ()),
        (draw_sunglasses, ()),
        (transforms.paste_on_large_canvas, ()),
        (transforms.cut_at_nose, ("head_not_visible",)),
        (transforms.cover_face, ("head_not_visible",)),
    ],
)
def test_shoulders_are_measured_without_clear_face(
    transform, expected_findings, load_sample, assessor
):
    report = assessor.assess(transform(load_sample("body_turned")))
    assert report.shoulders.yaw_deg == pytest.approx(35, abs=10)
    assert report.findings == expected_findings
    assert (report.head is None) == bool(expected_findings)


def test_tight_crop_widens_error_bar(load_sample, assessor):
    image = load_sample("body_turned")
    loose, tight = (assessor.assess(i).shoulders for i in (image, image.crop((105, 20, 295, 275))))
    assert tight.yaw_error_deg > loose.yaw_error_deg


@pytest.mark.parametrize("color", ["white", "black", "#7a9cc0"])
@pytest.mark.parametrize("name", ["square", "body_turned"])
def test_border_changes_neither_angles_nor_findings(name, color, load_sample, assessor):
    image = load_sample(name)
    expected_yaw = assessor.assess(image).shoulders.yaw_deg
    bordered = assessor.assess(transforms.add_border(image, color))
    assert bordered.shoulders.yaw_deg == pytest.approx(expected_yaw, abs=4)
    face_only = assessor.assess(transforms.add_border(transforms.cut_at_chin(image), color))
    assert (face_only.findings, face_only.shoulders) == (("shoulders_not_visible",), None)


def test_placeholders_are_no_person(assessor):
    findings = {report.findings for report in assessor.assess_many(draw_placeholders())}
    assert findings == {("no_person",)}


@pytest.mark.parametrize(
    ("transform", "expected_verdict", "expected_reason"),
    [
        (
            lambda image: Image.effect_mandelbrot(image.size, (-2, -1, 1, 1), 50),
            "cannot_assess",
            "no_person",
        ),
        (lambda image: image.resize((4000, 33)), "cannot_assess", "no_person"),
        (
            lambda image: transforms.join_side_by_side(image, image),
            "cannot_assess",
            "several_people",
        ),
        (transforms.cut_at_chin, "cannot_assess", "shoulders_not_visible"),
        (lambda image: image.resize((40, 50)), "cannot_assess", "too_small"),
        (lambda image: image.resize((1, 1)), "cannot_assess", "too_small"),
        *(
            (lambda image, angle=angle: image.rotate(angle, expand=True), "fail", "not_upright")
            for angle in (90, 180, 270)
        ),
    ],
)
def test_unmeasurable_photo_is_not_scored(
    transform, expected_verdict, expected_reason, load_sample, assessor
):
    report = assessor.assess(transform(load_sample("square")))
    assert (report.verdict, report.reasons) == (expected_verdict, (expected_reason,))
    assert report.shoulders is None
    assert (report.head is not None) == (expected_reason == "shoulders_not_visible")


def test_back_views_fail_with_shoulders_ignored():
    paths = sorted(Path(__file__).with_name("data").glob("back_views/*.jpg"))
    reports = Assessor(profile="pose", ignore="shoulders").assess_many(paths)
    assert [report.reasons for report in reports] == [("facing_away",)] * 12


def test_landmarks_and_mask_match_rendered_person(samples):
    subject = measure_subject(Photo(samples / "square.jpg"))
    # The projections of the avatar's own points.
    expected_points = (226, 148), (174, 148), (200, 243), (200, 57)
    for point, expected_point in zip(subject.landmarks, expected_points, strict=True):
        assert point == pytest.approx(expected_point, abs=10)
    probabilities = subject.mask.probabilities
    assert min(probabilities[12, 16], probabilities[28, 16]) > 0.9  # the face and the chest
    assert max(probabilities[4, 3], probabilities[4, 28]) < 0.1  # the wall


@pytest.mark.parametrize("tilt", [-40, -25, 25, 40])
def test_tilted_person_is_found_and_fails(tilt, load_sample, assessor):
    image = load_sample("square")
    tilted = image.rotate(tilt, Image.Resampling.BILINEAR, fillcolor=image.getpixel((0, 0)))
    report = assessor.assess(tilted)
    assert report.verdict == "fail"
    assert {"head_tilted", "not_upright"} & set(report.reasons)
    pair = transforms.join_side_by_side(load_sample("passport"), tilted)
    assert assessor.assess(pair).findings == ("several_people",)


@settings(max_examples=20)
@given(scale=st.floats(0.5, 1.4), x=st.floats(0, 1), y=st.floats(0, 1))
def test_person_is_found_anywhere_in_frame(scale, x, y, samples):
    image = Image.open(samples / "square.jpg")
    expected_face = transforms.locate_face(image).scale_by(scale)
    person = ImageOps.scale(image, scale)
    left, top = int(x * (1280 - person.width)), int(y * (720 - person.height))
    frame = Image.new("RGB", (1280, 720), image.getpixel((0, 0)))
    frame.paste(person, (left, top))
    face = transforms.locate_face(frame)
    assert expected_face.compute_distance(face._replace(x=face.x - left, y=face.y - top)) < 0.15
