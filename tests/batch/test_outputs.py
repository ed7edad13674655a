import codecs
import csv
import gzip
import io
import os
import re
import resource
import signal

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from squareon import SquareonError
from squareon.batch.results_file import read_reports
from squareon.batch.run import assess_inputs, check_inputs
from squareon.batch.skipped import read_skipped
from squareon.core.errors import OutputError, TableError
from squareon.io.cells import format_csv_line, unescape_cell
from squareon.io.outputs import write_bytes_atomically

NAMES = ["'=a;=2+2;b.jpg", "broken.jpg", os.fsdecode(b"latin \xe9.jpg"), "写真.jpg"]


@pytest.fixture(autouse=True)
def directory(tmp_path, square, turned, monkeypatch):
    """The directory `d`, in the working directory, with the files `NAMES`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d").mkdir()
    for name, content in zip(NAMES, (square, b"junk", square, turned), strict=True):
        (tmp_path / "d" / name).write_bytes(content)
    return tmp_path / "d"


def snapshot_files(directory):
    return {path: path.read_bytes() for path in directory.parent.rglob("*") if path.is_file()}


def limit_file_size():
    """Writes fail as on a full disk, after a short write."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "d", "-o", "d/写真.jpg"],
        ["check", "-o", "d/写真.jpg", "d/broken.jpg"],  # a glob after -o
        ["check", "-o", "d/broken.jpg", "d/写真.jpg"],
        ["check", "d", "-o", "d/no_suffix"],
        ["check", "d", "-o", "link.jsonl"],
        ["check", "--files-from", "list.txt", "-o", "list.txt"],
        ["report", "r.jsonl", "-o", "d/no_suffix"],
        ["report", "r.jsonl", "-o", "r.jsonl"],
        ["report", "r.jsonl", "-o", "x.pdf"],
        ["rescore", "r.jsonl", "-o", "link.jsonl"],
        ["check", "mistyped", "-o", "r.jsonl"],
        ["check", "d", "mistyped", "-o", "r.jsonl"],
        ["check", "--files-from", "list.txt", "-o", "r.jsonl"],
        ["check", "zip://a.jpg::mistyped.zip", "-o", "r.jsonl"],
    ],
    ids=" ".join,
)
def test_overwrite_destroys_nothing(arguments, directory, square, pose_assessor, squareon):
    (directory / "no_suffix").write_bytes(square)
    (directory.parent / "link.jsonl").symlink_to("d/写真.jpg")
    (directory.parent / "list.txt").write_text("missing/a.jpg\nmissing/b.jpg\n")
    check_inputs(pose_assessor, ["d/no_suffix"], "r.jsonl")
    expected_files = snapshot_files(directory)
    process = squareon(*arguments, "--overwrite")
    assert (process.returncode, process.stderr[:9]) == (2, "squareon:")
    assert snapshot_files(directory) == expected_files


def test_overwrite_keeps_errors_that_precede_the_first_photo(pose_assessor):
    check_inputs(pose_assessor, ["d"], "r.csv")
    names = ["missing.jpg", "d/写真.jpg"]
    check_inputs(pose_assessor, iter(names), "r.csv", overwrite=True)
    assert [report.file for report in read_reports("r.csv")] == names


def test_run_without_photos_leaves_no_file(tmp_path, pose_assessor):
    (empty := tmp_path / "empty").mkdir()
    with pytest.raises(SquareonError, match="no photos found"):
        check_inputs(pose_assessor, [empty], empty / "results.csv")
    assert not list(empty.iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "d", "--overlays", "."],
        ["report", "r.jsonl", "-o", "old.html", "--overwrite"],
        ["rescore", "r.jsonl", "-o", "old.jsonl", "--overwrite"],
    ],
    ids=" ".join,
)
def test_full_disk_leaves_no_partial_file(arguments, directory, pose_assessor, squareon):
    check_inputs(pose_assessor, ["d"], "r.jsonl")
    for name in ("old.html", "old.jsonl"):
        (directory.parent / name).write_text("earlier")
    expected_files = snapshot_files(directory)
    process = squareon(*arguments, preexec_fn=limit_file_size)
    assert process.returncode == 2
    assert "cannot write" in process.stderr
    assert snapshot_files(directory) == expected_files


