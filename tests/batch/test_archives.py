import bz2
import gzip
import json
import pickle
import random
import resource
import tarfile
import tracemalloc
import zipfile

import fsspec
import pytest
from batch_helpers import create_tar, create_zip
from hypothesis import given
from hypothesis import strategies as st

from squareon.batch.run import assess_inputs, check_inputs
from squareon.io.sources import archive as archive_limits
from squareon.io.sources.discovery import SourceFinder, read_photos

PACKERS = {
    "stored.zip": lambda members: create_zip(members, zipfile.ZIP_STORED),
    "deflate.zip": create_zip,
    "bzip2.zip": lambda members: create_zip(members, zipfile.ZIP_BZIP2),
    "lzma.zip": lambda members: create_zip(members, zipfile.ZIP_LZMA),
    "prefixed.zip": lambda members: b"#!/bin/sh\n" + create_zip(members),
    "pax.tar": create_tar,
    "gnu.tar": lambda members: create_tar(members, format=tarfile.GNU_FORMAT),
    "a.tar.gz": lambda members: create_tar(members, "gz"),
    "a.tar.bz2": lambda members: create_tar(members, "bz2"),
    "a.tar.xz": lambda members: create_tar(members, "xz"),
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def assess_archive(tmp_path, pose_assessor):
    """Writes an archive, and returns each record's name with its error code or verdict."""

    def assess(name, content):
        (tmp_path / name).write_bytes(content)
        reports = assess_inputs(pose_assessor, [name], workers=1)
        return [(report.file, report.error_code or report.verdict) for report in reports]

    return assess


@pytest.mark.parametrize("name", PACKERS)
def test_members_give_the_records_of_files(name, square, turned, tmp_path, pose_assessor):
    photos = {"a/b.jpg": square, "写真/" + "long " * 60 + ".JPG": turned, "no_suffix": turned}
    others = {"notes.txt": b"text", "__MACOSX/a/._b.jpg": b"attributes", "empty": b""}
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / name).write_bytes(PACKERS[name](photos | others))
    scheme = "zip" if name.endswith(".zip") else "tar"
    expected = [
        pose_assessor.assess(content, file=f"{scheme}://{path}::in/{name}")
        for path, content in photos.items()
    ]
    assert list(assess_inputs(pose_assessor, ["in"], workers=1)) == expected

    names = [report.file for report in expected]
    assert list(assess_inputs(pose_assessor, names[1:], workers=1)) == expected[1:]
    digests = {report.file: report.sha256 for report in expected}
    assert {name: photo.sha256 for name, photo in read_photos(names[::-1])} == digests
    with fsspec.open(names[0]) as file:
        assert file.read() == square
    source = next(SourceFinder().find_sources(["in"]))
    assert pickle.loads(pickle.dumps(source)).read_bytes() == square
    assert (len(pickle.dumps(source)) > len(square)) == name.startswith("a.t")

    summary = check_inputs(pose_assessor, ["in"], "r.jsonl", overlays="overlays", workers=1)
    assert (summary.skipped_count, len(list((tmp_path / "overlays").iterdir()))) == (3, 3)


