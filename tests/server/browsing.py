"""Launches and drives Chromium and Firefox, with a simulated camera."""

import base64
import csv
import functools
import io
import os
import re
import shutil
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import Image, ImageSequence
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import CLIP

FRAME_RATE = 30  # at which Chromium plays an MJPEG file
END_POSE_DURATION_FACTOR = 2  # times as long in the first and last poses, for a busy machine
CAMERA_SIZE = 1440, 1080
PHONE_VIEWPORT = {"width": 390, "height": 720}
MAX_TAB_COUNT = 20
TIMEOUT_SECONDS = 60  # generous, for a loaded machine

expect.set_options(timeout=1000 * TIMEOUT_SECONDS)

# Playwright's own preferences turn off updates and most telemetry; these turn off the rest.
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "browser.download.alwaysOpenPanel": False,  # the panel would take the next key
    "browser.download.panel.shown": True,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.dns.disabled": True,  # the tests use only 127.0.0.1
    "nimbus.rollouts.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.unified": False,
}
# Returns 0 if `target` has the focus, and else the sign of its offset from the focused element.
COMPARE_WITH_FOCUS = """target => {
  const flatten = (root) => [...(root?.querySelectorAll("*") ?? [])]
    .flatMap((element) => [element, ...flatten(element.shadowRoot)]);
  const [elements, active] = [flatten(document), document.activeElement];
  const focused = active.shadowRoot?.activeElement ?? active;
  return Math.sign(elements.indexOf(target) - elements.indexOf(focused));
}"""


def write_camera_file(directory, size, marked=False):
    """A clip for Chromium's fake device, of a person who turns from 40° to square.

    A mark is a black square in the top left corner, which shows whether a copy is mirrored.
    """
    path = directory / "camera.mjpeg"
    with Image.open(CLIP) as clip, path.open("wb") as file:
        for number, frame in enumerate(ImageSequence.Iterator(clip)):
            image = frame.convert("RGB").resize(size, Image.Resampling.LANCZOS)
            if marked:
                image.paste("black", (0, 0, 40, 40))
            image.save(jpeg := io.BytesIO(), "JPEG", quality=92)
            seconds = frame.info["duration"] / 1000
            seconds *= END_POSE_DURATION_FACTOR if number in (0, clip.n_frames - 1) else 1
            file.write(jpeg.getvalue() * round(seconds * FRAME_RATE))
    return path


def launch_browser(browser_type, flags, **options):
    return browser_type.launch(executable_path=shutil.which("chromium"), args=flags, **options)


@contextmanager
def launch_chromium(camera):
    """`--deny-permission-prompts` refuses the camera unless a test has granted it."""
    flags = [
        "--disable-gpu",
        "--deny-permission-prompts",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with sync_playwright() as playwright:
        yield launch_browser(playwright.chromium, flags)


@contextmanager
def launch_themed_browser(name, color_scheme, **options):
    """Yield a function that opens a browser context with `color_scheme` and a simulated camera."""
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = launch_browser(playwright.chromium, ["--disable-gpu"], **options)
        else:
            scheme_index = ["dark", "light"].index(color_scheme)
            browser = playwright.firefox.launch(
                channel="moz-firefox",  # an unpatched Firefox, over WebDriver BiDi
                executable_path=shutil.which("firefox-esr") or shutil.which("firefox"),
                firefox_user_prefs=FIREFOX_PREFERENCES
                | {"layout.css.prefers-color-scheme.content-override": scheme_index},
                env=os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},  # or the server is ignored
                **options,
            )

        def create_context(viewport=PHONE_VIEWPORT):
            context = browser.new_context(viewport=viewport, color_scheme=color_scheme)
            script = Path(__file__).with_name("simulated_camera.js").read_text()
            context.add_init_script(f"{script}\nshowScene('{_encode_scene('frontal')}');")
            context.set_default_timeout(1000 * TIMEOUT_SECONDS)
            return context

        with browser:
            yield create_context


@functools.cache
def render_scene(name, size=CAMERA_SIZE):
    """The JPEG of a camera's frame: "frontal", "turned", "distant", "corner", "edge" or "empty"."""
    with Image.open(CLIP) as clip:
        clip.seek(0 if name == "turned" else clip.n_frames - 1)
        frame = clip.convert("RGB")
    # The frame's left and top edge and its width, in the clip's pixels.
    left, top, width = {
        "distant": (-340, -510, 1320),
        "corner": (-740, -510, 1320),
        "edge": (270, 0, 480),
        "empty": (0, -480, 480),
    }.get(name, (80, 0, 480))
    canvas = Image.new("RGB", (width, width * 3 // 4), frame.getpixel((0, 0)))
    canvas.paste(frame, (-left, -top))
    canvas.resize(size, Image.Resampling.LANCZOS).save(jpeg := io.BytesIO(), "JPEG", quality=92)
    return jpeg.getvalue()


def _encode_scene(name):
    return base64.b64encode(render_scene(name)).decode()


def show_scene(page, name):
    """Put a scene of `render_scene` in front of the simulated camera, until the next navigation."""
    page.evaluate("jpeg => showScene(jpeg)", _encode_scene(name))


def focus_by_keyboard(locator):
    """Move the focus to `locator` with Tab or Shift+Tab."""
    expect(locator).to_be_visible()
    for _ in range(MAX_TAB_COUNT):
        if not (direction := locator.evaluate(COMPARE_WITH_FOCUS)):
            return
        locator.page.keyboard.press("Tab" if direction > 0 else "Shift+Tab")
    raise AssertionError(f"{locator} is not reachable within {MAX_TAB_COUNT} presses of Tab")


def press_button(page, name):
    focus_by_keyboard(page.get_by_role("button", name=name, exact=True))
    page.keyboard.press("Enter")


def trigger_download(scope, button):
    """Press a button in a page or a locator by keyboard, and return the download that it starts."""
    locator = scope.get_by_role("button", name=button)
    with locator.page.expect_download() as download:
        locator.press("Enter")
    return download.value


def wait_for_jpeg(directory):
    """The content of a complete download. Playwright gets no event for a blob's in Firefox."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        for path in directory.iterdir():
            with suppress(FileNotFoundError):  # a partial file was renamed
                if (content := path.read_bytes()).endswith(b"\xff\xd9"):
                    return content
        time.sleep(0.1)
    raise AssertionError(f"no JPEG arrived in {directory}")


def read_csv(download):
    with download.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@contextmanager
def answer_dialog(page, expected_text, *, accept, is_required=True):
    """Accept or dismiss the block's dialog, whose type or message must contain `expected_text`."""
    texts = []

    def answer(dialog):
        texts.append(f"{dialog.type} {dialog.message}")
        dialog.accept() if accept else dialog.dismiss()

    page.on("dialog", answer)
    yield
    page.remove_listener("dialog", answer)
    assert len(texts) == 1 or not (texts or is_required)
    assert all(expected_text in text for text in texts)


@contextmanager
def hold_requests(page, pattern):
    """Delay the requests whose URL matches the regular expression until the block ends."""
    routes = []
    page.route(re.compile(pattern), lambda route: routes.append(route))
    yield
    for route in routes:
        route.continue_()
