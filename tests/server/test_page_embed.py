"""<squareon-capture> as a field of another site's form: in each browser, at phone width."""

import base64
import hashlib
import io
import json
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from browsing import press_button, render_scene, show_scene
from PIL import Image
from playwright.sync_api import expect

from benchmarks.serving import start_server
from squareon.core.registry import CHECKS, Group

# The token is set before the element is defined, and a listener records each event's type.
FORM_PAGE = """<!doctype html><html lang="{language}"><meta name="viewport" content="width=390">
<style>:root {{ color-scheme: light dark }}</style>
<script type="module" src="{server}/embed.js"></script>
<form><fieldset id="fields">
  <squareon-capture id="capture" name="photo" profile="uk-passport" required></squareon-capture>
</fieldset><button type="reset">Reset</button></form>
<script>
  capture.token = "{token}";
  window.events = [];
  for (const type of ["capture", "clear"]) addEventListener(type, (event) => events.push(event));
</script>"""
READ_FORM = """async () => {
  const form = document.forms[0];
  const fields = new FormData(form);
  const photo = fields.get("photo");
  const bytes = photo && new Uint8Array(await photo.arrayBuffer());
  return {
    isValid: form.checkValidity(),
    name: photo?.name,
    base64: bytes && btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")),
    record: fields.get("photo_record"),
    events: events.map(({ type }) => type),
  };
}"""
# The WCAG contrast ratio of the texts in the shadow tree, each against its nearest background.
MEASURE_CONTRASTS = """element => {
  const getLuminance = (color) => color.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const getBackground = (node) => {
    const color = getComputedStyle(node).backgroundColor;
    return color.startsWith("rgba") ? getBackground(node.parentElement) : color;
  };
  const nodes = element.shadowRoot.querySelectorAll(".banner span, .footer :is(li, span)");
  const ratios = [...nodes].filter((node) => node.checkVisibility()).map((node) =>
    getLuminance(getComputedStyle(node).color) / getLuminance(getBackground(node)));
  const surface = getLuminance(getBackground(element.shadowRoot.querySelector(".footer")));
  return { ratios: ratios.map((ratio) => Math.max(ratio, 1 / ratio)), isDark: surface < 0.2 };
}"""


class Site:
    """Another origin, whose only page is the form."""

    def __init__(self, secret):
        site, self.secret, self.html, self.server = self, secret, "", ""

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.end_headers()
                self.wfile.write(site.html.encode())

            def log_message(self, *_):
                pass

        self.listener = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.listener.server_port}"

    def create_token(self, **options):
        headers = {"Authorization": f"Bearer {self.secret}"}
        url = f"{self.server}/v1/tokens"
        response = httpx.post(url, params=options, headers=headers, timeout=60, trust_env=False)
        return response.json()["token"]

    def open_form(self, page, language="en"):
        token = self.create_token()
        self.html = FORM_PAGE.format(server=self.server, language=language, token=token)
        page.goto(self.url)
        return page.locator("squareon-capture")


@pytest.fixture(scope="module")
def site(token):
    site = Site(token)
    # The capture must not depend on how the networks read a rendered face's expression.
    skip_options = [f"--skip={c.id}" for c in CHECKS.values() if c.group is Group.PRESENTATION]
    with site.listener, ThreadPoolExecutor() as pool:
        pool.submit(site.listener.serve_forever)
        try:
            with start_server(
                "--token", token, "--allow-origin", site.url, *skip_options
            ) as site.server:
                yield site
        finally:
            site.listener.shutdown()


def upload_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def test_form_gets_cropped_photo_after_token_renewal(camera_page, site):
    page = camera_page
    element = site.open_form(page)
    assert page.evaluate(READ_FORM)["isValid"] is False
    show_scene(page, "turned")
    element.evaluate("(element, token) => element.token = token", site.create_token(expires_in=3))
    press_button(page, "Start the camera")
    expect(page.locator(".banner")).to_have_attribute("data-code", "token_expired")
    page.evaluate(
        "token => addEventListener('tokenrequired', (event) => event.target.token = token)",
        site.create_token(),
    )
    show_scene(page, "frontal")
    expect(element).to_have_attribute("data-phase", "result")

    form = page.evaluate(READ_FORM)
    content, record = base64.b64decode(form["base64"]), json.loads(form["record"])
    assert (form["isValid"], form["name"], form["events"]) == (True, "photo.jpg", ["capture"])
    assert record["sha256"] == hashlib.sha256(content).hexdigest()
    assert record == page.evaluate("events[0].detail.record")
    assert page.evaluate("events[0].detail.photo === capture.photo && events[0].detail.isCropped")
    width, height = Image.open(io.BytesIO(content)).size
    assert width / height == pytest.approx(35 / 45, abs=0.01)
    expect(element).to_have_attribute("data-verdict", record["verdict"])

    press_button(page, "Reset")
    form = page.evaluate(READ_FORM)
    assert (form["isValid"], form["record"], form["events"]) == (False, None, ["capture", "clear"])
    expect(page.locator("img")).to_have_count(0)


def test_upload_is_cropped_or_delivered_with_its_cause(camera_page, site, photo):
    page = camera_page
    element = site.open_form(page, language="fr-CA")
    expect(page.get_by_role("button", name="Importer une photo")).to_be_visible()
    element.evaluate("element => element.language = 'en'")
    upload_file(page, "notes.jpg", b"not a photo")
    expect(page.locator(".banner")).to_have_attribute("data-code", "file_unreadable")
    assert page.evaluate(READ_FORM)["isValid"] is False

    upload_file(page, "small.jpg", photo)  # too few pixels for the document
    expect(element).to_have_attribute("data-verdict", "fail")
    expect(page.locator(".advice")).to_contain_text("Take the photo again")
    form = page.evaluate(READ_FORM)
    assert (form["name"], base64.b64decode(form["base64"])) == ("small.jpg", photo)

    element.evaluate("element => element.kiosk = true")
    for scheme in ("light", "dark"):
        page.evaluate("scheme => document.documentElement.style.colorScheme = scheme", scheme)
        contrasts = element.evaluate(MEASURE_CONTRASTS)
        assert contrasts["isDark"] is (scheme == "dark")
        assert min(contrasts["ratios"]) >= 4.5

    press_button(page, "Done")
    upload_file(page, "large.jpg", render_scene("frontal"))
    expect(element).to_have_attribute("data-phase", "result")
    assert page.evaluate("[capture.photo.name, events.at(-1).detail.isCropped]") == [
        "photo.jpg",
        True,
    ]


def test_disabled_field_and_invalid_profile_deliver_nothing(camera_page, site):
    page = camera_page
    element = site.open_form(page)
    page.evaluate("fields.disabled = true")
    expect(page.get_by_role("button", name="Start the camera")).to_be_disabled()
    page.evaluate("fields.disabled = false")
    element.evaluate("element => element.profile = '<b>moon-passport'")
    press_button(page, "Start the camera")
    expect(page.locator(".banner")).to_contain_text("The server reported an error: query.profile")
    assert page.evaluate("cameraTracks.map((track) => track.readyState)") == ["ended"]
    assert page.evaluate(READ_FORM)["isValid"] is False
