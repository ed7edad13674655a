import csv
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from batch_helpers import create_tar, create_zip
from PIL import Image

from squareon.batch.pool import get_worker_count
from squareon.batch.run import assess_inputs, check_inputs
from squareon.batch.skipped import read_skipped

POSE = "--profile", "pose"


def parse_records(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def run_script(script, *arguments, **options):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_check_mixed_directory_gives_one_record_per_photo(tmp_path, square, squareon):
    photos = ["=1+1.JPG", "a/写真.jpeg", "a/x.jpg", "b/x.jpg", "no_extension", "really_jpeg.png"]
    for name in photos:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(square)
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "notes.txt").write_text("BMW")
    (tmp_path / "dangling.jpg").symlink_to("nowhere")
    (tmp_path / "a/loop").symlink_to("..")
    (tmp_path / "self").symlink_to("self")

    arguments = "check", ".", "a/x.jpg", "--format", "jsonl", "--overlays", "out", *POSE
    process = squareon(*arguments, cwd=tmp_path)
    verdicts = {r["file"].removeprefix("./"): r["verdict"] for r in parse_records(process)}
    unreadable = ["a/loop", "dangling.jpg", "empty.jpg", "self"]
    assert verdicts == dict.fromkeys(photos, "pass") | dict.fromkeys(unreadable, "error")
    assert [record["file"][2:] for record in parse_records(process)] == sorted(verdicts)
    assert process.returncode == 1
    assert "not a photo: ./notes.txt" in process.stderr
    assert "1 skipped" in process.stderr
    overlays = list((tmp_path / "out").iterdir())
    assert len(overlays) == len(photos)
    with Image.open(overlays[0]) as overlay:
        red, green, _ = overlay.getpixel((overlay.width - 3, overlay.height - 3))
        assert green > 2 * red


def test_check_overlay_directory_keeps_its_photos_as_inputs(tmp_path, square, pose_assessor):
    (tmp_path / "new").mkdir()
    names = ["a.jpg", "new/550e8400-e29b-41d4-a716-446655440000.jpg"]  # like an overlay's name
    for name in names:
        (tmp_path / name).write_bytes(square)
    for _ in range(2):  # the second run meets the overlays and the results of the first
        summary = check_inputs(
            pose_assessor, [tmp_path], tmp_path / "r.csv", overlays=tmp_path / "new", overwrite=True
        )
        assert (summary.verdicts, summary.skipped_count) == ({"pass": 2}, 0)
    assert len(list((tmp_path / "new").iterdir())) == 3


def test_check_lists_skipped_files_beside_results(tmp_path, square, pose_assessor):
    (directory := tmp_path / "photos").mkdir()
    (directory / "a.jpg").write_bytes(square)
    (directory / "._a.jpg").write_bytes(b"attributes")
    (directory / "b\n.docx").write_bytes(create_zip({"media/logo.jpg": square}))
    os.mkfifo(directory / "pipe.jpg")
    check_inputs(pose_assessor, [directory], output := tmp_path / "results.jsonl")
    expected_names = ["._a.jpg", "b\\n.docx", "pipe.jpg"]
    assert list(read_skipped(output)) == [f"{directory}/{name}" for name in expected_names]

    check_inputs(pose_assessor, [directory / "a.jpg"], output, overwrite=True)
    assert not list(read_skipped(output))


def test_check_reports_unreadable_directory_and_deleted_file(
    tmp_path, square, pose_assessor, monkeypatch
):
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / name).write_bytes(square)
    (tmp_path / "locked").mkdir()
    reports = assess_inputs(pose_assessor, [tmp_path], workers=1)
    next(reports)
    (tmp_path / "b.jpg").unlink()

    def deny_access(_):  # permission bits would not stop root
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "listdir", deny_access)
    assert [(report.file, report.error) for report in reports] == [
        (str(tmp_path / "b.jpg"), "cannot read the file: No such file or directory"),
        (str(tmp_path / "locked"), "cannot read the directory: Permission denied"),
    ]


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n")],
)
def test_check_list_gives_the_python_records(
    encoding, line_end, samples, assessor, tmp_path, squareon
):
    paths = [
        samples / "body_turned.jpg",
        shutil.copy(samples / "square.jpg", tmp_path / "é 写.jpg"),
    ]
    text = line_end.join(map(str, [paths[0], "", paths[0], paths[1]]))
    (tmp_path / "list").write_bytes(text.encode(encoding))
    with (tmp_path / "list").open() as stdin:
        arguments = ["--files-from", tmp_path / "list"] if line_end == "\r" else ["-"]
        process = squareon("check", *arguments, "--format", "jsonl", stdin=stdin)
    assert parse_records(process) == [assessor.assess(path).to_dict() for path in paths]


