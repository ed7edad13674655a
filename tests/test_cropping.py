import io
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from scipy import ndimage

from squareon import Assessor, CropError, SettingsError, list_profiles, load_profile
from squareon.core.geometry import FaceLandmarks
from squareon.core.registry import CHECKS, Group
from squareon.cropping.geometry import compute_crop
from squareon.cropping.rendering import render_crop
from squareon.io.images import Photo

DOCUMENTS = [name for name in list_profiles() if load_profile(name).crop]


def create_head(center, height, degrees=0, hair=0.06):
    """Landmarks and the top of the hair, for a head of `height` whose eyes are at `center`."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = (0.135, 0), (-0.135, 0), (0, 0.53), (0, -0.47), (0, -0.47 - hair)
    *points, hair_top = (
        (center[0] + height * (u * cosine - v * sine), center[1] + height * (u * sine + v * cosine))
        for u, v in offsets
    )
    return FaceLandmarks(*points), hair_top


def compute_box(name, head, image_size):
    profile = load_profile(name)
    return compute_crop(*head, image_size, profile.crop, profile.ranges)


@pytest.fixture(scope="module")
def portrait(samples, tmp_path_factory):
    """A loose portrait with enough pixels, camera metadata and a location."""
    path, exif = tmp_path_factory.mktemp("crop") / "portrait.jpg", Image.Exif()
    exif[0x010F], exif.get_ifd(0x8825)[1] = "SecretMaker", "N"
    with Image.open(samples / "square.jpg") as image:
        pixels = np.pad(np.asarray(image), ((40, 0), (20, 20), (0, 0)), "edge")
    large = Image.fromarray(pixels).resize((2200, 2700), Image.Resampling.LANCZOS)
    large.save(path, quality=95, exif=exif, comment="SecretComment")
    return path


@given(
    name=st.sampled_from(DOCUMENTS),
    center=st.tuples(st.floats(300, 2700), st.floats(300, 3700)),
    height=st.floats(200, 2500),
    degrees=st.floats(-15, 15),
)
def test_compute_crop_meets_ranges_within_image_or_refuses(name, center, height, degrees):
    try:
        box = compute_box(name, create_head(center, height, degrees), (3000, 4000))
    except CropError as error:
        has_room = 1.5 * height < min(*center, 3000 - center[0], 4000 - center[1])
        assert error.code in ("too_few_pixels", "too_little_room")
        assert not has_room or (height < 700 and error.code == "too_few_pixels")
        return
    width_px, height_px = box.output_size
    assert box.width >= width_px
    assert abs(math.degrees(box.angle) - degrees) <= 4 + 1e-6
    for corner in (0, 0), (width_px, 0), (0, height_px), (width_px, height_px):
        x, y = box.map_to_source(corner)
        assert -1e-6 <= x <= 3000 + 1e-6
        assert -1e-6 <= y <= 4000 + 1e-6
    x, y = center[0] - box.center[0], center[1] - box.center[1]
    values = {
        "head_height": 100 * height / box.height,
        "eye_line": 50 - 100 * (y * math.cos(box.angle) - x * math.sin(box.angle)) / box.height,
        "centering": 100 * (x * math.cos(box.angle) + y * math.sin(box.angle)) / box.width,
        "image_size": min(box.output_size),
        "aspect_ratio": round(width_px / height_px, 3),
    }
    for check_id, value in values.items():
        minimum, maximum = load_profile(name).ranges[check_id].get_bounds()
        assert minimum <= value <= maximum, check_id


@pytest.mark.parametrize(
    ("center", "height", "expected_code", "expected_advice"),
    [
        ((1500, 380), 1000, "too_little_room", "leave_room_above"),
        ((1500, 3480), 1000, "too_little_room", "leave_room_below"),
        ((350, 2000), 1000, "too_little_room", "leave_room_beside"),
        ((1500, 2000), 300, "too_few_pixels", "use_more_pixels"),
    ],
)
def test_compute_crop_error_says_what_to_do(center, height, expected_code, expected_advice):
    with pytest.raises(CropError) as error:
        compute_box("icao", create_head(center, height), (3000, 4000))
    assert (error.value.code, error.value.advice.code) == (expected_code, expected_advice)


@pytest.mark.parametrize(("height", "expected_size"), [(1000, (827, 1063)), (500, (413, 531))])
def test_render_crop_levels_and_centers_marked_eyes(height, expected_size):
    face, hair_top = create_head((1400, 1700), height, degrees=12)
    image = Image.new("RGB", (3000, 4000), "black")
    for (x, y), color in ((face.left_eye, "red"), (face.right_eye, "blue")):
        image.paste(color, (round(x) - 8, round(y) - 8, round(x) + 8, round(y) + 8))
    output = render_crop(Photo(image), compute_box("icao", (face, hair_top), image.size))
    (left_y, left_x), (right_y, right_x) = (
        np.argwhere(np.asarray(output)[..., channel] > 128).mean(axis=0) for channel in (0, 2)
    )
    assert output.size == expected_size
    assert left_y == pytest.approx(right_y, abs=1.5)
    assert (left_x + right_x + 1) / 2 == pytest.approx(output.width / 2, abs=1.5)
    assert (left_x - right_x) / 0.27 / output.height == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_crop_writes_document_file_and_returns_its_record(name, portrait):
    assessor, spec = Assessor(profile=name), load_profile(name).crop
    document = assessor.crop(portrait)
    assert document.report == assessor.assess(document.content)
    results = document.report.checks.items()
    assert {r.verdict for key, r in results if CHECKS[key].group is Group.LAYOUT} == {"pass"}
    assert b"Secret" not in document.content
    with Image.open(io.BytesIO(document.content)) as image:
        assert (image.format, image.mode, dict(image.getexif())) == ("JPEG", "RGB", {})
        assert image.height / image.info["dpi"][1] * 25.4 == pytest.approx(spec.height_mm, abs=0.1)
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        assert "sRGB" in ImageCms.getProfileDescription(profile)


def test_crop_undoes_mirroring(portrait):
    with Image.open(portrait) as image:
        plain = Assessor(profile="icao").crop(image)
        restored = Assessor(profile="icao", mirrored=True).crop(image)
    assert restored.report.settings.mirrored is False
    first, second = (Photo(document.content).pixels() for document in (plain, restored))
    assert np.abs(np.asarray(ImageOps.mirror(first), int) - np.asarray(second)).mean() < 2


@pytest.mark.parametrize(
    ("name", "sheet", "expected_mm", "expected_count"),
    [
        ("de-passport", "10x15", (150, 100), 8),
        ("us-passport", "4x6", (101.6, 152.4), 2),
        ("cn-visa", "4x6", (101.6, 152.4), 6),
    ],
)
def test_sheet_has_tiles_of_exact_print_size(name, sheet, expected_mm, expected_count, portrait):
    document = Assessor(profile=name).crop(portrait)
    with Image.open(io.BytesIO(document.render_sheet(sheet))) as image:
        mm_per_pixel = 25.4 / image.info["dpi"][0]
        assert sorted(np.multiply(image.size, mm_per_pixel)) == pytest.approx(
            sorted(expected_mm), abs=0.05
        )
        is_printed = ndimage.binary_fill_holes(np.asarray(image.convert("L")) < 210)
    tiles = ndimage.find_objects(ndimage.label(is_printed)[0])
    assert len(tiles) == expected_count
    for rows, columns in tiles:
        size_mm = [(axis.stop - axis.start - 6) * mm_per_pixel for axis in (columns, rows)]
        assert size_mm == pytest.approx([document.spec.width_mm, document.spec.height_mm], abs=0.1)


def test_crop_requires_document_profile_and_person(portrait, samples):
    with pytest.raises(SettingsError, match="us-passport"):
        Assessor(profile="pose").crop(portrait)
    with pytest.raises(CropError, match="facing_away"):
        Assessor(profile="icao").crop(samples / "back_view.jpg")


def test_crop_command(portrait, samples, squareon, tmp_path):
    output = tmp_path / "visa.jpg"
    flags = "--profile", "us-visa", "--output", output
    process = squareon("crop", samples / "square.jpg", *flags)
    assert (process.returncode, output.exists()) == (1, False)
    assert "needs 600 px. Take the photo again" in process.stderr
    record = json.loads(squareon("crop", portrait, *flags, "--format", "jsonl").stdout)
    assert record == Assessor(profile="us-visa").assess(output).to_dict()
    assert "exists" in squareon("crop", portrait, *flags).stderr
    assert "also an input" in squareon("crop", output, *flags, "--overwrite").stderr
    squareon("crop", portrait, *flags, "--overwrite", "--sheet", "4x6")
    assert Photo(output).size == (2400, 3600)


def test_crop_follows_overridden_and_skipped_ranges(portrait):
    ranges = {"image_size": (None, 300), "file_size": (None, 15)}
    document = Assessor(profile="icao", ranges=ranges, skip=["head_height"]).crop(portrait)
    assert (document.report.image.width, document.report.image.height) == (300, 386)
    assert 10_000 < len(document.content) <= 15_000
    assert document.report.checks["head_height"].value == pytest.approx(75, abs=7)
