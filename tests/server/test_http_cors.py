"""A real browser calls the API from a page of another origin."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from benchmarks.serving import start_server

ASSESS_SCRIPT = """async ([url, token, bytes]) => {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(url, { method: "POST", headers, body: new Uint8Array(bytes) });
  return response.json();
}"""
STREAM_SCRIPT = """([url, token, bytes]) => new Promise((resolve, reject) => {
  const socket = new WebSocket(url, ["squareon", `bearer.${token}`]);
  socket.onopen = () => socket.send(new Uint8Array(bytes));
  socket.onmessage = ({ data }) => resolve(JSON.parse(data));
  socket.onclose = () => reject(new Error("closed"));
})"""


@pytest.fixture
def portal(tmp_path):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_allowed_page_assesses_streams_and_reads_errors(page, portal, token, photo):
    with start_server("--token", token, "--allow-origin", portal) as url:
        headers = {"Authorization": f"Bearer {token}"}
        reply = httpx.post(f"{url}/v1/tokens", headers=headers, trust_env=False, timeout=60).json()
        page.goto(portal)
        arguments = [reply["token"], list(photo)]
        record = page.evaluate(ASSESS_SCRIPT, [f"{url}/v1/assess", *arguments])
        guidance = page.evaluate(STREAM_SCRIPT, [f"ws{url[4:]}/v1/stream", *arguments])
        error = page.evaluate(ASSESS_SCRIPT, [f"{url}/v1/assess", "wrong", []])
    assert record["advice"][0]["code"] == guidance["instruction"]["code"] == "turn_body_right"
    assert error["error_code"] == "invalid_token"
