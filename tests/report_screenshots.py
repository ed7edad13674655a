"""Screenshots of a grouped report: `python -m tests.report_screenshots DIRECTORY`.

The archive is simulated: altered copies of the samples, which `squareon check` then measures.
"""

import contextlib
import csv
import random
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter
from playwright.sync_api import sync_playwright

from benchmarks.harness import run_squareon

SAMPLES = Path(__file__).parents[1] / "samples"
# For each site: its number of photos, and the probability of each fault.
SITES = {
    "Site A": (160, {"head_turned": 0.03, "chin_down": 0.02, "leaning": 0.02}),
    "Site B": (120, {"body_turned": 0.3, "leaning": 0.08, "chin_down": 0.03}),
    "Site C": (90, {"blur": 0.12, "dark": 0.07, "chin_down": 0.05}),
    "Site D": (30, {"head_turned": 0.1, "back_view": 0.04, "empty": 0.04}),
}


def create_photo(fault, generator):
    path = SAMPLES / f"{fault}.jpg"
    with Image.open(path if path.exists() else SAMPLES / "square.jpg") as sample:
        image = sample.crop((generator.randrange(12), 0, sample.width, sample.height))
    image = ImageEnhance.Brightness(image).enhance(generator.uniform(0.9, 1.1))
    if fault == "blur":
        return image.filter(ImageFilter.GaussianBlur(generator.uniform(2, 4)))
    if fault == "dark":
        return ImageEnhance.Brightness(image).enhance(generator.uniform(0.08, 0.2))
    return image.crop((0, 0, 80, 100)).resize(image.size) if fault == "empty" else image


def write_archive(directory):
    generator, rows = random.Random(0), [("file", "site")]
    for site, (count, faults) in SITES.items():
        weights = [1 - sum(faults.values()), *faults.values()]
        for fault in generator.choices(["square", *faults], weights, k=count):
            rows.append((f"{len(rows):04}.jpg", site))
            create_photo(fault, generator).save(
                directory / rows[-1][0], quality=92, comment=rows[-1][0]
            )
    with (directory.parent / "sites.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def main(output_directory):
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        (photos := Path("photos")).mkdir()
        write_archive(photos)
        run_squareon("check", photos, "--output", "results.jsonl")
        options = "--metadata", "sites.csv", "--group-by", "site", "--thumbnails"
        page_path = output_directory / "report.html"
        page_path.write_bytes(run_squareon("report", "results.jsonl", *options))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for suffix, width, height in ("", 1100, 730), ("-phone", 390, 844):
            page.set_viewport_size({"width": width, "height": height})
            page.goto(page_path.as_uri())
            table = page.locator(".groups").bounding_box()
            clip = {"x": 0, "y": 0, "width": width, "height": table["y"] + table["height"] + 24}
            page.screenshot(
                path=output_directory / f"report{suffix}.png", clip=clip, full_page=True
            )
            page.click(".tile.fail")
            page.screenshot(path=output_directory / f"report-list{suffix}.png")
        page.pdf(path=output_directory / "report.pdf", format="A4")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
