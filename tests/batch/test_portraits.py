"""Biometric records and PDF scans. The records are built from the standards' layouts."""

import contextlib
import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pypdfium2 as pdfium
import pytest
from batch_helpers import create_tar
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from squareon import UnreadableImageError
from squareon.batch.results_file import read_reports
from squareon.batch.run import assess_inputs, check_inputs
from squareon.io.images import Photo
from squareon.io.portraits import biometric
from squareon.io.sources.discovery import read_photos


def encode_tlv(tag, *values):
    value = b"".join(values)
    length = bytes([len(value)]) if len(value) < 128 else b"\x83" + len(value).to_bytes(3)
    return bytes.fromhex(tag) + length + value


def create_iso19794(images):
    """With two landmarks."""
    blocks = b"".join(struct.pack(">IH42x", 48 + len(image), 2) + image for image in images)
    return b"FAC\x00010\0" + struct.pack(">IH", 14 + len(blocks), len(images)) + blocks


def create_iso19794_2011(images):
    blocks = b"".join(struct.pack(">I43xI", 51 + len(i), len(i)) + i for i in images)
    return b"FAC\x00030\0" + struct.pack(">IH3x", 17 + len(blocks), len(images)) + blocks


def create_iso39794(images):
    def create_representation(image):
        block = encode_tlv("a0", encode_tlv("80", image), encode_tlv("a1", b"\x80\1\2"))
        choice = encode_tlv("a1", encode_tlv("a0", block))
        return encode_tlv("30", b"\x80\1\0", choice, encode_tlv("a2", b"\x80\1\7"))

    version = encode_tlv("a0", b"\x80\1\3\x81\2\x07\xe3")
    return encode_tlv("65", version, encode_tlv("a1", *map(create_representation, images)))


def create_dg2(blocks):
    templates = [encode_tlv("7f60", encode_tlv("a1", b"\x87\2\1\1"), block) for block in blocks]
    return encode_tlv("75", encode_tlv("7f61", bytes([2, 1, len(blocks)]), *templates))


def create_nist_record(record_type, fields):
    body = b"".join(b"\x1d%d.%03d:%b" % (record_type, *field) for field in fields.items()) + b"\x1c"
    prefix = b"%d.001:" % record_type
    return prefix + b"%08d" % (len(prefix) + 8 + len(body)) + body


def create_nist(images, fields=None):
    """With a fingerprint and a tattoo before the faces."""
    types = [4, 10] + [10] * len(images)
    contents = b"1\x1f%d" % len(types) + b"".join(
        b"\x1e%d\x1f00" % record_type for record_type in types
    )
    return (
        create_nist_record(1, {2: b"0400", 3: contents})
        + struct.pack(">I20x", 24)
        + create_nist_record(10, {3: b"TATTOO", 11: b"JPEGB", 999: b"\xff\xd8\xff\x1d\x1c"})
        + b"".join(
            create_nist_record(10, {3: b"FACE", 11: b"JPEGB", **(fields or {}), 999: image})
            for image in images
        )
    )


RECORD_BUILDERS = {
    "ISO 19794-5": create_iso19794,
    "ISO 19794-5:2011": create_iso19794_2011,
    "ISO 39794-5": create_iso39794,
    "DG2 19794-5": lambda images: create_dg2(
        [encode_tlv("5f2e", create_iso19794([i])) for i in images]
    ),
    "DG2 39794-5": lambda images: (
        create_dg2([encode_tlv("7f2e", encode_tlv("a1", create_iso39794(images)))]) + bytes(9)
    ),
    "ANSI/NIST": create_nist,
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("record_type", RECORD_BUILDERS)
def test_record_gives_one_result_per_portrait(record_type, square, turned, tmp_path, pose_assessor):
    create = RECORD_BUILDERS[record_type]
    (tmp_path / "one.jpg").write_bytes(create([turned]))  # identified by content
    (tmp_path / "three.bin").write_bytes(create([square, b"\xff\xd8\xff junk", turned]))
    reports = list(assess_inputs(pose_assessor, ["."], workers=1))
    assert [(report.file, report.verdict) for report in reports] == [
        ("./one.jpg", "fail"),
        ("portrait://1::./three.bin", "pass"),
        ("portrait://2::./three.bin", "error"),
        ("portrait://3::./three.bin", "fail"),
    ]
    expected = pose_assessor.assess(turned)
    assert (reports[3].checks, reports[3].image) == (expected.checks, expected.image)
    assert pose_assessor.assess("./one.jpg") == reports[0]
    assert list(assess_inputs(pose_assessor, [reports[3].file])) == reports[3:]
    assert dict(read_photos([reports[1].file]))[reports[1].file].byte_count == len(square)
    with pytest.raises(UnreadableImageError, match="found 3"):
        pose_assessor.assess("three.bin")
    with pytest.raises(UnreadableImageError, match="damaged or truncated"):
        pose_assessor.assess(create([square])[:-100])


def test_uncompressed_nist_image_is_read(square):
    image = Photo(square).pixels().resize((480, 640))
    record = create_nist([image.tobytes()], {6: b"480", 7: b"640", 11: b"NONE", 12: b"SRGB"})
    assert Photo(record).pixels().tobytes() == image.tobytes()


def test_resume_follows_the_portraits_of_a_record(square, turned, tmp_path, pose_assessor):
    def resume_with(images):
        (tmp_path / "a.tar").write_bytes(create_tar({"r": create_iso19794(images)}))
        summary = check_inputs(pose_assessor, ["a.tar"], "r.jsonl", resume=True)
        return summary.reused_count, [(r.file, r.verdict) for r in read_reports("r.jsonl")]

    expected = [("portrait://1::tar://r::a.tar", "pass"), ("portrait://2::tar://r::a.tar", "fail")]
    assert resume_with([square, turned]) == (0, expected)
    (tmp_path / "r.jsonl").write_bytes((tmp_path / "r.jsonl").read_bytes()[:-50])
    assert resume_with([square, turned]) == (1, expected)
    assert resume_with([turned]) == (0, [("tar://r::a.tar", "fail")])


def test_portrait_limit():
    with pytest.raises(UnreadableImageError, match="limit of 1,000 portraits"):
        Photo(create_iso19794([b"image"] * 1001))


@settings(max_examples=600)
@given(
    record_type=st.sampled_from(list(RECORD_BUILDERS)),
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=4)), max_size=4
    ),
)
def test_fuzzed_record_gives_images_or_the_typed_error(record_type, edits):
    content = bytearray(
        RECORD_BUILDERS[record_type]([b"\xff\xd8\xff first", b"\xff\xd8\xff second"])
    )
    for position, length, replacement in edits:
        start = int(position * len(content))
        content[start : start + length] = replacement
    if biometric.is_record(content):
        with contextlib.suppress(UnreadableImageError):
            images = biometric.extract_images(bytes(content), 1000)
            assert sum(map(len, images)) < len(content)
            assert all(image in content for image in images)


