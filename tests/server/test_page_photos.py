import json
import shutil
from unicodedata import normalize

import pillow_heif
import pypdfium2
import pytest
from browsing import answer_dialog, hold_requests, read_csv, trigger_download
from PIL import Image
from playwright.sync_api import expect

from squareon.core.registry import CHECKS
from squareon.core.results import Report
from squareon.messages import get_title

UNSAFE_NAME = "=<img src=x> é, 'b' #1&.jpg"


@pytest.fixture
def directory(tmp_path, samples):
    directory = tmp_path / "batch"
    (directory / "inner").mkdir(parents=True)
    shutil.copy(samples / "body_turned.jpg", directory / "inner/turned.jpg")
    with Image.open(samples / "square.jpg") as square:
        square.save(directory / "a.jp2")
        pillow_heif.from_pillow(square).save(directory / "b.heic")
    (directory / "broken.jpg").write_text("junk")
    (directory / "notes.txt").write_text("not a photo")
    return directory


@pytest.fixture
def page(page, server):
    page.goto(f"{server}/#photos")
    return page


def drop_directory(page, directory):
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(directory)], "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": event_type, "x": 400, "y": 250, "data": data}
        )


def test_chosen_directory_gives_cards(page, directory):
    page.set_input_files("#folder", directory)
    expect(page.locator("#progress-text")).to_have_text(
        "Checked 4 of 4 photos. Skipped 1 other file."
    )
    for name in ("a.jp2", "b.heic"):
        card = page.locator(".card", has_text=name)
        expect(card.locator("img")).to_have_js_property("naturalWidth", 400)
        expect(card.locator(".ink.line")).to_have_count(1)
    expect(page.locator(".card", has_text="broken")).to_contain_text("Unreadable")
    expect(page.locator(".card", has_text="inner/turned")).to_contain_text("Turn your body")


def test_dropped_directory_exports_same_records_as_check(page, directory, samples, squareon):
    with Image.open(samples / "leaning.jpg") as image:
        for index, image_format in enumerate(["JPEG", "PNG", "TIFF", "WEBP", "JPEG2000", "BMP"]):
            image.save(directory / f"scan {index + 8}", image_format)
    for name in ("Z.dat", "inner-2.jpg", "._a.jpg"):
        shutil.copy(directory / "b.heic", directory / name)
    (directory / "empty").touch()
    with Image.open(samples / "square.jpg") as image:
        image.save(directory / "scan.pdf")
    with pypdfium2.PdfDocument.new() as document:
        document.new_page(200, 200)
        document.save(directory / "blank.pdf")
    drop_directory(page, directory)
    expect(page.locator("#progress-text")).to_have_text(
        "Checked 13 of 13 photos. Skipped 4 other files."
    )
    for name in ("results.csv", "results.jsonl"):
        squareon("check", "batch", "--output", name, cwd=directory.parent)
    expected_csv = (directory.parent / "results.csv").read_bytes()
    assert trigger_download(page, "Export CSV").path().read_bytes() == expected_csv
    expected, actual = (
        list(map(json.loads, path.read_text().splitlines()))
        for path in (
            directory.parent / "results.jsonl",
            trigger_download(page, "Export JSON").path(),
        )
    )
    assert actual == expected


def test_cards_sort_and_filter(page, directory):
    drop_directory(page, directory)
    names = page.locator(".card .name")
    expect(names).to_have_count(4)
    page.select_option("#sort", "score")
    expect(names.first).to_have_text("batch/inner/turned.jpg")
    page.select_option("#sort", "verdict")
    expect(names.first).to_have_text("batch/broken.jpg")
    page.get_by_role("button", name="Unreadable 1").click()
    expect(names).to_have_text(["batch/broken.jpg"])
    page.get_by_role("button", name="All 4").click()
    page.fill("#search", "HEIC")
    expect(names).to_have_text(["batch/b.heic"])


@pytest.mark.parametrize("query", ["José", normalize("NFD", "JOSÉ"), "jose"])
def test_search_matches_decomposed_name(page, photo, query):
    names = [normalize("NFD", "José.jpg"), "Jo.jpg"]
    page.set_input_files("#files", [{"name": n, "mimeType": "", "buffer": photo} for n in names])
    expect(page.locator(".card")).to_have_count(2)
    page.fill("#search", query)
    expect(page.locator(".card .name")).to_have_text(names[:1])


