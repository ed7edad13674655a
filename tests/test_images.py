import io
import itertools
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from squareon import Assessor, ImageTooLargeError, UnreadableImageError
from squareon.io.images import MAX_BYTES, Photo

T = Image.Transpose
# How a camera stores the pixels under each EXIF orientation.
STORED = {2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 4: T.FLIP_TOP_BOTTOM, 5: T.TRANSPOSE,
          6: T.ROTATE_90, 7: T.TRANSVERSE, 8: T.ROTATE_270}  # fmt: skip
EOI = b"\xff\xd9"


def encode(image, image_format, orientation=1, **options):
    if orientation != 1:
        image, exif = image.transpose(STORED[orientation]), Image.Exif()
        exif[0x0112] = orientation
        options["exif"] = exif.tobytes()
    buffer = io.BytesIO()
    if image_format == "HEIF":
        encoder = {"quality": 80, "enc_params": {"preset": "ultrafast"}}
        pillow_heif.from_pillow(image).save(buffer, **encoder, **options)
    else:
        image.save(buffer, image_format, **options)
    return buffer.getvalue()


def scale_grey(image, white, dtype):
    samples = np.asarray(image.convert("L")) / 255 * white
    return Image.fromarray((samples if dtype is np.float32 else samples.round()).astype(dtype))


def make_wall_transparent(image):
    """Noise is left under the transparent pixels."""
    pixels = np.array(image.convert("RGBA"))
    wall = (abs(pixels.astype(int) - pixels[0, 0]) < 6).all(axis=2)
    pixels[wall] = np.random.default_rng(0).integers(0, 255, (wall.sum(), 4)) * (1, 1, 1, 0)
    return Image.fromarray(pixels)


def compute_difference(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second)).mean()


ENCODERS = {
    "progressive": lambda im: encode(im, "JPEG", progressive=True, quality=90),
    "cmyk": lambda im: encode(im.convert("CMYK"), "JPEG", quality=90),
    "grey": lambda im: encode(im.convert("L"), "JPEG", quality=90),
    "large": lambda im: encode(ImageOps.scale(im, 6), "JPEG", 6),
    "palette": lambda im: encode(im.quantize(), "PNG"),
    "alpha": lambda im: encode(make_wall_transparent(im), "PNG"),
    **{
        f"16-bit {name}": lambda im, name=name: encode(scale_grey(im, 65_535, np.uint16), name)
        for name in ("PNG", "TIFF", "PPM", "JPEG2000")
    },
    **{
        name: lambda im, name=name: encode(im, name)
        for name in ("HEIF", "AVIF", "JPEG2000", "WEBP", "TIFF", "BMP", "PPM")
    },
    **{f"orientation {n}": lambda im, n=n: encode(im, "JPEG", n, quality=90) for n in STORED},
    **{
        f"rotated {name}": lambda im, name=name: encode(im, name, 6)
        for name in ("HEIF", "AVIF", "PNG", "WEBP", "TIFF")
    },
}


@pytest.fixture(scope="module")
def portrait(samples):
    with Image.open(samples / "square.jpg") as image:
        return ImageOps.fit(image, (480, 640))


@pytest.fixture(scope="module")
def assessors():
    return {"model": Assessor(profile="pose"), "paper": Assessor(method="paper")}


@pytest.mark.parametrize("encoding", ENCODERS)
def test_result_is_independent_of_encoding(encoding, portrait, samples, assessors):
    turned = Photo(samples / "body_turned.jpg").pixels()
    for image, methods in ((portrait, ["paper", "model"]), (turned, ["model"])):
        content = ENCODERS[encoding](image)
        for method in methods:
            expected, report = map(assessors[method].assess, (image, content))
            assert report.verdict == expected.verdict
            assert report.shoulders.yaw_deg == pytest.approx(
                expected.shoulders.yaw_deg, abs=12 if method == "paper" else 7
            )
            zoom = report.image.width / image.width
            assert np.divide(report.shoulders.left, zoom) == pytest.approx(
                expected.shoulders.left, abs=25
            )
            assert report.image.byte_count == len(content)