def create_pdf(pages):
    """Each page is a list of (JPEG bytes or PIL image, matrix), and a rotation."""
    document = pdfium.PdfDocument.new()
    for images, rotation in pages:
        page = document.new_page(595, 842)
        for content, matrix in images:
            image = pdfium.PdfImage.new(document)
            if isinstance(content, bytes):
                image.load_jpeg(io.BytesIO(content))
            else:
                image.set_bitmap(pdfium.PdfBitmap.from_pil(content))
            image.set_matrix(pdfium.PdfMatrix(*matrix))
            page.insert_obj(image)
        page.gen_content()
        page.set_rotation(rotation)
    document.save(buffer := io.BytesIO())
    document.close()
    return buffer.getvalue()


def encode_jpeg(image):
    image.save(buffer := io.BytesIO(), "JPEG", quality=95)
    return buffer.getvalue()


UPRIGHT, SIDEWAYS = (120, 0, 0, 160, 50, 70), (160, 0, 0, 120, 50, 70)
PAGE_BUILDERS = {
    "upright": lambda im, encode: ([(encode(im), UPRIGHT)], 0),
    "page rotated": lambda im, encode: ([(encode(im.rotate(90, expand=True)), SIDEWAYS)], 90),
    "image rotated": lambda im, encode: (
        [(encode(im.rotate(-90, expand=True)), (0, 160, -120, 0, 200, 70))],
        0,
    ),
    "image mirrored": lambda im, encode: (
        [(encode(im.transpose(Image.Transpose.FLIP_LEFT_RIGHT)), (-120, 0, 0, 160, 200, 70))],
        0,
    ),
    "squeezed": lambda im, encode: ([(encode(im.resize((240, 640))), UPRIGHT)], 0),
    "strips": lambda im, encode: (
        [
            (encode(im.crop((0, top, 480, top + 320))), (120, 0, 0, 80, 50, 150 - top / 4))
            for top in (0, 320)
        ],
        0,
    ),
}


@pytest.mark.parametrize("encode", [encode_jpeg, Image.Image.copy])
@pytest.mark.parametrize("layout", PAGE_BUILDERS)
def test_pdf_scan_gives_the_photo_as_displayed(layout, encode, turned):
    image = Photo(turned).pixels().resize((480, 640))
    pixels = Photo(create_pdf([PAGE_BUILDERS[layout](image, encode)])).pixels()
    assert pixels.size == image.size
    assert np.abs(np.asarray(pixels, int) - image).mean() < 2


def test_pdf_gives_one_result_per_scanned_page(square, turned, tmp_path, pose_assessor):
    square, turned = (encode_jpeg(Photo(p).pixels().resize((480, 640))) for p in (square, turned))
    pages = [([(square, UPRIGHT)], 0), ([], 0), ([(turned, UPRIGHT)], 0)]
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7 junk")
    (tmp_path / "scans.pdf").write_bytes(create_pdf(pages))
    (tmp_path / "text.pdf").write_bytes(create_pdf(pages[1:2]))
    summary = check_inputs(pose_assessor, ["."], "r.jsonl", workers=1)
    reports = list(read_reports("r.jsonl"))
    assert [report.verdict for report in reports] == ["error", "pass", "fail"]
    assert reports[2].checks == pose_assessor.assess(turned).checks
    assert summary.skipped_count == 1
    assert "no portrait" in next(assess_inputs(pose_assessor, ["text.pdf"])).error


def test_pdf_that_expands_without_bound_is_refused():
    compressor = zlib.compressobj(1)
    inner = b"".join(compressor.compress(bytes(10_000_000)) for _ in range(150))
    stream = zlib.compress(inner + compressor.flush())
    content = (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Length %d/Filter[/FlateDecode/FlateDecode]>>stream\n%b\nendstream endobj\n"
        b"trailer<</Root 1 0 R>>"
    ) % (len(stream), stream)
    with pytest.raises(UnreadableImageError, match="limit"):
        Photo(content)
    image = Image.new("RGB", (48, 64), "red")
    assert Photo(create_pdf([([(image, UPRIGHT)], 0)])).pixels().tobytes() == image.tobytes()


def test_concurrent_pdfs_get_their_own_pages():
    colors = [(level, 0, 0) for level in range(12)]
    contents = [create_pdf([([(Image.new("RGB", (48, 64), c), UPRIGHT)], 0)]) for c in colors]
    with ThreadPoolExecutor(3) as pool:
        assert [photo.pixels().getpixel((9, 9)) for photo in pool.map(Photo, contents)] == colors
