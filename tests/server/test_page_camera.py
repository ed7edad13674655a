from browsing import launch_browser, press_button, trigger_download
from PIL import Image
from playwright.sync_api import expect

from benchmarks.serving import measure_round_trips, start_server

# Records each instruction as it is displayed, because polling could miss one under load.
OBSERVE_INSTRUCTIONS = """() => {
  window.instructions = [];
  const root = document.getElementById("capture").shadowRoot;
  const banner = root.querySelector(".banner");
  new MutationObserver(() => instructions.push({
    code: banner.dataset.code,
    text: banner.textContent,
    arrow: banner.querySelector(".icon").dataset.icon,
    scaleX: new DOMMatrix(getComputedStyle(root.querySelector(".mirror")).transform).a,
    hasLine: Boolean(root.querySelector(".mirror .line")),
  })).observe(banner, { childList: true });
}"""


def test_camera_guides_turned_person_and_captures_photo(page, server, assessor, photo):
    measure_round_trips(server, [photo] * 8)  # warms up the server
    page.context.grant_permissions(["camera"])
    page.goto(server)
    page.evaluate(OBSERVE_INSTRUCTIONS)
    page.get_by_role("button", name="Start the camera").press("Enter")
    expect(page.get_by_role("button", name="Download photo")).to_be_focused()

    instructions = page.evaluate("instructions")
    first = next(instruction for instruction in instructions if instruction["hasLine"])
    assert (first["code"], first["arrow"], first["scaleX"]) == ("turn_body_right", "right", -1)
    assert first["text"].endswith("to your right.")
    codes = [instruction["code"] for instruction in instructions]
    assert codes[codes.index("checking") - 1] == "hold"

    path = trigger_download(page, "Download photo").path()
    with Image.open(path) as captured_image:
        assert captured_image.size == (960, 720)
        assert max(captured_image.getpixel((10, 10))) < 50 < min(captured_image.getpixel((950, 10)))
    assert abs(assessor.assess(path).shoulders.yaw_deg) < 25


def test_denied_camera_shows_error(page, server):
    page.goto(server)
    press_button(page, "Start the camera")
    expect(page.locator(".banner")).to_contain_text("The camera was refused")
    expect(page.get_by_role("button", name="Start the camera")).to_be_focused()


def test_missing_camera_shows_error(browser, server):
    flags = ["--use-fake-device-for-media-stream=device-count=0"]
    with launch_browser(browser.browser_type, flags) as browser_without_camera:
        page = browser_without_camera.new_page(permissions=["camera"])
        page.goto(server)
        press_button(page, "Start the camera")
        expect(page.locator(".banner")).to_contain_text("No camera was found")


def test_page_prompts_for_token_and_stops_camera_on_leave(page, token_server, token):
    page.context.grant_permissions(["camera"])
    page.goto(token_server)
    page.fill("#token", "wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That token was not accepted")).to_be_visible()
    page.fill("#token", token)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator("#gauges .needle")).to_have_count(5)
    expect(page.locator("#gauges")).to_contain_text("limit 7°")
    stream = page.locator("video").evaluate_handle("video => video.srcObject")
    page.get_by_role("link", name="Photos").click()
    expect(page.locator("#drop")).to_be_visible()
    assert stream.evaluate("stream => stream.active") is False


def test_camera_crops_capture_to_document(page, tmp_path):
    (profile := tmp_path / "badge.toml").write_text(
        """
        extends = "pose"
        checks = { head_height = { min = 55, max = 70 }, aspect_ratio = { min = 0.75, max = 0.75 } }
        crop = { width_mm = 30, height_mm = 40, width_px = 150, height_px = 200 }
        """
    )
    page.context.grant_permissions(["camera"])
    with start_server("--profile", profile) as url:
        page.goto(url)
        press_button(page, "Start the camera")
        expect(page.get_by_role("button", name="Download photo")).to_be_focused()
        expect(page.locator("#gauges section").last).to_contain_text("Other checksPass")
        with Image.open(trigger_download(page, "Download photo").path()) as image:
            assert image.size == (150, 200)
