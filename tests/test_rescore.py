import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from squareon import Assessor, Profile, Range
from squareon.batch.formats import Format
from squareon.batch.rescoring import rescore_file, rescore_reports
from squareon.batch.results_file import parse_reports, read_reports
from squareon.batch.results_writer import write_reports
from squareon.core.errors import TableError
from squareon.core.registry import CHECKS, list_check_ids
from squareon.options import AssessmentOptions
from tests.builders import build_report

RELEASED_DIRECTORY = Path(__file__).with_name("data") / "released"
RELEASED_RESULTS = sorted(
    path for path in RELEASED_DIRECTORY.iterdir() if path.stem not in ("labels", "local_storage")
)


@pytest.fixture(scope="module")
def sources(samples, tmp_path_factory):
    """The samples, and a photo for each finding and for an error."""
    directory = tmp_path_factory.mktemp("rescore")
    with Image.open(samples / "square.jpg") as image:
        image.crop((0, 200, 400, 500)).save(directory / "no_head.jpg")
        image.crop((0, 0, 400, 240)).save(directory / "no_shoulders.jpg")
        image.resize((24, 30)).save(directory / "too_small.jpg")
    (directory / "empty.jpg").touch()
    return sorted([*samples.glob("*.jpg"), *directory.iterdir()])


@st.composite
def ranges(draw, check):
    bound = st.floats(*check.scale).map(lambda value: round(value, check.precision))
    minimum, maximum = sorted(draw(st.tuples(bound, bound)))
    candidates = [Range(minimum, None)] * bool(check.below) + [Range(None, maximum)] * bool(
        check.above
    )
    return draw(st.sampled_from(candidates + [Range(minimum, maximum)] * (len(candidates) == 2)))


@st.composite
def profile_options(draw):
    checks = [CHECKS[key] for key in list_check_ids() if CHECKS[key].below or CHECKS[key].above]
    selected = draw(st.lists(st.sampled_from(checks), min_size=1, unique=True))
    return {
        "profile": Profile(name="random", ranges={c.id: draw(ranges(c)) for c in selected}),
        "skip": draw(st.lists(st.sampled_from(list_check_ids()), max_size=2)),
        "ignore": draw(st.sampled_from([None, "head", "shoulders"])),
    }


@settings(max_examples=100)
@given(
    data=st.data(),
    stored_options=profile_options(),
    new_options=profile_options(),
    mirrored=st.booleans(),
    output_format=st.sampled_from([Format.JSONL, Format.CSV]),
)
def test_rescore_equals_fresh_run(
    sources, data, stored_options, new_options, mirrored, output_format
):
    source = data.draw(st.sampled_from(sources))
    stored, expected = (
        next(Assessor(measure_all=True, mirrored=mirrored, **options).assess_many([source]))
        for options in (stored_options, new_options)
    )
    lines = output_format.format_header(), output_format.format_line(stored)
    reports = parse_reports(filter(None, lines), "results")
    assert list(rescore_reports(reports, AssessmentOptions(**new_options))) == [expected]


def test_rescore_paper_records_equals_fresh_run(sources):
    stored = Assessor(method="paper").assess_many(sources)
    expected = list(Assessor(method="paper", threshold=0.95).assess_many(sources))
    assert list(rescore_reports(stored, AssessmentOptions(threshold=0.95))) == expected