def test_atomic_write_keeps_links_and_permissions(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_bytes_atomically(link, b"new")
    assert (link.is_symlink(), target.read_bytes()) == (True, b"new")
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "output_format"),
    [
        *((name, None) for name in ("x.pdf", "x.XLSX", "x.html", "x.jsonl.zst", "x.png", "x.tsv")),
        *(("x.parquet.gz", None), ("x.xlsx", "csv"), ("x.jsonl", "csv"), (None, "parquet")),
    ],
)
def test_suffix_of_another_format_is_refused(name, output_format, tmp_path, pose_assessor):
    with pytest.raises(OutputError):
        check_inputs(pose_assessor, ["d"], name, output_format=output_format)
    assert [path.name for path in tmp_path.iterdir()] == ["d"]


@pytest.mark.parametrize(
    ("name", "signature"),
    [
        ("r", b'{"file"'),
        ("r.csv", codecs.BOM_UTF8 + b"file,"),
        ("r.jsonl.gz", b'{"file"'),
        ("r.csv.gz", codecs.BOM_UTF8 + b"file,"),
        ("r.parquet", b"PAR1"),
    ],
)
def test_output_format_round_trips_records(name, signature, tmp_path, assessor, squareon):
    (tmp_path / "d/notes.txt").touch()
    check_inputs(assessor, ["d"], name)
    content = (tmp_path / name).read_bytes()
    assert (gzip.decompress(content) if name.endswith(".gz") else content).startswith(signature)
    expected = list(assess_inputs(assessor, ["d"], workers=1))
    assert list(read_reports(name)) == expected
    if name.endswith((".parquet", ".csv.gz")):
        assert "写真.jpg" in squareon("report", name, errors="replace").stdout
        assert squareon("rescore", name, "-o", f"again.{name}").returncode == 1
        assert (tmp_path / f"again.{name}").read_bytes()[:2] == content[:2]
        assert list(read_reports(f"again.{name}")) == expected
        assert list(read_skipped(f"again.{name}")) == ["d/notes.txt"]


def test_csv_saved_by_another_program_gives_the_same_records(tmp_path, pose_assessor):
    check_inputs(pose_assessor, ["d/写真.jpg"], "r.csv")
    header, row = csv.reader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())
    row[header.index("advice.degrees")] += ".0"
    with (tmp_path / "saved.csv").open("w", encoding="utf-8", newline="") as file:
        titles = [re.sub("[._]", " ", name).title() for name in header]
        csv.writer(file, delimiter=";", lineterminator="\r").writerows([titles, row])
    assert list(read_reports("saved.csv")) == list(read_reports("r.csv"))


def test_parquet_columns_are_typed(pose_assessor):
    check_inputs(pose_assessor, ["d"], "r.parquet")
    row = pq.read_table("r.parquet").to_pylist()[0]
    report = pose_assessor.assess(f"d/{NAMES[0]}")
    assert (row["file"], row["image.width"]) == (report.file, report.image.width)
    assert row["checks.shoulder_yaw.value"] == report.shoulders.yaw_deg
    assert row["settings.mirrored"] is False


@pytest.mark.parametrize("name", ["r.jsonl.gz", "r.parquet"])
def test_truncated_results_name_the_cause(name, tmp_path, pose_assessor):
    check_inputs(pose_assessor, ["d"], name)
    os.truncate(name, (tmp_path / name).stat().st_size - 20)
    with pytest.raises(TableError, match=r"truncated gzip|intact Parquet"):
        list(read_reports(name))


@given(
    texts=st.lists(st.text("=+-@'\",;|\t\r\n a1°"), min_size=2, max_size=4),
    separator=st.sampled_from(",;"),
)
def test_csv_text_is_never_a_formula_and_round_trips(texts, separator):
    line = format_csv_line(texts, separator)
    (cells,) = csv.reader(io.StringIO(line, newline=""), delimiter=separator)
    assert list(map(unescape_cell, cells)) == texts
    # Whichever separator a spreadsheet assumes, and whether or not it honours the quotes.
    assert not re.search(r"""(^|[,;|\t\r\n])"*[=+\-@]""", line)
