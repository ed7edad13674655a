import csv
import re

import pytest

from squareon.batch.formats import Format
from squareon.batch.results_file import read_reports
from squareon.batch.results_writer import write_reports
from squareon.core.errors import TableError


@pytest.fixture(scope="module")
def reports(assessor, samples):
    return list(assessor.assess_many(sorted(samples.glob("*.jpg"))))


def test_csv_saved_by_spreadsheet_has_same_records(reports, tmp_path):
    write_reports(path := tmp_path / "results.csv", Format.CSV, reports)
    with path.open(newline="", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    rows = [[re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Audit"], [], map(str.upper, header), *rows, [""] * 9])
    assert list(read_reports(path)) == reports


@pytest.mark.parametrize("value", ["NaN", '"n/a"'])
def test_invalid_number_error_names_line(value, reports, tmp_path):
    write_reports(path := tmp_path / "results.jsonl", Format.JSONL, reports)
    path.write_text(
        re.sub(r'(?<="yaw_deg":)[^,]+', value, path.read_text("utf-8"), count=1), "utf-8"
    )
    with pytest.raises(TableError, match="line 1"):
        list(read_reports(path))
