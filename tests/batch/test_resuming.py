import codecs
import os
import shutil
import signal
from contextlib import ExitStack

import psutil
import pytest
from batch_helpers import (
    create_zip,
    find_free_ports,
    start_module,
    wait_for_records,
    wait_until,
)
from hypothesis import given
from hypothesis import strategies as st

from squareon import Assessor, __version__
from squareon.batch.formats import Format
from squareon.batch.job import Job, Task
from squareon.batch.local import run_locally
from squareon.batch.recovery import recover_reports
from squareon.batch.results_file import read_reports
from squareon.batch.run import check_inputs
from squareon.core.errors import TableError
from squareon.io.sources.source import ImageSource

FILE_COUNT = 500
POSE = "--profile", "pose"


@pytest.fixture(scope="module")
def large_directory(tmp_path_factory, samples):
    directory, photos = tmp_path_factory.mktemp("photos"), sorted(samples.glob("*.jpg"))
    for index in range(FILE_COUNT):
        target = photos[index % len(photos)] if index % 50 else "missing"
        (directory / f'{index:04} "é,\n.jpg').symlink_to(target)
    return directory


@pytest.fixture(scope="module")
def expected_lines(large_directory, pose_assessor):
    """By format: the header, then each record."""
    reports = list(pose_assessor.assess_many(sorted(large_directory.iterdir())))
    return {
        output_format: [
            mark + output_format.format_header().encode(),
            *(output_format.format_line(report).encode() for report in reports),
        ]
        for output_format, mark in ((Format.JSONL, b""), (Format.CSV, codecs.BOM_UTF8))
    }


@pytest.fixture
def photos(tmp_path, square, monkeypatch):
    """The directory `photos`, in the working directory, with three photos that pass."""
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(["a.jpg", "b.jpg", "sub/a.jpg"]):
        (tmp_path / "photos" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "photos" / name).write_bytes(square + bytes(index))
    return tmp_path / "photos"


def read_verdicts(path):
    return sorted((report.file, report.verdict) for report in read_reports(path))