@pytest.mark.parametrize("image_format", ["JPEG", "JPEG2000", "PNG"])
def test_pixels_do_not_depend_on_call_order(image_format, portrait):
    content, sides = encode(portrait.resize((829, 1101)), image_format), (100, 270, 500, None)
    expected = {side: Photo(content).pixels(side) for side in sides}
    assert [image.height for image in expected.values()] == [138, 276, 551, 1101]
    reference = portrait.resize(expected[270].size)
    assert compute_difference(expected[270], reference) < 4
    for order in itertools.islice(itertools.permutations(sides), 0, None, 7):
        photo = Photo(content)
        assert all(photo.pixels(side).tobytes() == expected[side].tobytes() for side in order)


def test_small_jpeg_is_decoded_once(portrait, monkeypatch):
    calls, decode = [], simplejpeg.decode_jpeg
    monkeypatch.setattr(
        simplejpeg, "decode_jpeg", lambda *a, **k: calls.append(1) or decode(*a, **k)
    )
    photo = Photo(encode(portrait, "JPEG"))
    assert [photo.pixels(side).height for side in (200, 128, 300)] == [320, 160, 320]
    assert len(calls) == 1


def test_jpeg2000_with_few_resolution_levels_is_reduced(portrait):
    photo = Photo(encode(ImageOps.scale(portrait, 2), "JPEG2000", num_resolutions=1))
    assert compute_difference(photo.pixels(300), portrait.reduce(2)) < 2


def test_thumbnail_has_no_metadata(portrait):
    content = encode(portrait, "JPEG", 6, comment=b"private")
    with Image.open(io.BytesIO(Photo(content).encode_thumbnail(120))) as thumbnail:
        assert thumbnail.size == (90, 120)
        assert not {"exif", "comment"} & set(thumbnail.info)


def create_png_chunk(chunk_type, data):
    return (
        struct.pack(">I", len(data))
        + chunk_type
        + data
        + struct.pack(">I", zlib.crc32(chunk_type + data))
    )


def insert_segment(jpeg, marker, data):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data + jpeg[2:]


def zero_scan_parameters(jpeg):
    end = jpeg.index(b"\xff\xda") + 14
    return jpeg[: end - 3] + bytes(3) + jpeg[end:]


THUMBNAIL = encode(Image.new("RGB", (160, 120)), "JPEG")
XMP_TEXT = b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b" " * 3_000_000)
HARMLESS_FAULTS = {
    "JPEG bad EXIF": lambda data: insert_segment(data, 0xE1, b"Exif\0\0" + b"junk" * 9),
    "JPEG cut EXIF": lambda data: insert_segment(data, 0xE1, b"Exif\0\0II*\0\x08\0\0\0\xff\0a"),
    "JPEG EXIF length": lambda data: insert_segment(data, 0xE1, b"Exif\0\0" + THUMBNAIL).replace(
        (len(THUMBNAIL) + 8).to_bytes(2), b"\0\x08", 1
    ),
    "JPEG bad ICC": lambda data: insert_segment(data, 0xE2, b"ICC_PROFILE\0\1\1junk"),
    "JPEG bad JFIF": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\7"),
    "JPEG junk in header": lambda data: data.replace(b"\xff\xdb", b"junk\xff\xdb", 1),
    "JPEG scan parameters": zero_scan_parameters,
    "JPEG no end marker": lambda data: data[:-2],
    "JPEG padding before end": lambda data: data[:-2] + bytes(5000) + EOI,
    "JPEG padding without end": lambda data: data[:-2] + bytes(5000),
    "JPEG unused bytes": lambda data: data[:-2] + b"a few unused bytes" + EOI,
    "JPEG trailer": lambda data: data + bytes(50_000) + b"a video",
    "PNG bad EXIF": lambda data: data[:33] + create_png_chunk(b"eXIf", b"junk" * 9) + data[33:],
    "PNG large XMP": lambda data: data[:33] + create_png_chunk(b"iTXt", XMP_TEXT) + data[33:],
    "PNG late XMP": lambda data: data[:-12] + create_png_chunk(b"iTXt", XMP_TEXT) + data[-12:],
    "PNG bad ICC": lambda data: data[:33] + create_png_chunk(b"iCCP", b"a\0\7junk") + data[33:],
    "PNG text checksum": lambda data: data[:33] + b"\0\0\0\3tEXta\0bjunk" + data[33:],
    "PNG no end marker": lambda data: data[:-12],
    "JPEG2000 padding": lambda data: data + bytes(len(data)),
}