def test_check_list_in_another_encoding_names_the_cause(squareon):
    process = squareon("check", "-", input="a.jpg\n".encode("utf-16-le").decode())
    assert (process.returncode, process.stdout) == (2, "")
    assert "not a list with a path on each line" in process.stderr


@pytest.mark.parametrize(
    ("pack", "expected_name"),
    [
        (lambda photo: photo, "-"),
        (lambda photo: create_zip({"a.jpg": photo}), "zip://a.jpg::-"),
        (lambda photo: create_tar({"a.jpg": photo}, "gz"), "tar://a.jpg::-"),
    ],
)
def test_check_reads_content_from_standard_input(pack, expected_name, turned, assessor):
    command = [sys.executable, "-m", "squareon", "check", "-", "--format", "jsonl"]
    process = subprocess.run(command, input=pack(turned), capture_output=True)
    assert parse_records(process) == [assessor.assess(turned, file=expected_name).to_dict()]


@pytest.mark.parametrize(
    ("arguments", "expected_code", "expected_message"),
    [
        ("- <&-", 2, "standard input is closed"),
        ("a.jpg >&-", 2, "standard output is closed"),
        ("a.jpg --format jsonl 2>&- >results.jsonl", 0, ""),
        ("a.jpg -o results.jsonl <&- >&- 2>&-", 0, ""),
    ],
)
def test_check_with_closed_streams(arguments, expected_code, expected_message, tmp_path, square):
    (tmp_path / "a.jpg").write_bytes(square)
    command = f"{sys.executable} -m squareon check --profile pose {arguments}"
    process = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == expected_code
    assert process.stderr == (expected_message and f"squareon: {expected_message}\n")
    if not expected_code:
        assert json.loads((tmp_path / "results.jsonl").read_text())["verdict"] == "pass"


def test_table_has_advice_and_no_control_characters(tmp_path, turned, squareon):
    (tmp_path / os.fsdecode(b"\x1b[2J\xff.jpg")).write_bytes(turned)
    table = squareon("check", tmp_path).stdout
    assert "to your right" in table
    assert "\x1b" not in table


def test_ofiq_format(samples, squareon):
    process = squareon("check", "head_turned.jpg", "gone.jpg", "--format", "ofiq", cwd=samples)
    turned, missing = csv.DictReader(io.StringIO(process.stdout), delimiter=";")
    assert (next(iter(turned)), list(turned)[-1]) == ("Filename", "assessment_time_in_ms")
    assert float(turned["HeadPoseYaw"]) == pytest.approx(-35, abs=7)
    assert int(turned["HeadPoseYaw.scalar"]) == pytest.approx(67, abs=12)
    assert (missing["ShoulderYaw"], missing["ShoulderYaw.scalar"]) == ("0", "-1")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--method", "paper", "--head-yaw", "9"], "takes no limits"),
        (["--ignore", "head", "--ignore", "shoulders"], "not both"),
        (["--resume"], "--output"),
        (["--assume-unchanged"], "needs --resume"),
        (["--output", "/dev/full"], "No space left"),
    ],
)
def test_check_that_cannot_run_exits_2(options, expected_message, samples, squareon):
    process = squareon("check", samples / "square.jpg", *options)
    assert process.returncode == 2
    assert expected_message in process.stderr


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("av", ["video", "0"], "video"),
        ("pyarrow", ["check", "a.jpg", "-o", "a.parquet"], "parquet"),
        ("s3fs", ["check", "s3://bucket/a.jpg"], "s3"),
    ],
)
def test_missing_extra_prints_its_install_line(module, arguments, extra, tmp_path):
    script = f"import sys; sys.modules['{module}'] = None; from squareon.cli import main; main()"
    process = run_script(script, *arguments, cwd=tmp_path)
    assert f'pip install ".[{extra}]"' in process.stderr + process.stdout


def test_worker_count_is_capped_on_windows(monkeypatch):
    assert get_worker_count(128) == 128
    monkeypatch.setattr(sys, "platform", "win32")
    assert get_worker_count(128) == 61


@pytest.mark.skipif(sys.platform != "linux", reason="needs strace")
@pytest.mark.parametrize("method", ["model", "paper"])
def test_check_opens_no_network_socket(method, samples, tmp_path):
    """At the level of system calls, so that native libraries are traced too."""

    def count_internet_calls(*arguments):
        trace = tmp_path / "trace"
        command = ["strace", "-f", "-e", "trace=socket,connect", "-o", trace, sys.executable]
        process = subprocess.run([*command, *arguments], capture_output=True, text=True)
        return trace.read_text().count("AF_INET"), process.stderr

    assert count_internet_calls("-c", "import socket; socket.socket().close()")[0] == 1
    call_count, summary = count_internet_calls(
        "-m", "squareon", "check", samples, "--method", method
    )
    assert call_count == 0
    assert f"{len(list(samples.glob('*.jpg')))} checked" in summary
