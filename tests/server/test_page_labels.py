import json
import shutil
from pathlib import Path

import pytest
from browsing import answer_dialog, read_csv, trigger_download
from PIL import Image
from playwright.sync_api import expect

DATA_DIRECTORY = Path(__file__).parents[1] / "data"


@pytest.fixture
def page(page, server):
    page.goto(f"{server}/#photos")
    return page


@pytest.fixture
def create_batch(tmp_path, samples):
    """Writes distinct photos, whose names are the same in every batch."""

    def create(name, count):
        (directory := tmp_path / name).mkdir()
        for index in range(count):
            with Image.open(samples / ("square.jpg", "body_turned.jpg")[index % 2]) as image:
                image.save(directory / f"{index:02}.jpg", comment=f"{name} {index}")
        return directory

    return create


def load_photos(page, directory, *, as_directory=False):
    """Reload the page, add the photos, and open the Labels view."""
    page.get_by_role("link", name="Photos", exact=True).click()
    with answer_dialog(page, "beforeunload", accept=True, is_required=False):
        page.reload()
    files = sorted(directory.iterdir())
    page.set_input_files(*(("#folder", directory) if as_directory else ("#files", files)))
    expect(page.locator(".card")).to_have_count(len(files))
    page.get_by_role("link", name="Labels").press("Enter")
    expect(page.locator("#labels-view")).to_be_visible()


def set_rater(page, rater):
    page.fill("#rater", rater)
    page.keyboard.press("Enter")


def press_when_enabled(page, keys):
    for key in keys:
        page.wait_for_function(
            "() => document.querySelector('#scale [aria-disabled=false]')?.checkVisibility()"
        )
        page.keyboard.press(key)


def export_labels(page):
    rows = read_csv(trigger_download(page, "Export labels"))
    return [(row["file"], row["rater"], float(row["label"])) for row in rows]


def run_evaluate(squareon, table, directory):
    process = squareon("evaluate", table, "--photos", directory, "--format", "json")
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def test_files_added_again_as_directory_are_same_photos(page, create_batch, squareon):
    directory = create_batch("batch", 20)
    for rater, keys in ("A", "S6"), ("=B", "95"):
        load_photos(page, directory, as_directory=rater == "=B")
        set_rater(page, rater)
        press_when_enabled(page, keys * 10)
    expect(page.locator("#all-rated")).to_contain_text("=B has rated all 20 photos")
    document = run_evaluate(squareon, trigger_download(page, "Export labels").path(), directory)
    assert (document["n"], document["raters"]["ratings"]) == (20, 40)

    page.get_by_role("button", name="Show agreement").click()
    expect(page.locator("#agreement h1")).to_have_text("Agreement on 20 photos")
    values = [float(text) for text in page.locator(".figure").all_inner_texts()[:3]]
    assert values == pytest.approx([document[n] for n in ("pearson_r", "mae", "rmse")], abs=6e-4)
    expect(page.locator(".plots img")).to_have_count(3)
    expect(page.locator(".plots img").last).not_to_have_js_property("naturalWidth", 0)


def test_second_batch_exports_alone_and_first_can_be_managed(page, create_batch, squareon):
    first, second = create_batch("first", 3), create_batch("second", 2)
    for directory, keys in (first, "123"), (second, "89"):
        load_photos(page, directory, as_directory=True)
        set_rater(page, "A")
        press_when_enabled(page, keys)
    assert export_labels(page) == [("second/00.jpg", "A", 0.8), ("second/01.jpg", "A", 0.9)]
    assert run_evaluate(squareon, trigger_download(page, "Export labels").path(), second)["n"] == 2

    page.get_by_role("button", name="Stored labels").click()
    rows = page.locator("#stored-list li")
    expect(rows.locator("b")).to_have_text(["A, folder first", "A, loaded photos", "All"])
    assert [row["label"] for row in read_csv(trigger_download(rows.first, "Export"))] == [
        "0.1",
        "0.2",
        "0.3",
    ]
    for accept, row_count in (False, 3), (True, 1):
        with answer_dialog(page, "Delete 3 labels", accept=accept):
            rows.first.get_by_role("button", name="Delete").click()
        expect(rows).to_have_count(row_count)
    page.keyboard.press("Escape")
    load_photos(page, first)
    expect(page.locator("#position")).to_have_text("Photo 1 of 3 · 3 to rate")


