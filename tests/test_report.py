import datetime
import hashlib
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright
from scipy.stats import binomtest

from squareon.batch.formats import Format
from squareon.batch.results_file import read_reports
from squareon.batch.results_writer import write_reports
from squareon.core.errors import SquareonError
from squareon.reporting.page import LISTED_VERDICTS, format_percentage, render_page
from squareon.reporting.summary import Tally, summarize_results
from tests.builders import build_report

RELEASED_DIRECTORY = Path(__file__).with_name("data") / "released"


def build_named_report(name, head_yaw=0, content=None, **options):
    sha256 = hashlib.sha256(ascii(content or name).encode()).hexdigest()
    return replace(build_report({"head_yaw": (head_yaw, 2)}, **options), file=name, sha256=sha256)


@pytest.fixture(scope="module")
def write_results(tmp_path_factory):
    def write(reports, name="results.jsonl"):
        path = tmp_path_factory.mktemp("results") / name
        write_reports(path, Format.from_output_path(path), reports)
        return path

    return write


@pytest.fixture(scope="module")
def site_results(write_results):
    yaws = {"x/north/1.jpg": 0, "x/north/2.jpg": 30, "x/south/1.jpg": -40, "x/south/José.jpg": 11}
    return write_results([build_named_report(name, yaw) for name, yaw in yaws.items()])


@pytest.fixture(scope="module")
def archive(tmp_path_factory, samples, squareon):
    """Real photos, loose and in a zip file, and their results in another directory."""
    directory = tmp_path_factory.mktemp("report")
    shutil.copytree(samples, directory / "photos")
    shutil.copy(samples / "leaning.jpg", directory / "photos/<script>.jpg")
    shutil.make_archive(directory / "batch", "zip", samples)
    (directory / "out").mkdir()
    squareon("check", "photos", "batch.zip", "-o", "out/results.jsonl", cwd=directory)
    return directory


def count_verdicts(summary, name):
    return {group: dict(tally.verdicts) for group, tally in summary.groups[name].items()}


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.text("a/é\udce9", min_size=1), st.integers(-60, 60), st.booleans()), min_size=1
    ),
    st.sampled_from(["r.jsonl", "r.csv", "r.jsonl.gz"]),
)
def test_summary_matches_records(write_results, rows, name):
    reports = [
        build_named_report(
            f"{index}{stem}.jpg", yaw, profile="pose", skip=["head_roll"] * is_skipped
        )
        for index, (stem, yaw, is_skipped) in enumerate(rows)
    ]
    summary = summarize_results([write_results(reports, name)], listed_count=3)
    assert summary.overall.verdicts == Counter(report.verdict for report in reports)
    assert summary.overall.reasons == Counter(r for report in reports for r in report.reasons)
    assert summary.checks["head_yaw"].bins.sum() == len(reports)
    failed = [report for report in reports if report.verdict == "fail"]
    assert summary.checks["head_yaw"].verdicts["fail"] == len(failed)
    worst = summary.list_worst("fail")
    expected_yaws = sorted((abs(report.head.yaw_deg) for report in failed), reverse=True)[:3]
    assert [abs(report.head.yaw_deg) for report in worst] == expected_yaws
    assert all(report in failed for report in worst)


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv.gz", "r.parquet"])
def test_summary_in_workers_ignores_repeats(write_results, small_chunks, name):
    reports = [
        build_named_report(f"{index % 3}/{index}.jpg", index * 7 % 50) for index in range(50)
    ]
    repeats = [build_named_report(report.file, 90) for report in reports[:20]]
    path = write_results([*reports[:20], *repeats, *reports[20:]], name)
    summary = summarize_results([path], listed_count=3, group_by=["folder"], workers=2)
    assert summary.overall.verdicts == {"pass": 11, "review": 2, "fail": 37}
    assert (summary.repeat_count, summary.checks["head_yaw"].verdicts["fail"]) == (20, 37)
    assert [tally.total for tally in summary.groups["folder"].values()] == [17, 17, 16]
    assert [report.head.yaw_deg for report in summary.list_worst("fail")] == [49, 48, 47]


def test_photo_counts_once_by_its_last_record(write_results, assessor):
    first = [build_named_report("a.jpg", 40), assessor.create_error_report("b.jpg", "missing")]
    second = [
        build_named_report("./a.jpg", content="a.jpg"),
        build_named_report("b.jpg"),
        build_named_report("a.jpg", 40, content="another site's photo"),
        build_named_report("copy.jpg", content="b.jpg"),
    ]
    summary = summarize_results([write_results(first * 2), write_results(second, "r.csv")])
    assert summary.overall.verdicts == {"pass": 3, "fail": 1}
    assert (summary.repeat_count, summary.copy_count) == (4, 1)


@pytest.mark.parametrize(
    "text",
    [
        "file,site\nx/north/1.jpg,N\nx/north/2.jpg,N\nx/south/1.jpg,S\nx/south/José.jpg,S",
        "\ufeffSites\r\nSITE;Filename\r\nN;north\\1.jpg\r\n;\r\nn ;2.jpg\r\n"
        "S;south/1.jpg\r\nS;Jose\u0301.jpg",
        "file,site\n/d/x/north/1.jpg,N\n/d/x/north/2.jpg,N\n/d/x/south/1.jpg,S\n/d/x/south/José.jpg,S",
    ],
)
def test_group_by_metadata_column(site_results, tmp_path, text):
    (table := tmp_path / "sites.csv").write_bytes(text.encode())
    summary = summarize_results([site_results], group_by=["site"], metadata_path=table)
    expected = {"N": {"pass": 1, "fail": 1}, "S": {"fail": 1, "review": 1}}
    assert count_verdicts(summary, "site") == expected
    assert summary.groups["site"]["S"].reasons == {"head_turned": 2}


