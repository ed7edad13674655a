"""The Camera screen as a kiosk: in each browser, at phone width and by keyboard."""

import re
from contextlib import ExitStack

import httpx
import psutil
from browsing import focus_by_keyboard, press_button, show_scene, wait_for_jpeg
from playwright.sync_api import expect

from benchmarks.serving import open_stream, start_server_process
from squareon.messages import get_advice_text, get_section
from squareon.server.admission import MAX_STREAMS

RECORD_OBJECT_URLS = """() => {
  const { createObjectURL, revokeObjectURL } = URL;
  window.objectUrls = new Set();
  URL.createObjectURL = (blob) => [...objectUrls.add(createObjectURL(blob))].at(-1);
  URL.revokeObjectURL = (url) => objectUrls.delete(url) && revokeObjectURL(url);
}"""
LIST_PHOTO_COPIES = """element => Object.entries({
  photo: element.photo,
  record: element.record,
  image: element.shadowRoot.querySelector("img"),
  video: element.shadowRoot.querySelector("video").srcObject,
  announcement: element.shadowRoot.querySelector("[role=status]").textContent,
  objectUrl: objectUrls.size,
  track: cameraTracks.some((track) => track.readyState === "live"),
  gauge: document.querySelector("#gauges .needle"),
}).filter(([, value]) => value).map(([name]) => name)"""
FAIL_UPLOADS = """() => {
  window.realFetch = fetch;
  window.fetch = (url, options) =>
    options.body ? Promise.reject(new TypeError("Failed to fetch")) : realFetch(url, options);
}"""


def start_camera(page, url, scene):
    page.goto(url)
    page.evaluate("capture.idleTimeout = 600")  # so that no test passes or fails by the timeout
    page.evaluate(RECORD_OBJECT_URLS)
    show_scene(page, scene)
    press_button(page, "Start the camera")
    return page.locator("squareon-capture")


def expect_message(page, code):
    expect(page.locator(".banner")).to_have_attribute("data-code", re.compile(f"^({code})$"))


def expect_no_verdict(page):
    expect(page.locator("#gauges :is(.needle, .badge, .allowed)")).to_have_count(0)
    expect(page.locator("[data-verdict=pass]:visible")).to_have_count(0)


def test_photo_stays_in_view_and_done_removes_every_copy(
    camera_page, server, assessor, download_directory
):
    page = camera_page
    element = start_camera(page, server, "turned")
    expect_message(page, "turn_body_right")
    expect(page.locator(".stage")).to_be_in_viewport(ratio=0.99)
    show_scene(page, "frontal")
    expect(element).to_have_attribute("data-verdict", "pass")
    expect(page.get_by_role("button", name="Download photo")).to_be_focused()
    for selector in ("img[alt='Your photo']", ".banner", ".footer"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    press_button(page, "Download photo")
    expected_record = assessor.assess(wait_for_jpeg(download_directory)).to_dict()
    record = element.evaluate("element => element.record")
    assert (record["sha256"], record["checks"]) == (
        expected_record["sha256"],
        expected_record["checks"],
    )
    assert {"photo", "image", "objectUrl", "gauge"} < set(element.evaluate(LIST_PHOTO_COPIES))

    press_button(page, "Done")
    expect(page.get_by_role("button", name="Start the camera")).to_be_focused()
    assert element.evaluate(LIST_PHOTO_COPIES) == []


def test_idle_timeout_removes_photo_and_stops_unattended_camera(camera_page, server):
    page = camera_page
    element = start_camera(page, f"{server}/?kiosk", "frontal")
    expect(element).to_have_attribute("data-phase", "result")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"This photo is removed in 5\d\d s"))
    element.evaluate("element => element.idleTimeout = null")  # the default
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"removed in [1-6]?\d s"))
    element.evaluate("element => element.idleTimeout = 1")
    expect(element).to_have_attribute("data-phase", "idle")
    assert element.evaluate(LIST_PHOTO_COPIES) == []
    expect(page.get_by_role("button")).to_have_text(["Start the camera"])
    expect(page.get_by_role("link")).to_have_count(0)

    show_scene(page, "empty")
    element.evaluate("element => element.idleTimeout = 600")
    press_button(page, "Start the camera")
    expect_message(page, "step_into_view")
    element.evaluate("element => element.idleTimeout = 1")
    expect(element).to_have_attribute("data-phase", "idle")
    assert element.evaluate(LIST_PHOTO_COPIES) == []


