import json
import math
import shutil
from pathlib import Path

import pytest
from pytest import approx
from typer.testing import CliRunner

from squareon.cli import create_app
from squareon.core.errors import SquareonError
from squareon.io.cells import format_csv_line
from tests.builders import build_report

RATINGS = [
    ("file", "rater", "label"),
    *(("=square.jpg", rater, label) for rater, label in [("Al", 1.0), ("Bo", 0.9)]),
    *(("turned.jpg", rater, label) for rater, label in [("Al", 0.5), ("Bo", 0.7)]),
    ("broken.jpg", "Al", 1.0),
    ("unrated.jpg", "Al", None),
]


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write_table(directory):
    def write(name, rows):
        (directory / name).write_text("".join(map(format_csv_line, rows)), "utf-8", newline="")
        return name

    return write


@pytest.fixture
def ratings(directory, write_table, samples):
    (directory / "photos").mkdir()
    shutil.copy(samples / "square.jpg", "photos/=square.jpg")
    shutil.copy(samples / "body_turned.jpg", "photos/turned.jpg")
    (directory / "photos/broken.jpg").write_text("no photo")
    return write_table("photos/ratings.csv", RATINGS)


def run_command(*arguments):
    result = CliRunner().invoke(create_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def run_as_json(*arguments):
    return json.loads(run_command(*arguments, "--format", "json").stdout)


def test_evaluate_reads_exported_ratings(ratings, squareon):
    process = squareon("evaluate", ratings, "--format", "json")
    document = json.loads(process.stdout)
    assert [document[key] for key in ("n", "tp", "tn", "fp", "fn")] == [3, 1, 1, 0, 1]
    assert (document["not_assessed"], document["unlabelled_lines"]) == (1, [7])
    assert (
        document["worst"][0]["file"] == document["not_assessed_photos"][0]["file"] == "broken.jpg"
    )
    assert document["raters"]["ratings"] == 4
    assert "on line 7" in process.stderr


def test_raters_in_rows_equal_raters_in_columns(write_table):
    wide = [("a", 0.9, 1.0, 0.8), ("b", 0.3, 0.2, 0.5), ("c", 0.7, 0.9, None)]
    long = [(row[0], row[1], rater, row[rater]) for row in wide for rater in (2, 3)]
    columns = "--label-column", "Al", "--label-column", "Bo"
    write_table("wide.csv", [("file", "s", "Al", "Bo"), *wide])
    write_table("long.csv", [("file", "s", "rater", "label"), *long])
    by_column = run_as_json("evaluate", "wide.csv", "--score-column", "s", *columns)
    by_row = run_as_json("evaluate", "long.csv", "--score-column", "s", "--group-by", "rater")
    assert by_row["raters"] == by_column["raters"]
    assert by_row["mae"] == by_column["mae"] == approx(0.25 / 3)
    assert {name: group["n"] for name, group in by_row["groups"].items()} == {"2": 3, "3": 2}


def test_known_angles(samples):
    document = run_as_json("evaluate", samples / "angles.csv")
    assert (document["n"], document["photos"]) == (0, 7)
    assert document["angles"]["head_yaw"]["mae"] < 8
    assert document["angles"]["shoulder_yaw"]["share_measured"] > 0.8
    assert abs(document["head_leak"]) < 0.4


def test_limit_is_converted_to_degrees(ratings):
    limits = run_as_json("evaluate", ratings, "--false-accept", 0, "--false-reject", 0)["limits"]
    strict = limits["false_accept"]
    assert math.cos(math.radians(strict["shoulder_yaw_deg"])) ** 2 == approx(strict["score"])
    assert (strict["false_accept_rate"], strict["false_reject_rate"]) == (0, 0.5)
    assert limits["false_reject"]["score"] is None  # nothing passes the broken photo


@pytest.mark.parametrize(("option", "photo_count"), [((), 0), (("--thumbnails",), 2)])
def test_report_embeds_photos_only_on_request(ratings, directory, option, photo_count):
    run_command("evaluate", ratings, "--report", "page.html", *option)
    page = (directory / "page.html").read_text("utf-8")
    assert (page.count("data:image/svg"), page.count("data:image/jpeg")) == (4, photo_count)
    assert "broken.jpg" in page


def test_names_are_escaped(write_table, directory):
    name = "[/b]<b>:cat:\x1b[2J"
    write_table("t.csv", [("file", "label", "s"), (name, 1, 1), (name, 0, None)])
    process = run_command(
        "evaluate", "t.csv", "--score-column", "s", "--group-by", "file", "--report", "p"
    )
    assert r"[/b]<b>:cat:\x1b[2J" in process.stdout
    assert "Listed more than once" in process.stderr
    assert "[/b]&lt;b&gt;" in (page := (directory / "p").read_text("utf-8"))
    assert "<b>" not in page


@pytest.mark.parametrize("target", ["photos/ratings.csv", "photos/turned.jpg"])
def test_report_never_replaces_input(ratings, target):
    with pytest.raises(SquareonError, match="also an input"):
        run_command("evaluate", ratings, "--report", target, "--overwrite")


@pytest.fixture
def results(directory, assessor):
    reports = {
        "x/good.jpg": build_report({"head_yaw": (1, 2)}),
        "x/body.jpg": build_report({"shoulder_yaw": (70, 2)}),
        "x/head.jpg": build_report({"head_pitch": (-60, 2)}),
        "y/good.jpg": assessor.create_error_report(None, "unreadable"),
    }
    lines = (json.dumps(report.to_dict() | {"file": file}) for file, report in reports.items())
    (directory / "results.jsonl").write_text("\n".join(lines))
    return "results.jsonl"


@pytest.mark.parametrize(("sign", "option"), [(1, ()), (-1, ("--distance",))])
def test_edc_ranks_by_pose(write_table, results, directory, sign, option):
    pairs = [("x/good.jpg", "body.jpg", 0.9 * sign), ("x\\good.jpg", "head.jpg", 0.1 * sign)]
    write_table(
        "pairs.csv", [("file_a", "file_b", "score"), *pairs, ("body.jpg", "y/good.jpg", None)]
    )
    options = "--match-threshold", 0.5 * sign, "--discard-limit", 1, "--report", "p.html", *option
    document = run_as_json("edc", "pairs.csv", results, *options)
    assert (document["pairs"], document["pairs_without_score"], document["non_matches"]) == (
        2,
        1,
        1,
    )
    areas = {name: measure["area"] for name, measure in document["measures"].items()}
    assert areas == {"shoulders": 0.75, "head": 0.25, "both": 0.75}
    assert "0.250000" in (directory / "p.html").read_text("utf-8")


@pytest.mark.parametrize(("file", "cause"), [("good.jpg", "any of 2"), ("z/body.jpg", "is not in")])
def test_edc_rejects_ambiguous_or_unknown_name(write_table, results, file, cause):
    write_table("pairs.csv", [("file_a", "file_b", "score"), ("head.jpg", file, 1)])
    with pytest.raises(SquareonError, match=f"line 2: .*{cause}"):
        run_command("edc", "pairs.csv", results)


def test_edc_ranks_by_external_column(write_table):
    write_table("pairs.csv", [("file_a", "file_b", "score"), *((n, 99, n) for n in range(100))])
    write_table("q.csv", [("file", "sharp"), (0, None), *((n, n - 50) for n in range(1, 100))])
    document = run_as_json("edc", "pairs.csv", "q.csv", "--quality-column", "sharp")
    assert (document["starting_error"], document["best_area"]) == approx((0.05, 0.00125))
    expected = sum((5 - discarded) / (100 - discarded) for discarded in range(5)) / 100
    assert document["measures"]["sharp"]["area"] == approx(expected)


def test_score_columns_are_compared_in_pairs(write_table, directory):
    rows = [(n, n / 20, n / 20, (n * 7 % 20) / 20) for n in range(20)]
    write_table("t.csv", [("file", "label", "exact", "noise"), *rows])
    options = "--score-column", "exact", "--score-column", "noise"
    document = run_as_json("evaluate", "t.csv", *options, "--figures", "out")
    alone = run_as_json("evaluate", "t.csv", "--score-column", "noise")
    assert document["measures"]["noise"].items() <= alone.items()
    (difference,) = document["differences"]
    assert (difference["first"], difference["second"]) == ("exact", "noise")
    assert difference["mae"] == approx(-alone["mae"])
    assert difference["mae_ci"][1] < 0 < difference["pearson_r_ci"][0]
    assert (directory / "out/roc.png").read_bytes().startswith(b"\x89PNG")
    assert len(list((directory / "out").iterdir())) == 7
    with pytest.raises(SquareonError, match="--overwrite"):
        run_command("evaluate", "t.csv", *options, "--figures", "out")
    assert "exact − noise" in run_command("evaluate", "t.csv", *options).stdout


def test_label_threshold_defaults_to_threshold(write_table):
    write_table("t.csv", [("label", "s"), (0.6, 0.6), (0.9, 0.9)])
    command = "evaluate", "t.csv", "--score-column", "s", "--threshold", 0.5
    assert run_as_json(*command)["tp"] == 2
    assert run_as_json(*command, "--label-threshold", 0.8)["fp"] == 1


def test_external_angles_are_compared_with_model(write_table, results):
    rows = [("x/good.jpg", 0, 3), ("body.jpg", 70, 60), ("head.jpg", 0, None)]
    write_table("t.csv", [("file", "shoulder_yaw", "external_yaw"), *rows])
    options = "--angle-column", "shoulder_yaw=external_yaw", "--check", "shoulder_yaw"
    document = run_as_json("evaluate", "t.csv", "--results", results, *options)
    errors = document["measures"]["external_yaw"]["angles"]["shoulder_yaw"]
    assert (errors["mae"], errors["share_measured"]) == approx((6.5, 2 / 3))
    assert document["differences"][0]["angles"]["shoulder_yaw"]["mae"] == 6.5


def test_check_against_binary_labels(write_table, samples):
    names = {"square.jpg": "yes", "leaning.jpg": "yes", "head_turned.jpg": "no"}
    write_table("t.csv", [("file", "label"), *names.items()])
    command = "evaluate", "t.csv", "--photos", samples, "--check", "head_yaw", "--false-accept", 0
    document = run_as_json(*command)
    assert (document["auc"], document["equal_error_rate"], document["mae"]) == (1, 0, None)
    assert (document["tp"], document["tn"]) == (2, 1)
    limit = document["limits"]["false_accept"]["range"]
    assert 0 < limit["max"] == -limit["min"] < 10
    assert f"--limit head_yaw={limit['min']:g}:{limit['max']:g}" in run_command(*command).stdout


@pytest.mark.parametrize("name", ["model.jsonl", "model.csv"])
def test_released_results_are_compared_without_photos(write_table, name):
    released = Path(__file__).parents[1] / "data/released"
    write_table("t.csv", [("file", "label"), ("square.jpg", 1), ("body_turned.jpg", 0.5)])
    options = "--results", released / name, "--results", released / "paper.jsonl"
    model, paper = run_as_json("evaluate", "t.csv", *options)["measures"].values()
    assert (model["assessed_with"]["method"], paper["assessed_with"]["method"]) == (
        "model",
        "paper",
    )
    assert (model["tp"], model["tn"]) == (1, 1)


@pytest.fixture(params=[("", []), (".native", [""])], ids=["bare", "native"])
def ofiq_table(request, directory):
    """Photo 2 has failed. Newer releases add `.native`, and end the header with a semicolon."""
    suffix, ending = request.param
    header = [
        "Filename",
        f"Sharpness{suffix}",
        "Sharpness.scalar",
        "assessment_time_in_ms",
        *ending,
    ]
    rows = [("../d/0.png", -30, 20, 1), ("../d/1.png", 44, 90, 1), ("../d/2.png", 0, -1, 1)]
    (directory / "ofiq.csv").write_text("".join(format_csv_line(r, ";") for r in [header, *rows]))
    return "ofiq.csv"


def test_evaluate_reads_ofiq(write_table, ofiq_table):
    write_table("t.csv", [("file", "label"), ("0.png", "no"), ("1.png", "yes"), ("2.png", "no")])
    options = "--score-column", "Sharpness", "--score-column", "Sharpness.scalar"
    document = run_as_json("evaluate", "t.csv", "--results", ofiq_table, *options)
    native, scalar = document["measures"].values()
    assert (native["auc"], native["mae"], native["not_assessed"]) == (1, None, 1)
    assert (scalar["mae"], scalar["not_assessed"]) == approx((0.1, 1))


@pytest.mark.parametrize("column", [None, "Sharpness", "Sharpness.native"])
def test_edc_discards_ofiq_failures_first(write_table, ofiq_table, column):
    write_table(
        "p.csv", [("file_a", "file_b", "score"), ("1.png", "0.png", 1), ("1.png", "2.png", 0)]
    )
    options = ("--quality-column", column) * bool(column)
    document = run_as_json("edc", "p.csv", ofiq_table, "--discard-limit", 1, *options)
    assert document["measures"][column or "Sharpness.scalar"]["area"] == 0.25


def test_edc_ranks_by_check_and_by_record_column(write_table, results):
    pairs = [("x/good.jpg", "body.jpg", 0.9), ("x/good.jpg", "head.jpg", 0.1)]
    write_table("p.csv", [("file_a", "file_b", "score"), *pairs])
    options = "--check", "head_pitch", "--quality-column", "shoulders.yaw_score"
    measures = run_as_json("edc", "p.csv", results, "--discard-limit", 1, *options)["measures"]
    areas = {name: measure["area"] for name, measure in measures.items()}
    assert areas == {"shoulders.yaw_score": 0.75, "head_pitch": 0.25}


def test_edc_rejects_empty_quality_column(write_table):
    write_table("p.csv", [("file_a", "file_b", "score"), ("a", "b", 1)])
    write_table("q.csv", [("file", "quality"), ("a", None), ("b", "NA")])
    with pytest.raises(SquareonError, match="'quality' is empty"):
        run_command("edc", "p.csv", "q.csv", "--quality-column", "quality")
