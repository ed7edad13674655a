"""examples/portal as docs/portal.md runs it: its backend, nginx and squareon, on free ports."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest
from browsing import focus_by_keyboard, press_button, render_scene
from playwright.sync_api import expect

from benchmarks.serving import start_server
from squareon import Assessor
from tests.batch.batch_helpers import find_free_ports, start_module, wait_until

EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples/portal"
PROFILE = "uk-passport"


class Deployment(NamedTuple):
    portal_url: str
    proxy_origin: str
    proxy_directory: Path
    output_directory: Path


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def running_deployment(tmp_path_factory, token):
    ports = portal_port, proxy_port = find_free_ports(2)
    portal_url, proxy_origin = (f"http://127.0.0.1:{port}" for port in ports)
    directory = tmp_path_factory.mktemp("portal")
    deployment = Deployment(portal_url, proxy_origin, directory, directory / "applications")
    environment = os.environ | {
        "SQUAREON_TOKEN": token,
        "SQUAREON_URL": f"{proxy_origin}/photo",
        "PORTAL_PROFILE": PROFILE,
        "PORTAL_OUTPUT_DIRECTORY": str(deployment.output_directory),
    }
    with ExitStack() as stack:
        backend = "uvicorn", "--app-dir", EXAMPLE_DIRECTORY, "--port", portal_port, "app:app"
        stack.enter_context(start_module(*backend, env=environment))
        options = "--token", token, "--base-path", "/photo", "--allow-origin", portal_url
        server_url = stack.enter_context(start_server(*options))
        configuration = (EXAMPLE_DIRECTORY / "nginx.conf").read_text()
        configuration = configuration.replace("http://127.0.0.1:8000", server_url)
        (directory / "nginx.conf").write_text(configuration.replace(":8080;", f":{proxy_port};"))
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        arguments = "-p", directory, "-e", "stderr", "-c", "nginx.conf", "-g", "master_process off;"
        stack.callback(stack.enter_context(subprocess.Popen([nginx, *arguments])).terminate)
        wait_until(lambda: all(map(is_listening, ports)))
        yield deployment


@pytest.fixture
def deployment(running_deployment):
    shutil.rmtree(running_deployment.output_directory, ignore_errors=True)
    return running_deployment


@pytest.fixture
def visitor(deployment):
    """A client of the portal that has opened the form."""
    with httpx.Client(base_url=deployment.portal_url, timeout=60, trust_env=False) as client:
        client.get("/").raise_for_status()
        yield client


def test_camera_photo_reaches_backend(deployment, camera_page, token):
    page = camera_page
    page.goto(deployment.portal_url)
    assert token not in page.content()
    focus_by_keyboard(page.get_by_label("Full name"))
    page.keyboard.type("<Ada>")
    press_button(page, "Start the camera")
    element = page.locator("squareon-capture")
    expect(element).to_have_attribute("data-verdict", "pass")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expected_sha256 = element.evaluate("element => element.record.sha256")
    press_button(page, "Send the application")
    expect(page.get_by_text("Thank you, <Ada>.")).to_be_visible()

    directory = deployment.output_directory / page.locator("code").inner_text()
    record = json.loads((directory / "application.json").read_text())["record"]
    assert hashlib.sha256((directory / "photo.jpg").read_bytes()).hexdigest() == expected_sha256
    assert (record["sha256"], record["verdict"]) == (expected_sha256, "pass")
    assert record["settings"]["profile"] == PROFILE


def test_backend_ignores_forged_record(deployment, visitor):
    assessor = Assessor(profile=PROFILE)
    valid_record = assessor.crop(render_scene("frontal")).report.to_dict()
    fields = {"name": "Ada", "photo_record": json.dumps(valid_record)}
    response = visitor.post("/", data=fields, files={"photo": render_scene("turned")})
    assert response.status_code == 422
    assert "Turn your body" in response.text
    assert not deployment.output_directory.exists()


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [(b"%PDF-1.7", "must be a JPEG"), (render_scene("frontal")[:5000], "damaged or truncated")],
    ids=["pdf", "truncated"],
)
def test_backend_refuses_unreadable_photo(deployment, visitor, content, expected_message):
    response = visitor.post("/", data={"name": "Ada"}, files={"photo": content})
    assert response.status_code == 422
    assert expected_message in response.text
    assert not deployment.output_directory.exists()


def test_tokens_of_one_session_share_client(visitor):
    def get_client_id():
        return visitor.post("/token").json()["token"].partition(".")[0]

    first_id = get_client_id()
    visitor.get("/")
    assert get_client_id() == first_id
    visitor.cookies.clear()
    assert visitor.post("/token").status_code == 403
    visitor.get("/")
    assert get_client_id() != first_id


def test_proxy_passes_host_and_large_body_without_temporary_file(deployment, token, photo):
    temporary_directory = deployment.proxy_directory / "temp"
    modified_time = temporary_directory.stat().st_mtime_ns  # nginx unlinks its files at once
    headers = {"Authorization": f"Bearer {token}", "Origin": deployment.proxy_origin}
    base_url = f"{deployment.proxy_origin}/photo"
    with httpx.Client(base_url=base_url, headers=headers, timeout=60, trust_env=False) as client:
        response = client.post("/v1/assess", content=photo + bytes(5_000_000))
        assert response.json()["reasons"] == ["shoulders_turned"]
        assert client.get("/openapi.json").json()["servers"] == [{"url": "/photo"}]
    assert temporary_directory.stat().st_mtime_ns == modified_time