def test_group_by_hash_keeps_unmatched_photos(site_results, tmp_path):
    sha256 = next(read_reports(site_results)).sha256
    (table := tmp_path / "t.csv").write_text(f"sha256,device,month\n{sha256.upper()},,May")
    summary = summarize_results([site_results], group_by=["device", "month"], metadata_path=table)
    assert list(summary.groups["device"]) == ["(empty)", "(not in the table)"]
    assert [tally.total for tally in summary.groups["month"].values()] == [1, 3]


@pytest.mark.parametrize(("depth", "expected"), [(None, ["x/north", "x/south"]), (1, ["x"])])
def test_group_by_directory(site_results, depth, expected):
    summary = summarize_results([site_results], group_by=["folder"], directory_depth=depth)
    assert list(summary.groups["folder"]) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,town\n1.jpg,N", "no columns named 'site'; its header has 'file', 'town'"),
        ("id,site\n1,N", "no columns named 'file'"),
        ("file,site\n1.jpg,N\n1.jpg,S", "line 3: line 2 has the same file, with another site"),
        ("file,site\nother.jpg,N", "names a photo in the results, such as 'x/north/1.jpg'"),
        ("file,site\na/x/north/1.jpg,N\nb/x/north/1.jpg,S", "could be any of several rows"),
        ("file,site\n1.jpg,Orléans", "line 2: not UTF-8"),
    ],
)
def test_invalid_metadata_error_names_cause(site_results, tmp_path, text, message):
    (table := tmp_path / "sites.csv").write_bytes(text.encode("cp1252"))
    with pytest.raises(SquareonError, match=re.escape(message)):
        summarize_results([site_results], group_by=["site"], metadata_path=table)


@pytest.mark.parametrize(("count", "total"), [(0, 4), (4, 4), (81, 263)])
def test_pass_rate_interval_matches_scipy(count, total):
    tally = Tally(Counter({"pass": count, "fail": total - count}))
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert tally.pass_rate_interval == pytest.approx(expected, abs=1e-6)


def test_percentage_never_rounds_to_all_or_none():
    assert list(map(format_percentage, [0, 1e-5, 0.99999, 1])) == [
        "0.0%",
        "<0.1%",
        ">99.9%",
        "100.0%",
    ]


def test_page_describes_photos_and_gives_no_instructions(site_results):
    page = render_page(summarize_results([site_results]), title="<May>", result_names=[]).decode()
    assert "<h1>&lt;May&gt;</h1>" in page
    assert f"<time>{datetime.date.today()}</time>" in page
    assert "Profile <b>pose</b>" in page
    assert 'Head yaw <mark class="fail">-40° ±2</mark> <small>allowed: ±10°</small>' in page
    assert not re.search(r"\byour?\b", page, re.IGNORECASE)


@pytest.mark.parametrize("path", sorted(RELEASED_DIRECTORY.glob("*.jsonl")), ids=lambda p: p.name)
def test_released_results_are_listed_whole(path):
    summary, reports = summarize_results([path]), list(read_reports(path))
    assert summary.overall.total == len(reports)
    page = render_page(summary, title="", result_names=[]).decode()
    assert page.count('class="file"') == sum(r.verdict in LISTED_VERDICTS for r in reports)


def test_invalid_input_error_names_cause(site_results, samples, squareon, tmp_path):
    (truncated := tmp_path / "r.jsonl").write_bytes(site_results.read_bytes()[:-20])
    for path, message in (samples / "angles.csv", "not a squareon record"), (truncated, "line 4"):
        process = squareon("report", path)
        assert process.returncode == 2
        assert message in process.stderr


def test_command_escapes_names_and_counts_skipped_files(archive, squareon):
    page = squareon("report", *["out/results.jsonl"] * 2, cwd=archive).stdout
    assert "Of 15 photos" in page
    assert "results.jsonl: 2 (photos/angles.csv, zip://angles.csv::batch.zip)" in page
    assert "&lt;script&gt;.jpg" in page
    assert "<script" not in page
    assert "<img" not in page


def test_missing_thumbnails_are_explained(archive, squareon, tmp_path):
    command = "report", archive / "out/results.jsonl", "--thumbnails"
    process = squareon(*command, cwd=tmp_path)
    assert "<img" not in process.stdout
    assert "No photo: cannot read the file: No such file" in process.stdout
    assert "--photos names the folder" in process.stderr

    shutil.copytree(archive, tmp_path / "moved")
    (tmp_path / "moved/photos/leaning.jpg").write_bytes(
        (archive / "photos/square.jpg").read_bytes()
    )
    page = squareon(*command, "--photos", "moved", cwd=tmp_path).stdout
    assert "photos/leaning.jpg: the file has changed since it was checked" in page
    assert page.count("<img") == page.count('class="file"') - 1


@pytest.mark.parametrize("width", [360, 1200])
def test_page_in_browser(archive, squareon, tmp_path, width):
    options = "--group-by", "folder", "--thumbnails", "-o", tmp_path / "report.html"
    squareon("report", "out/results.jsonl", *options, cwd=archive)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 500})
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.click(".tile.fail")
        expect(page.locator("#fail tbody tr").first).to_be_in_viewport()
        image = page.locator("#fail img").nth(6)
        image.click()
        assert image.bounding_box()["height"] == 500
        image.click()
        assert image.bounding_box()["height"] < 150
        expect(page.locator("#fail tbody tr").first).not_to_be_in_viewport()
        expect(page.locator("#fail h2")).to_be_in_viewport()
        if width > 800:
            expect(page.locator("#fail thead th").first).to_be_in_viewport()