@pytest.mark.parametrize(
    ("output_format", "stop_signal"), [("jsonl", signal.SIGKILL), ("csv", signal.SIGINT)]
)
def test_resume_after_signal_gives_the_same_file(
    output_format, stop_signal, large_directory, expected_lines, tmp_path, squareon
):
    output, expected = tmp_path / f"r.{output_format}", b"".join(expected_lines[output_format])
    arguments = "check", large_directory, "--output", output, "--workers", 2, *POSE
    with start_module("squareon", *arguments) as process:
        wait_for_records(output, 150)
        workers = psutil.Process(process.pid).children()
        (os.killpg if stop_signal == signal.SIGINT else os.kill)(process.pid, stop_signal)
        process.wait()
    assert workers
    wait_until(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    assert output.stat().st_size < len(expected)
    os.truncate(output, output.stat().st_size - 30)

    assert squareon(*arguments).returncode == 2
    assert squareon(*arguments, "--resume").returncode == 1
    assert output.read_bytes() == expected
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv", "r.jsonl.gz", "r.csv.gz", "r.parquet"])
def test_resume_assesses_only_changed_and_new_files(name, photos, turned, pose_assessor):
    check_inputs(pose_assessor, ["photos"], name)
    status = (photos / "a.jpg").stat()
    (photos / "a.jpg").write_bytes(turned)
    os.utime(photos / "a.jpg", ns=(status.st_atime_ns, status.st_mtime_ns))
    (photos / "c.jpg").write_bytes(turned)

    summary = check_inputs(pose_assessor, ["photos"], name, resume=True)
    assert (summary.verdicts, summary.reused_count) == ({"pass": 2, "fail": 2}, 2)
    assert read_verdicts(name) == [
        ("photos/a.jpg", "fail"),
        ("photos/b.jpg", "pass"),
        ("photos/c.jpg", "fail"),
        ("photos/sub/a.jpg", "pass"),
    ]
    assert sorted(path.name for path in photos.parent.iterdir()) == ["photos", name]


@pytest.mark.parametrize("name", ["r.jsonl", "r.jsonl.gz", "r.parquet"])
def test_resume_after_interruption_in_python(name, photos, turned, pose_assessor):
    def interrupt():
        raise KeyboardInterrupt

    for resume in (False, True):  # the second appends a replacement, and removes nothing
        with pytest.raises(KeyboardInterrupt):
            check_inputs(pose_assessor, ["photos"], name, resume=resume, on_progress=interrupt)
        (photos / "a.jpg").write_bytes(turned)
    assert check_inputs(pose_assessor, ["photos"], name, resume=True).reused_count == 1
    assert [verdict for _, verdict in read_verdicts(name)] == ["fail", "pass", "pass"]


def test_resume_with_assume_unchanged_reads_only_new_files(photos, turned, pose_assessor):
    check_inputs(pose_assessor, ["photos"], "r.jsonl")
    for name in ("a.jpg", "c.jpg"):
        (photos / name).write_bytes(turned)
    summary = check_inputs(pose_assessor, ["photos"], "r.jsonl", resume=True, assume_unchanged=True)
    assert summary.verdicts == {"pass": 3, "fail": 1}


@pytest.mark.parametrize(
    ("first_run", "second_run"),
    [
        ((".", "photos"), ("photos", ".")),
        (("photos", "."), (".", "photos")),
        (("photos/sub", ".."), (".", "./photos")),
    ],
)
def test_resume_from_another_directory_keeps_one_record_per_file(
    first_run, second_run, photos, turned, square, pose_assessor, monkeypatch
):
    root = photos.parent
    (photos / "z.zip").write_bytes(create_zip({"a.jpg": square}))
    monkeypatch.chdir(root / first_run[0])
    check_inputs(pose_assessor, [first_run[1]], root / "r.jsonl")
    (photos / "b.jpg").write_bytes(turned)

    monkeypatch.chdir(root / second_run[0])
    summary = check_inputs(pose_assessor, [second_run[1]], root / "r.jsonl", resume=True)
    check_inputs(pose_assessor, [second_run[1]], root / "fresh.jsonl")
    assert summary.reused_count == 3
    assert read_verdicts(root / "r.jsonl") == read_verdicts(root / "fresh.jsonl")


def test_resume_keeps_records_of_other_directories(photos, turned, pose_assessor, monkeypatch):
    (other := photos.parent / "other").mkdir()
    (other / "b.jpg").write_bytes(turned)
    monkeypatch.chdir(photos)
    check_inputs(pose_assessor, ["b.jpg"], "../r.jsonl")
    monkeypatch.chdir(photos.parent)
    check_inputs(pose_assessor, ["other"], "r.jsonl", resume=True)
    assert read_verdicts("r.jsonl") == [("b.jpg", "pass"), ("other/b.jpg", "fail")]


def test_resume_retries_read_errors(photos, square, pose_assessor):
    (photos / "z.zip").write_bytes(create_zip({"a.jpg": square}))
    inputs = ["photos/a.jpg", "photos/sub", "photos/z.zip"]
    photos.rename("unmounted")
    assert check_inputs(pose_assessor, inputs, "r.csv").verdicts == {"error": 3}
    (photos.parent / "unmounted").rename(photos)
    assert check_inputs(pose_assessor, inputs, "r.csv", resume=True).all_passed
    assert [verdict for _, verdict in read_verdicts("r.csv")] == ["pass"] * 3


def test_resume_during_outage_keeps_finished_records(photos, pose_assessor):
    check_inputs(pose_assessor, ["photos/a.jpg"], "r.jsonl")
    shutil.rmtree(photos)
    summary = check_inputs(pose_assessor, ["photos/a.jpg"], "r.jsonl", resume=True)
    assert (summary.unverified_count, summary.all_passed) == (1, False)
    assert read_verdicts("r.jsonl") == [("photos/a.jpg", "pass")]


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_resume_accepts_byte_order_mark_and_line_ends(name, line_end, mark, photos, pose_assessor):
    output = photos.parent / name
    check_inputs(pose_assessor, ["photos/a.jpg", "photos/b.jpg"], output)
    lines = output.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    output.write_bytes(mark + b"".join(line + line_end for line in lines))
    assert check_inputs(pose_assessor, ["photos"], output, resume=True).reused_count == 2
    assert [verdict for _, verdict in read_verdicts(output)] == ["pass"] * 3


def test_second_writer_is_refused(large_directory, tmp_path, squareon):
    arguments = "check", large_directory, "--output", (output := tmp_path / "results.jsonl")
    with start_module("squareon", *arguments, "--workers", 1) as process:
        wait_for_records(output, 1)
        process.send_signal(signal.SIGSTOP)
        for flag in ("--resume", "--overwrite"):
            assert "another run" in squareon(*arguments, flag).stderr


@given(
    output_format=st.sampled_from([Format.JSONL, Format.CSV]),
    record_count=st.integers(0, 3),
    missing_bytes=st.integers(0, 3) | st.integers(0, 5000),
)
def test_resume_of_truncated_file_keeps_complete_records(
    output_format, record_count, missing_bytes, expected_lines, tmp_path_factory, pose_assessor
):
    lines, output = expected_lines[output_format], tmp_path_factory.mktemp("cut") / "results"
    prefixes = [b"".join(lines[:count]) for count in range(record_count + 2)]
    output.write_bytes(content := prefixes[-1][: max(0, len(prefixes[-1]) - missing_bytes)])
    expected = pose_assessor.create_error_report(None, "")
    reports = list(recover_reports(output, output_format, expected))
    # A line that lacks only its final "\n" is complete.
    count = max(n for n, prefix in enumerate(prefixes) if len(prefix) <= len(content) + 1)
    assert (output.read_bytes(), len(reports)) == (prefixes[count], max(0, count - 1))


@pytest.mark.parametrize(
    ("modify", "mirrored", "expected_message"),
    [
        (lambda content: content[:-9], True, "settings.mirrored"),
        (lambda content: content.replace(__version__.encode(), b"0.0.1"), False, "version"),
        (lambda content: content.replace(b'"verdict"', b"", 1), False, "line 1"),
        (lambda content: b"my notes", False, "is not this version"),
    ],
)
def test_resume_leaves_foreign_file_unchanged(
    modify, mirrored, expected_message, expected_lines, tmp_path, samples
):
    output = tmp_path / "results.jsonl"
    output.write_bytes(content := modify(b"".join(expected_lines["jsonl"][:4])))
    with pytest.raises(TableError, match=expected_message):
        check_inputs(Assessor(profile="pose", mirrored=mirrored), [samples], output, resume=True)
    assert output.read_bytes() == content


class CrashingJob(Job):
    def run_task(self, task):
        if task == Task(ImageSource.from_name("/crash.jpg")):
            os._exit(1)
        return super().run_task(task)


def test_file_that_kills_its_worker_gets_one_error(samples, pose_assessor, monkeypatch):
    monkeypatch.setattr("squareon.batch.pool.POOL_START_SECONDS", -1)
    names = [str(samples / "square.jpg")] * 4
    tasks = [Task(ImageSource.from_name(name)) for name in [*names, "/crash.jpg", *names]]
    results = run_locally(CrashingJob(pose_assessor), tasks, workers=2)
    error_codes = [result.outcomes[0].report.error_code for result in results]
    assert error_codes == [None] * 4 + ["worker_crashed"] + [None] * 4


def test_killed_dask_worker_loses_no_record(large_directory, expected_lines, tmp_path, square):
    (port,) = find_free_ports(1)
    address, output = f"tcp://127.0.0.1:{port}", tmp_path / "results.jsonl"
    (archive := tmp_path / "last.zip").write_bytes(create_zip({"a.jpg": square}))
    loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker = "dask", "worker", address, "--nthreads", 1, "--no-nanny", *loopback
    worker += "--local-directory", tmp_path
    check = "squareon", "check", large_directory, archive.name, "-o", output, *POSE
    with ExitStack() as stack:
        stack.enter_context(start_module("dask", "scheduler", "--port", port, *loopback))
        first_worker = stack.enter_context(start_module(*worker))
        client = stack.enter_context(start_module(*check, "--cluster", address, cwd=tmp_path))
        wait_for_records(output, 100)
        first_worker.kill()  # the only worker, so it surely had work
        first_worker.wait()
        assert client.poll() is None
        stack.enter_context(start_module(*worker))
        assert client.wait(120) == 1
    assert output.read_bytes().startswith(b"".join(expected_lines["jsonl"]))
    assert read_verdicts(output)[-1] == ("zip://a.jpg::last.zip", "pass")