def test_details_show_one_verdict_and_paper_as_reference(page, samples):
    page.set_input_files("#files", samples / "head_turned.jpg")
    page.locator(".card .name").press("Enter")
    details = page.locator("#details")
    expect(details.locator("#reference th[scope=col]").last).to_have_text(
        "The paper's method (reference)"
    )
    expect(details.locator(".badge")).to_have_text(["Fail"])
    assert "Pass" not in details.inner_text()
    model, paper = details.locator("tr", has_text="Left visibility").locator("td").all_inner_texts()
    assert model == "–"
    assert 0 < float(paper) <= 1
    page.keyboard.press("Escape")
    expect(page.locator(".card .name")).to_be_focused()


def test_card_and_details_show_each_checks_value_and_range(page, samples):
    page.set_input_files("#files", samples / "head_turned.jpg")
    card = page.locator(".card")
    expect(card).to_have_count(1)
    report = Report.from_dict(json.loads(trigger_download(page, "Export JSON").path().read_text()))
    yaw = report.checks["head_yaw"]
    expected_text = f"Head yaw {yaw.value:+.1f}° ±{yaw.error:.1f} allowed: ±10°"
    expect(card.locator(".violations li", has_text="Head yaw")).to_have_text(expected_text)
    card.locator(".name").click()
    rows = page.locator("#details table").first.locator("tbody tr")
    expect(rows.locator("th")).to_have_text(list(map(get_title, report.checks)))
    expected_ranges = [CHECKS[i].format_range(report.settings.ranges[i]) for i in report.checks]
    expect(rows.locator("td:last-child")).to_have_text(expected_ranges)


def test_file_name_is_escaped(page, photo):
    page.set_input_files("#files", {"name": UNSAFE_NAME, "mimeType": "image/jpeg", "buffer": photo})
    expect(page.locator(".card .name")).to_have_text(UNSAFE_NAME)
    assert read_csv(trigger_download(page, "Export CSV"))[0]["file"] == f"'{UNSAFE_NAME}"


def test_queue_survives_unreachable_server(page, samples):
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    page.set_input_files("#files", sorted(samples.glob("*.jpg"))[:3])
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.locator("#resume")).to_be_visible()
    page.context.set_offline(False)
    page.click("#resume")
    expect(page.locator(".card")).to_have_count(3)


@pytest.mark.parametrize("name", ["3.jpg", "3"])
def test_moved_file_gets_unreadable_card(page, directory, samples, name):
    directory = directory / "inner"
    for other_name in ("1.jpg", "2.jpg", name):
        shutil.copy(samples / "square.jpg", directory / other_name)
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)  # keeps the files in the queue
    page.set_input_files("#folder", directory)
    expect(page.locator("#resume")).to_be_visible()
    (directory / name).rename(directory.parent / name)
    page.context.set_offline(False)
    page.click("#resume")
    expect(page.locator(".card")).to_have_count(4)
    expect(page.locator(".card", has_text="Unreadable")).to_contain_text(["it was moved"])
    expect(page.locator("#problem")).to_be_hidden()
    error_codes = [row["error_code"] for row in read_csv(trigger_download(page, "Export CSV"))]
    assert error_codes == ["", "", "unreadable_file", ""]


def test_export_during_run_asks_for_confirmation(page, samples):
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    with hold_requests(page, "file=square"):
        page.set_input_files("#files", [samples / "leaning.jpg", samples / "square.jpg"])
        expect(page.locator(".card")).to_have_count(1)
        with answer_dialog(page, "1 file not checked yet", accept=False):
            page.click("#export-json")
        with answer_dialog(page, "Export anyway?", accept=True):
            assert len(read_csv(trigger_download(page, "Export CSV"))) == 1
    expect(page.locator(".card")).to_have_count(2)
    assert len(read_csv(trigger_download(page, "Export CSV"))) == len(downloads) == 2


def test_clear_and_reload_ask_until_results_are_exported(page, samples):
    cards = page.locator(".card")
    page.set_input_files("#files", samples / "square.jpg")
    with answer_dialog(page, "have not been exported", accept=False):
        page.click("#clear")
    with answer_dialog(page, "beforeunload", accept=False), page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    expect(cards).to_have_count(1)
    trigger_download(page, "Export JSON")
    page.click("#clear")  # Playwright would dismiss a dialog
    expect(cards).to_have_count(0)