def test_prompt_names_keys_that_save_what_it_says(page, create_batch):
    load_photos(page, create_batch("batch", 3))
    assert "score" not in page.locator("main").inner_text().lower()
    page.keyboard.press("5")
    expect(page.get_by_role("alert")).to_contain_text("rater's name")
    set_rater(page, "A")
    expect(page.locator("#prompt")).to_contain_text(
        "S for square to the camera, 5 for a turn of about 45°, and 0 for side on"
    )
    press_when_enabled(page, page.locator("#prompt b").all_inner_texts())
    assert [label for *_, label in export_labels(page)] == [1, 0.5, 0]


def test_one_label_is_saved_for_each_photo_shown(page, create_batch):
    load_photos(page, create_batch("batch", 4))
    set_rater(page, "A")
    page.locator("#scale button").nth(7).dblclick(delay=250)
    expect(page.locator("#scale button").first).to_be_enabled()
    page.evaluate(  # in one task, so that the time between the keys does not depend on the load
        """for (const key of "10")
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }))"""
    )
    assert export_labels(page) == [("00.jpg", "A", 0.7), ("01.jpg", "A", 0.1)]
    expect(page.locator("#position")).to_have_text("Photo 3 of 4 · 2 to rate")


def test_skipped_photo_is_offered_again_and_undo_restores_labels(page, create_batch):
    load_photos(page, create_batch("batch", 3))
    set_rater(page, "A")
    press_when_enabled(page, ["ArrowRight", "6", "8"])
    expect(page.locator("#position")).to_have_text("Photo 1 of 3 · 1 to rate")
    press_when_enabled(page, "s")
    expect(page.locator("#all-rated")).to_be_visible()
    page.keyboard.press("0")
    page.keyboard.press("ArrowLeft")
    press_when_enabled(page, ["Delete", "2"])
    assert [label for *_, label in export_labels(page)] == [1, 0.6, 0.2]
    for key in ("u", "Control+z", "U"):
        page.keyboard.press(key)
    assert [label for *_, label in export_labels(page)] == [0.6, 0.8]
    expect(page.locator("#position")).to_have_text("Photo 1 of 3 · 1 to rate")


def test_labels_that_version_1_stored_open_whole(page, tmp_path, squareon):
    """Both fixtures come from the page of version 0.1.0."""
    storage = json.loads((DATA_DIRECTORY / "released/local_storage.json").read_text("utf-8"))
    released_export = DATA_DIRECTORY / "released/labels.csv"
    page.evaluate("(entries) => Object.assign(localStorage, entries)", storage)
    for index, path in enumerate(sorted((DATA_DIRECTORY / "back_views").iterdir())[:4]):
        shutil.copy(path, tmp_path / f"{index}.jpg")
    load_photos(page, tmp_path)
    expect(page.locator("#all-rated")).to_contain_text("Équipe B has rated all 4 photos")
    assert export_labels(page) == [
        *(("0.jpg", "A", 1), ("0.jpg", "Équipe B", 0.9), ("1.jpg", "A", 0.1)),
        *(("1.jpg", "Équipe B", 1), ("2.jpg", "A", 0), ("2.jpg", "Équipe B", 0.2)),
        ("3.jpg", "Équipe B", 0.7),
    ]
    page.get_by_role("button", name="Stored labels").click()
    export = trigger_download(page.locator("#stored-list li").last, "Export")
    assert export.path().read_text("utf-8") == released_export.read_text("utf-8")
    assert page.evaluate("({ ...localStorage })") == storage
    assert run_evaluate(squareon, released_export, tmp_path)["raters"]["ratings"] == 6