@pytest.mark.parametrize("path", RELEASED_RESULTS, ids=lambda path: path.name)
def test_rescore_with_released_settings_keeps_released_verdicts(path):
    stored = list(read_reports(path))
    settings = stored[0].settings
    options = {"profile": "pose", "ranges": settings.ranges, "ignore": settings.ignore}
    options = AssessmentOptions(**options) if settings.limits else AssessmentOptions()
    for old, new in zip(stored, rescore_reports(stored, options), strict=True):
        for field in ("file", "verdict", "reasons", "head", "checks", "error"):
            assert getattr(new, field) == getattr(old, field), field
        if old.shoulders:  # the paper's `score` came from a `yaw_score` that was not yet rounded
            assert new.shoulders.score == pytest.approx(old.shoulders.score, abs=2e-4)
            assert replace(new.shoulders, score=old.shoulders.score) == old.shoulders
        assert (new.schema, new.settings.mirrored) == (2, settings.mirrored)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_rescore_command_restores_finding_of_ignored_head(suffix, squareon, tmp_path):
    path, output = RELEASED_DIRECTORY / f"findings_ignore_head.{suffix}", tmp_path / f"new.{suffix}"
    assert squareon("rescore", path, "--profile", "pose", "-o", output).returncode == 1
    old, new = (
        next(report for report in read_reports(results) if "head_not_visible" in report.file)
        for results in (path, output)
    )
    assert (old.verdict, new.verdict, new.reasons) == (
        "pass",
        "cannot_assess",
        ("head_not_visible",),
    )
    assert [r.file for r in read_reports(output)] == [r.file for r in read_reports(path)]


def test_rescore_command_never_passes_unmeasured_check(squareon):
    path = RELEASED_DIRECTORY / "model.csv"
    process = squareon("rescore", path, "--profile", "icao", "--format", "jsonl")
    square = json.loads(process.stdout.splitlines()[-1])
    assert (square["verdict"], square["reasons"]) == ("cannot_assess", ["not_measured"])
    assert square["checks"]["eye_line"] == {
        "value": None,
        "error": None,
        "verdict": "cannot_assess",
    }
    assert "--profile pose" in process.stderr


def test_rescore_command_keeps_output_when_input_is_invalid(squareon, tmp_path):
    results, output = tmp_path / "results.jsonl", tmp_path / "new.jsonl"
    results.write_text((RELEASED_DIRECTORY / "model.jsonl").read_text() * 1000 + '{"file": "a')
    output.write_text("previous")
    process = squareon("rescore", results, "-o", output, "--overwrite")
    assert process.returncode == 2
    assert "line 7001" in process.stderr
    assert output.read_text() == "previous"
    assert "also an input" in squareon("rescore", results, "-o", results, "--overwrite").stderr


@pytest.mark.parametrize(
    ("input_name", "output_name"),
    [
        ("a.csv", "b.jsonl.gz"),
        ("a.jsonl.gz", "b.csv"),
        ("a.parquet", "b.csv"),
        ("a.csv", "b.parquet"),
    ],
)
def test_rescore_file_in_chunks_keeps_records_and_order(
    input_name, output_name, tmp_path, small_chunks
):
    results, output = tmp_path / input_name, tmp_path / output_name
    stored = [
        replace(build_report({"head_yaw": (n % 20, 2)}), file=f'{n}\n"\n{n}.jpg')
        for n in range(300)
    ]
    write_reports(results, Format.from_output_path(results), stored)
    Path(f"{results}.skipped.txt").write_text("notes.txt\n")
    options = AssessmentOptions(profile="pose", ranges={"head_yaw": (-4, 4)})
    counts = rescore_file(results, output, Format.from_output_path(output), options, workers=2)
    assert list(read_reports(output)) == list(rescore_reports(stored, options))
    assert counts == {"pass": 75, "review": 30, "fail": 195}
    assert Path(f"{output}.skipped.txt").read_text() == "notes.txt\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_rescore_file_error_in_worker_names_line(tmp_path, small_chunks, line_end):
    header, *rows = (RELEASED_DIRECTORY / "model.csv").read_text("utf-8").splitlines(keepends=True)
    lines = ["Audit\n", header, *rows * 30, rows[0].replace(",fail,", ",fine,"), *rows]
    (results := tmp_path / "results.csv").write_text("".join(lines), "utf-8", newline=line_end)
    with pytest.raises(TableError, match=r"line 213: .*'fine'"):
        rescore_file(results, tmp_path / "new.csv", Format.CSV, AssessmentOptions(), workers=2)