@pytest.mark.parametrize("fault", HARMLESS_FAULTS)
def test_fault_outside_the_pixels_changes_nothing(fault, portrait):
    clean = encode(portrait, fault.split()[0])
    assert (faulty := HARMLESS_FAULTS[fault](clean)) != clean
    assert Photo(faulty).pixels().tobytes() == Photo(clean).pixels().tobytes()


def test_large_metadata_keeps_the_orientation(portrait):
    text = PngImagePlugin.PngInfo()
    text.add_text("comment", " " * 3_000_000, zip=True)
    assert Photo(encode(portrait, "PNG", 6, pnginfo=text)).pixels().tobytes() == portrait.tobytes()


def zero_range(content, start, end):
    start, end = int(start * len(content)), min(int(end * len(content)), len(content) - 2)
    return content[:start] + bytes(end - start) + content[end:]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: zero_range(data, 0.5, 1),
        lambda data: zero_range(data, 0.4, 0.6),
        lambda data: data[: len(data) // 2],
        lambda data: data[: len(data) // 2] + data[-2:],
    ],
    ids=["zeroed end", "zeroed middle", "truncated", "truncated with end marker"],
)
@pytest.mark.parametrize(
    ("image_format", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"optimize": True}),
        ("JPEG", {"progressive": True}),
        ("JPEG", {"restart_marker_rows": 1}),
        *((name, {}) for name in ("PNG", "JPEG2000", "WEBP", "HEIF", "AVIF")),
    ],
)
def test_lost_pixel_data_gives_an_error(image_format, options, damage, portrait, assessor):
    (report,) = assessor.assess_many([damage(encode(portrait, image_format, **options))])
    assert (report.verdict, report.error_code) == ("error", "damaged_image")


@pytest.mark.parametrize("image_format", ["JPEG", "JPEG2000", "WEBP", "AVIF", "HEIF", "PNG"])
@pytest.mark.parametrize("color", ["white", "black"])
def test_flat_background_is_no_damage(image_format, color, portrait):
    canvas = Image.new("RGB", (1200, 1600), color)
    canvas.paste(portrait.resize((60, 80)), (500, 700))
    options = {"optimize": True} if image_format == "JPEG" else {}
    assert compute_difference(Photo(encode(canvas, image_format, **options)).pixels(), canvas) < 3


@pytest.mark.parametrize(
    ("image_format", "white", "dtype"),
    [
        *(("PNG", 2**bits - 1, np.uint16) for bits in (8, 10, 12, 14, 16)),
        *(("TIFF", white, np.int32) for white in (255, 65_535, 2**31 - 1)),
        *(("TIFF", white, np.float32) for white in (1, 255, 65_535)),
    ],
)
def test_deep_grey_gives_the_8_bit_pixels(image_format, white, dtype, portrait):
    pixels = Photo(encode(scale_grey(portrait, white, dtype), image_format)).pixels()
    assert pixels.tobytes() == portrait.convert("L").convert("RGB").tobytes()