def test_zip64_directory_is_read(assess_archive, square, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    content = create_zip({"a.jpg": square, "b.jpg": square})
    assert b"PK\6\6" in content
    assert [verdict for _, verdict in assess_archive("a.zip", content)] == ["pass", "pass"]


def test_named_archive_is_identified_by_content(assess_archive, square):
    assert assess_archive("upload", create_tar({"a.jpg": square}, "gz")) == [
        ("tar://a.jpg::upload", "pass")
    ]


@pytest.mark.parametrize("outer", ["stored.zip", "deflate.zip", "pax.tar", "a.tar.gz"])
def test_nested_archives_are_read(outer, assess_archive, square, pose_assessor):
    inner = {"i.zip": create_zip({"a.jpg": square}), "i.tgz": create_tar({"a.jpg": square}, "gz")}
    scheme = "zip" if outer.endswith(".zip") else "tar"
    names = [f"zip://a.jpg::{scheme}://i.zip::{outer}", f"tar://a.jpg::{scheme}://i.tgz::{outer}"]
    assert assess_archive(outer, PACKERS[outer](inner)) == [(name, "pass") for name in names]
    inputs = [f"{scheme}://i.zip::{outer}", names[1], f"{scheme}://missing.jpg::{outer}"]
    reports = list(assess_inputs(pose_assessor, inputs, workers=1))
    assert [report.file for report in reports] == [*names, inputs[2]]
    assert reports[2].error == "the archive has no such member"


def test_repeated_and_unusual_member_names_get_own_records(
    square, turned, tmp_path, pose_assessor, assess_archive
):
    members = [("a.jpg", square), ("a.jpg", turned), ("../../b::c.jpg", square)]
    records = assess_archive("a.tar", create_tar(members))
    assert records == [
        ("tar://a.jpg::a.tar", "pass"),
        ("tar://a.jpg#2::a.tar", "fail"),
        ("tar://../../b%3A%3Ac.jpg::a.tar", "pass"),
    ]
    names = [name for name, _ in records]
    check_inputs(pose_assessor, names, "r.jsonl", overlays="overlays", workers=1)
    assert len(list((tmp_path / "overlays").iterdir())) == 3


def overwrite_at(content, marker, offset, replacement=b"junk"):
    """Damage `content` at `offset` from the last occurrence of `marker`."""
    start = content.rindex(marker) + offset
    return content[:start] + replacement + content[start + len(replacement) :]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("stored.zip", lambda data: data.replace(b"SECOND", b"second")),
        ("deflate.zip", lambda data: data.replace(data[data.index(b"b.jpg") :][:900], bytes(900))),
        ("deflate.zip", lambda data: overwrite_at(data, b"b.jpg", -46)),  # its directory entry
        ("deflate.zip", lambda data: overwrite_at(data, b"b.jpg", -38, b"\1")),  # "encrypted"
        ("deflate.zip", lambda data: overwrite_at(data, b"b.jpg", -36, b"\x09")),  # Deflate64
        ("gnu.tar", lambda data: overwrite_at(data, b"b.jpg", 124)),
        ("gnu.tar", lambda data: overwrite_at(data, b"b.jpg", 0, bytes(512))),
    ],
)
def test_broken_member_costs_one_error(name, damage, assess_archive, square):
    content = PACKERS[name]({"a.jpg": square, "b.jpg": square + b"SECOND", "c.jpg": square})
    records = assess_archive(name, damage(content))
    assert len(records) == 3
    assert [name[6:11] for name, verdict in records if verdict == "pass"] == ["a.jpg", "c.jpg"]


@pytest.mark.parametrize(
    ("name", "damage", "expected_passes"),
    [
        ("deflate.zip", lambda data: data[:-100], 0),
        ("a.tar.gz", lambda data: data[: len(data) * 3 // 4], 1),
        ("a.tar.gz", lambda data: data[:-8] + bytes(8), 2),  # its checksum
        ("gnu.tar", lambda data: data[: data.index(b"b.jpg")], 1),
        ("gnu.tar", lambda data: b"", 0),
    ],
)
def test_truncated_archive_gets_an_error(
    name, damage, expected_passes, assess_archive, square, turned
):
    noise = random.Random(0).randbytes(len(square))
    content = damage(PACKERS[name]({"a.jpg": square + noise, "b.jpg": square + noise[::-1]}))
    *members, last = assess_archive(name, content)
    assert [verdict for _, verdict in members] == ["pass"] * expected_passes
    assert last == (name, "damaged_archive")


def test_truncated_zip_is_not_mistaken_for_its_nested_zip(assess_archive, square):
    content = create_zip({"i.zip": create_zip({"a.jpg": square})}, zipfile.ZIP_STORED)
    assert assess_archive("a.zip", content[:-30]) == [("a.zip", "damaged_archive")]


@given(
    name=st.sampled_from(list(PACKERS)),
    edits=st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=4)), max_size=4),
    length=st.just(1.0) | st.floats(0, 1),
)
def test_fuzzed_archive_gives_only_sources(name, edits, length, tmp_path_factory):
    members = {
        "a.jpg": b"\xff\xd8\xff" * 9,
        "é" * 60: b"text",
        "i.zip": create_zip({"b.png": b"b"}),
    }
    content = bytearray(PACKERS[name](members))
    for position, replacement in edits:
        start = int(position * min(len(content), 4000))
        content[start : start + len(replacement)] = replacement
    (path := tmp_path_factory.mktemp("fuzz") / name).write_bytes(
        content[: int(length * len(content))]
    )
    sources = list(SourceFinder().find_sources([str(path)]))
    assert 1 <= len(sources) <= 5
    assert all(len(source.load_content().portraits) <= 1 for source in sources)


