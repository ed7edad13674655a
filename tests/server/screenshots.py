"""Screenshots of every view: `PYTHONPATH=. python tests/server/screenshots.py FOLDER`."""

import csv
import sys
from pathlib import Path

from browsing import PHONE_VIEWPORT, launch_themed_browser, press_button, show_scene

from benchmarks.serving import start_server
from squareon.scoring import compute_cosine_score

SAMPLES = Path(__file__).parents[2] / "samples"
SETUPS = {
    "": ("chromium", "light", {"width": 1200, "height": 818}),
    "-phone": ("firefox", "dark", PHONE_VIEWPORT),
}


def visit_views(page, url):
    """Walk through the page, and yield a name at each view."""
    with (SAMPLES / "angles.csv").open() as table:
        yaws = {row["file"]: float(row["shoulder_yaw"]) for row in csv.DictReader(table)}
    page.goto(f"{url}/?kiosk&language=de&idle-timeout=20")
    page.evaluate("capture.server = '/missing'")
    press_button(page, "Kamera starten")
    page.wait_for_selector("[data-code=request_failed]")
    yield "kiosk-error"
    page.evaluate("capture.server = ''; window.isCameraFrozen = true")
    press_button(page, "Kamera starten")
    page.wait_for_selector("[data-code=camera_stalled]")
    yield "kiosk-stalled"
    page.goto(f"{url}/?manual-delay=2")
    page.wait_for_selector(".gauge")
    yield "welcome"
    show_scene(page, "corner")
    press_button(page, "Start the camera")
    page.wait_for_selector("[data-code=shift_right]")
    yield "framing"
    show_scene(page, "turned")
    page.wait_for_selector("[data-code=turn_body_right]")
    page.get_by_role("button", name="Take it anyway").wait_for()
    yield "camera"
    page.select_option("#profile", "uk-passport")
    press_button(page, "Take it anyway")
    page.wait_for_selector("[data-code=result_fail]")
    yield "failed"
    show_scene(page, "frontal")
    press_button(page, "Retake")
    page.wait_for_selector("[data-code=result_pass]")
    yield "captured"
    page.click("nav [href='#photos']")
    yield "drop"
    page.set_input_files("#files", [SAMPLES / name for name in yaws])
    page.locator(".card").nth(len(yaws) - 1).wait_for()
    yield "photos"
    page.click("text=body_turned.jpg")
    page.wait_for_selector("#reference table")
    yield "details"
    page.keyboard.press("Escape")
    page.click("nav [href='#labels']")
    page.fill("#rater", "A")
    for number, name in enumerate(sorted(yaws)):
        if number == 1:
            yield "labels"
        button = page.locator("#scale button").nth(round(10 * compute_cosine_score(yaws[name])))
        button.click()
    yield "rated"
    page.click("#manage-labels")
    yield "stored"
    page.keyboard.press("Escape")
    page.click("#toggle-agreement")
    page.wait_for_selector(".plots img")
    yield "agreement"


if __name__ == "__main__":
    with start_server() as url:
        for suffix, (browser_name, color_scheme, viewport) in SETUPS.items():
            with launch_themed_browser(browser_name, color_scheme) as create_context:
                page = create_context(viewport).new_page()
                for name in visit_views(page, url):
                    page.wait_for_timeout(300)
                    page.screenshot(path=Path(sys.argv[1]) / f"{name}{suffix}.png")