def test_dark_16_bit_photo_stays_dark(portrait):
    dark = portrait.convert("L").point(lambda value: value // 8)
    pixels = Photo(encode(scale_grey(dark, 65_535, np.uint16), "PNG")).pixels()
    assert pixels.convert("L").tobytes() == dark.tobytes()


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_icc_profile_is_applied(image_format, portrait):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    bgr = Image.merge("RGB", portrait.split()[::-1])
    assert compute_difference(bgr, portrait) > 6
    pixels = Photo(encode(bgr, image_format, icc_profile=swapped)).pixels()
    assert compute_difference(pixels, portrait) < 3
    tagged, untagged = (encode(portrait, image_format, icc_profile=p) for p in (srgb, b""))
    assert compute_difference(Photo(tagged).pixels(), Photo(untagged).pixels()) < 1


def create_png_header(width, height):
    header = create_png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + b"\0\0\0\0IDAT"


def create_jpeg_header(width, height, **options):
    content = encode(Image.new("RGB", (0x123, 0x45)), "JPEG", **options)
    return content.replace(b"\0\x45\x01\x23", struct.pack(">HH", height, width), 1)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (create_png_header(14_400, 14_400), "14400×14400 pixels, over the limit of 65 megapixels"),
        (create_png_header(60_000, 60_000), "65 megapixels"),
        (create_jpeg_header(15_000, 15_000), "210 megapixels"),
        (create_jpeg_header(14_000, 14_000, progressive=True, subsampling=0), "650 MB"),
    ],
    ids=range(4),
)
def test_image_over_the_memory_budget_is_refused_from_its_header(content, expected_message):
    with pytest.raises(ImageTooLargeError, match=expected_message):
        Photo(content)


def test_200_megapixel_jpeg_is_within_the_limit():
    assert Photo(create_jpeg_header(16_320, 12_240)).size == (16_320, 12_240)


def run_script(script, stdin=b""):
    process = subprocess.run([sys.executable, "-c", script], input=stdin, capture_output=True)
    return process.stdout.decode().strip() or process.stderr.decode()


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_out_of_memory_is_not_called_damage():
    script = (
        "import psutil, resource, sys, squareon; content = sys.stdin.buffer.read()\n"
        "assessor, limit = squareon.Assessor(), psutil.Process().memory_info().vms + 50_000_000\n"
        "resource.setrlimit(resource.RLIMIT_AS, (limit, limit))\n"
        "print(next(assessor.assess_many([content])).error_code)"
    )
    assert run_script(script, create_png_header(8000, 8000)) == "out_of_memory"


def test_decoding_leaves_pillow_unchanged(portrait):
    script = (
        "import sys; from PIL import Image; limit = Image.MAX_IMAGE_PIXELS\n"
        "import squareon; squareon.Assessor().assess(sys.stdin.buffer.read())\n"
        "print(Image.MAX_IMAGE_PIXELS == limit, 'HEIF' in Image.OPEN)"
    )
    assert run_script(script, encode(portrait, "HEIF")) == "True False"


def test_unreadable_files_name_their_cause(tmp_path, assessor):
    for name, content in {"empty": b"", "text": b"hello", "huge": b""}.items():
        (tmp_path / name).write_bytes(content)
    os.truncate(tmp_path / "huge", MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    expected_errors = {
        "empty": ("empty_file", "empty"),
        "text": ("unsupported_format", "not an image"),
        "huge": ("too_large", "100 MB"),
        "pipe": ("unreadable_file", "not a regular file"),
        "missing": ("unreadable_file", "No such file"),
        "nul\0": ("unreadable_file", "null"),
    }
    reports = assessor.assess_many(tmp_path / name for name in expected_errors)
    for report, (code, message) in zip(reports, expected_errors.values(), strict=True):
        assert (report.verdict, report.error_code, report.shoulders) == ("error", code, None)
        assert message in report.error


@pytest.mark.parametrize(
    "source",
    [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 9, 3), np.uint8), None],
)
def test_invalid_array_or_type_raises_the_typed_error(source, assessor):
    with pytest.raises(UnreadableImageError):
        assessor.assess(source)


@given(
    image_format=st.sampled_from(["JPEG", "PNG", "WEBP", "BMP", "JPEG2000"]),
    position=st.floats(0, 1),
    replacement=st.binary(min_size=1, max_size=8),
)
def test_fuzzed_image_returns_record(image_format, position, replacement, portrait, assessor):
    content = bytearray(encode(portrait.resize((64, 80)), image_format))
    start = 26 + int(position**3 * (len(content) - 26))
    content[start : start + len(replacement)] = replacement
    (report,) = assessor.assess_many([bytes(content)])
    assert (report.verdict == "error") == bool(report.error)