def create_overlapping_zip(member_count):
    """All entries of its directory point to one member that expands to 90 MB."""
    content = create_zip({"a.jpg": bytes(90_000_000)})
    start, end = content.index(b"PK\1\2"), content.index(b"PK\5\6")
    directory = content[start:end] * member_count
    end_record = (
        content[end : end + 12] + len(directory).to_bytes(4, "little") + content[end + 16 :]
    )
    return content[:start] + directory + end_record


def create_tar_bomb(byte_count, member_type=tarfile.REGTYPE):
    info = tarfile.TarInfo("a.jpg")
    info.size, info.type = byte_count, member_type
    block = gzip.compress(b"\1" * 10_000_000)
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT)) + block * (byte_count // 10_000_000)


def create_understated_zip():
    """A bzip2 member of 2 GB whose entry claims 1,000 bytes."""
    content = bytearray(create_zip({"a.jpg": bz2.compress(bytes(40_000_000)) * 50}, 0))
    entry = content.index(b"PK\1\2")
    content[entry + 10], content[entry + 24 : entry + 28] = 12, (1000).to_bytes(4, "little")
    return bytes(content)


def create_nested_zip(depth):
    return create_zip({"n.zip": create_nested_zip(depth - 1)} if depth else {"a.jpg": b"a"})


@pytest.mark.parametrize(
    ("name", "create", "expected_message"),
    [
        ("a.zip", lambda: create_overlapping_zip(10_000), "expands past the limit"),
        ("a.tar.gz", lambda: create_tar_bomb(3_000_000_000), "expands past the limit"),
        ("a.zip", create_understated_zip, "wrong length or checksum"),
        ("a.zip", lambda: create_nested_zip(20), "nested deeper than the limit of 3"),
        ("a.zip", lambda: create_zip({"a.jpg": bytes(100_000_001)}), "limit of 100 MB"),
    ],
)
def test_limits_hold_under_memory_and_time_caps(name, create, expected_message, tmp_path, squareon):
    def limit_resources():
        resource.setrlimit(resource.RLIMIT_DATA, (700_000_000, 700_000_000))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    (tmp_path / name).write_bytes(create())
    process = squareon(
        "check", name, "--format", "jsonl", "--workers", 1, preexec_fn=limit_resources
    )
    records = [json.loads(line) for line in process.stdout.splitlines()]
    assert process.returncode == 1
    assert len(records) < 10
    assert expected_message in records[-1]["error"]


def test_long_tar_header_is_not_loaded(assess_archive):
    content = create_tar_bomb(20_000_000, tarfile.GNUTYPE_LONGNAME)
    tracemalloc.start()
    assert assess_archive("a.tar.gz", content) == [("a.tar.gz", "damaged_archive")]
    assert tracemalloc.get_traced_memory()[1] < 10_000_000
    tracemalloc.stop()


def test_member_limit_ends_the_archive(assess_archive, square, monkeypatch):
    monkeypatch.setattr(archive_limits, "MAX_MEMBERS", 3)
    content = create_zip(
        {"i.zip": create_zip({f"{n}.jpg": square for n in range(5)}), "z.jpg": b""}
    )
    assert [v for _, v in assess_archive("a.zip", content)] == ["pass", "pass", "too_large"]


@pytest.mark.parametrize("name", ["stored.zip", "a.tar.gz"])
def test_listing_memory_is_constant(name, tmp_path):
    peaks = []
    for member_count in (500, 5000):
        (tmp_path / name).write_bytes(
            PACKERS[name]({f"{n}.jpg": b"a" for n in range(member_count)})
        )
        tracemalloc.start()
        assert sum(1 for _ in SourceFinder().find_sources([name])) == member_count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 200_000
