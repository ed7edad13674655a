import httpx
import pytest
from browsing import launch_chromium, launch_themed_browser, write_camera_file

from benchmarks.serving import start_server


@pytest.fixture(scope="session")
def server():
    with start_server() as url:
        yield url


@pytest.fixture(scope="session")
def token():
    return "a-token-for-these-tests"


@pytest.fixture(scope="session")
def token_server(token):
    with start_server("--token", token, "--allow-host", "Kiosk.test", "--head-yaw", 7) as url:
        yield url


@pytest.fixture
def api(server):
    with httpx.Client(base_url=server, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture(scope="session")
def photo(samples):
    return (samples / "body_turned.jpg").read_bytes()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    camera = write_camera_file(tmp_path_factory.mktemp("camera"), size=(960, 720), marked=True)
    with launch_chromium(camera) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A new page, which must request no other host and violate no Content Security Policy."""
    with browser.new_context() as context:
        page, urls, messages = context.new_page(), [], []
        page.on("request", lambda request: urls.append(request.url.removeprefix("blob:")))
        page.on("console", lambda message: messages.append(message.text))
        yield page
    assert {httpx.URL(url).host for url in urls} == {"127.0.0.1"}
    assert not [message for message in messages if "Content Security Policy" in message]


@pytest.fixture(scope="module", params=[("chromium", "light"), ("firefox", "dark")], ids="-".join)
def camera_setup(request):
    return request.param


@pytest.fixture(scope="module")
def download_directory(camera_setup, tmp_path_factory):
    return tmp_path_factory.mktemp(f"{camera_setup[0]}-downloads")


@pytest.fixture(scope="module")
def create_camera_context(camera_setup, download_directory):
    with launch_themed_browser(*camera_setup, downloads_path=download_directory) as create_context:
        yield create_context


@pytest.fixture
def camera_page(create_camera_context):
    """A page at phone width with a simulated camera, in each browser. No script may throw."""
    with create_camera_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
    assert not errors
