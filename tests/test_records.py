"""Records in both directions, and the results that the released version wrote."""

import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from squareon import Assessor, RecordError, Report
from squareon.batch.formats import Format
from squareon.batch.results_file import parse_reports, read_reports
from squareon.core.errors import TableError
from squareon.io.cells import format_csv_line
from squareon.io.records import RELEASED_COLUMNS, flatten_report, get_columns
from tests.builders import build_report

RELEASED_DIRECTORY = Path(__file__).with_name("data") / "released"


def serialize_reports(reports, output_format):
    text = output_format.format_header() + "".join(map(output_format.format_line, reports))
    return io.StringIO(text, newline="")


@pytest.mark.parametrize("options", [{"measure_all": True, "mirrored": True}, {"method": "paper"}])
def test_report_round_trips_through_every_format(options, samples):
    reports = list(Assessor(**options).assess_many([*sorted(samples.glob("*.jpg")), b"invalid"]))
    assert [Report.from_dict(report.to_dict()) for report in reports] == reports
    for output_format in (Format.JSONL, Format.CSV):
        assert list(parse_reports(serialize_reports(reports, output_format), "")) == reports
    for report in reports:
        assert Format.CSV.format_line(report) == format_csv_line(flatten_report(report).values())
    assert reports[-1].error_code == "unsupported_format"


def test_record_has_schema_2_fields(samples):
    path = samples / "body_turned.jpg"
    record = Assessor(profile="pose").assess(path).to_dict()
    assert (record["schema"], record["findings"], record["error_code"]) == (2, [], None)
    assert (record["settings"]["profile"], len(record["settings"]["model"])) == ("pose", 64)
    byte_count = path.stat().st_size
    assert list(record["image"].values()) == [400, 500, "JPEG", byte_count]
    assert record["face"]["left_eye"][0] > record["face"]["right_eye"][0]
    assert record["checks"]["shoulder_yaw"]["value"] == record["shoulders"]["yaw_deg"]
    assert f"{record['advice'][0]['degrees']}°" in record["advice"][0]["text"]


def test_mirrored_option_swaps_sides(samples):
    plain, mirrored = (
        Assessor(measure_all=True, mirrored=flag).assess(samples / "body_turned.jpg")
        for flag in (False, True)
    )
    assert mirrored.face.left_eye == plain.face.right_eye
    assert mirrored.shoulders.left == plain.shoulders.right
    for check_id, sign in {"shoulder_yaw": -1, "centering": -1, "head_pitch": 1}.items():
        assert mirrored.checks[check_id].value == sign * plain.checks[check_id].value


@given(
    name=st.lists(st.sampled_from([*"='+-@\t\r\n\", aé名\udce9", "null"]), min_size=1).map("".join),
    angles=st.lists(st.integers(-900, 900), min_size=3, max_size=3),
    output_format=st.sampled_from([Format.JSONL, Format.CSV]),
)
def test_any_file_name_round_trips_and_is_never_a_formula(name, angles, output_format):
    check_ids = "shoulder_yaw", "shoulder_roll", "head_yaw"
    measurements = {key: (angle / 10, 4) for key, angle in zip(check_ids, angles, strict=True)}
    report = replace(build_report(measurements | {"head_roll": None}), file=name)
    assert list(parse_reports(serialize_reports([report], output_format), "")) == [report]
    assert Report.from_dict(report.to_dict()) == report
    _, cells = csv.reader(serialize_reports([report], Format.CSV))
    assert cells[0][0] not in "=+-@\t\r"


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"schema": 3}, "schema must be 1 to 2, got 3"),
        ({"verdict": "fine"}, "verdict"),
        ({"checks": {"head_yaw": {"value": float("nan"), "error": 1, "verdict": None}}}, "value"),
    ],
)
def test_from_dict_rejects_invalid_record(changes, expected_message):
    with pytest.raises(RecordError, match=expected_message):
        Report.from_dict(build_report().to_dict() | changes)


def is_subset(expected, actual):
    if isinstance(expected, dict):
        return all(is_subset(value, actual[key]) for key, value in expected.items())
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(is_subset, expected, actual))
    return expected == actual


@pytest.mark.parametrize("path", sorted(RELEASED_DIRECTORY.glob("*.jsonl")), ids=lambda p: p.name)
def test_released_json_lines_open_whole(path):
    for line, report in zip(path.read_text().splitlines(), read_reports(path), strict=True):
        assert is_subset(json.loads(line), report.to_dict())
        assert report.image is report.face is report.settings.model is None


@pytest.mark.parametrize("name", ["model", "findings", "findings_ignore_head", "paper"])
def test_released_csv_equals_released_json_lines(name):
    path = RELEASED_DIRECTORY / name
    expected = list(read_reports(path.with_suffix(".jsonl")))
    assert list(read_reports(path.with_suffix(".csv"))) == expected


def test_columns_start_with_released_columns():
    header = (RELEASED_DIRECTORY / "model.csv").read_text("utf-8").splitlines()[0].split(",")
    assert list(get_columns()[: len(header)]) == list(RELEASED_COLUMNS) == header


def test_csv_saved_by_dataframe_library_equals_original(samples):
    """A numeric column with empty cells becomes a column of floats."""
    reports = list(Assessor().assess_many([samples / "body_turned.jpg", b"invalid"]))
    header, *rows = csv.reader(serialize_reports(reports, Format.CSV))
    replacements = {"true": "True", "false": "False"}
    rows = [[f"{c}.0" if c.isdecimal() else replacements.get(c, c) for c in row] for row in rows]
    csv.writer(buffer := io.StringIO()).writerows([header, *rows])
    assert list(parse_reports(buffer.getvalue().splitlines(keepends=True), "")) == reports


def test_csv_invalid_number_error_names_line_and_column():
    text = serialize_reports([build_report({"head_yaw": (12.5, 2)})], Format.CSV).getvalue()
    lines = "n/a".join(text.rsplit("12.5", 1)).splitlines(keepends=True)
    with pytest.raises(TableError, match=r"line 2: .*checks.head_yaw.value .* got 'n/a'"):
        list(parse_reports(lines, "results"))