def test_take_anyway_delivers_photo_with_true_verdict(camera_page, server):
    page = camera_page
    element = start_camera(page, f"{server}/?manual-delay=600", "turned")
    expect_message(page, "turn_body_right")
    expect(page.get_by_role("button", name="Take it anyway")).to_have_count(0)
    element.evaluate("element => element.manualDelay = 0.5")
    press_button(page, "Take it anyway")
    expect(element).to_have_attribute("data-verdict", "fail")
    expect(page.locator(".banner")).to_have_text("This photo does not pass.")
    expect(page.locator(".advice")).to_contain_text("Turn your body")
    expect(page.get_by_role("button", name="Retake")).to_be_focused()
    expect(page.get_by_role("button", name="Download photo")).to_be_in_viewport()


def test_badly_framed_face_gets_guidance_and_no_capture(camera_page, server):
    page = camera_page
    element = start_camera(page, server, "corner")
    for scene, code in {
        "corner": "shift_right",
        "edge": "shift_left|show_head|show_whole_head",
        "distant": "come_closer",
    }.items():
        show_scene(page, scene)
        expect_message(page, code)
    page.wait_for_timeout(1500)  # longer than a hold
    expect(element).to_have_attribute("data-phase", "live")

    page.evaluate("window.isCameraFrozen = true")
    expect_message(page, "camera_stalled")
    page.evaluate("cameraTracks[0].onended()")
    expect_message(page, "camera_disconnected")
    assert set(element.evaluate(LIST_PHOTO_COPIES)) == {"announcement"}


def test_server_faults_are_named_and_recover_without_reload(camera_page, token):
    page = camera_page
    with start_server_process() as (url, pid):
        element = start_camera(page, url, "turned")
        expect_message(page, "turn_body_right")
        expect(page.locator("#gauges")).to_contain_text("limit 20°")
        psutil.Process(pid).suspend()
        try:
            expect_message(page, "server_timeout")
            expect_no_verdict(page)
        finally:
            psutil.Process(pid).resume()
        expect_message(page, "turn_body_right")
    expect_message(page, "server_unreachable")
    expect_no_verdict(page)

    arguments = "--port", httpx.URL(url).port, "--token", token, "--shoulder-yaw", 17
    with start_server_process(*arguments):
        expect_message(page, "invalid_token")
        expect(page.get_by_role("dialog")).to_have_count(0)
        with ExitStack() as streams:
            for _ in range(MAX_STREAMS):
                streams.enter_context(
                    open_stream(url, subprotocols=["squareon", f"bearer.{token}"])
                )
            press_button(page, "Operator sign-in")
            page.keyboard.type(f"{token}\n")
            expect_message(page, "server_busy")
        expect(page.locator("#gauges")).to_contain_text("limit 17°")
        show_scene(page, "frontal")
        expect(element).to_have_attribute("data-phase", "result")
    assert page.evaluate("cameraTracks.length") == 1
    expect(page.locator("#token")).to_have_value("")


def test_failed_recheck_shows_no_verdict_until_retried(camera_page, server):
    page = camera_page
    element = start_camera(page, server, "turned")
    page.evaluate(FAIL_UPLOADS)
    show_scene(page, "frontal")
    expect_message(page, "upload_failed")
    expect_no_verdict(page)
    expect(page.get_by_role("button", name="Download photo")).to_have_count(0)
    assert element.evaluate("element => element.photo") is None
    page.evaluate("() => { window.fetch = realFetch; }")
    press_button(page, "Try again")
    expect(element).to_have_attribute("data-verdict", "pass")


def test_choices_set_language_and_document_until_done(camera_page, server):
    page = camera_page
    element = start_camera(page, f"{server}/?kiosk", "frontal")
    expect(element).to_have_attribute("data-phase", "result")
    page.select_option("#profile", label="United Kingdom passport")
    expect(element).to_have_attribute("data-phase", "result")
    record = element.evaluate("element => element.record")
    assert record["settings"]["profile"] == "uk-passport"
    assert record["checks"]["aspect_ratio"]["verdict"] == "pass"

    focus_by_keyboard(page.get_by_label("Language"))
    page.keyboard.press("Home")
    press_button(page, get_section("screen", "de")["done"])
    expect(page.get_by_role("button", name="Start the camera")).to_be_visible()
    expect(page.locator("#profile")).to_have_value("")


def test_screen_is_translated(camera_page, server):
    page, texts = camera_page, get_section("screen", "de")
    page.goto(f"{server}/?language=de-AT")
    show_scene(page, "distant")
    press_button(page, texts["start"])
    expect(page.locator(".banner")).to_have_text(get_advice_text("come_closer", None, "de"))
    expect(page.locator("#gauges")).to_contain_text(texts["shoulders"])
    for tag in ("es", "fr", "pt"):
        page.select_option("#language", tag)
        expect(page.locator(".banner")).to_have_text(get_advice_text("come_closer", None, tag))
        expect(page.get_by_role("button", name=get_section("screen", tag)["stop"])).to_be_visible()
