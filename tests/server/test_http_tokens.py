import asyncio
import socket
import time
from contextlib import ExitStack
from datetime import datetime

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from benchmarks.serving import open_stream, start_server
from squareon import SettingsError
from squareon.server import admission
from squareon.server.access import AccessPolicy
from squareon.server.app import create_app
from squareon.server.cors import normalize_origin
from squareon.server.engine import Engine
from squareon.server.tokens import TokenOptions, TokenSigner

SECRET = "a-secret-for-these-tests"
PORTAL = "https://portal.test"
SIGNER = TokenSigner(SECRET)


@pytest.fixture(scope="module")
def portal_server():
    with start_server("--token", SECRET, "--allow-origin", "https://Portal.test:443/") as url:
        yield url


@pytest.fixture
def client(portal_server):
    with httpx.Client(base_url=portal_server, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def create_token(client):
    def create(**options):
        response = client.post("/v1/tokens", params=options, headers=create_headers(SECRET))
        return response.raise_for_status().json()["token"]

    return create


@pytest.fixture
def stall_upload(client):
    """Starts an upload that never sends its body, and returns the first status."""
    with ExitStack() as stack:

        def stall(token, length=9):
            address = "127.0.0.1", client.base_url.port
            connection = stack.enter_context(socket.create_connection(address, timeout=60))
            connection.sendall(
                f"POST /v1/assess HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
                f"Content-Length: {length}\r\nExpect: 100-continue\r\n\r\n".encode()
            )
            return int(connection.recv(99).split()[1])

        yield stall
    idle_line, deadline = 'active_requests{route="/v1/assess"} 0.0', time.monotonic() + 60
    while idle_line not in client.get("/metrics", headers=create_headers(SECRET)).text:
        assert time.monotonic() < deadline


def create_headers(token, **headers):
    return {"Authorization": f"Bearer {token}", **headers}


def get_error(response):
    return response.status_code, response.json()["error_code"]


def open_browser_stream(url, token):
    return open_stream(url, origin=PORTAL, subprotocols=["squareon", f"bearer.{token}"])


def test_token_assesses_from_allowed_origin(client, create_token, photo):
    headers = create_headers(create_token(), Origin=PORTAL)
    response = client.post("/v1/assess", content=photo, headers=headers)
    assert (response.status_code, response.json()["image"]["byte_count"]) == (200, len(photo))
    assert response.headers["Access-Control-Allow-Origin"] == PORTAL
    assert "Access-Control-Allow-Credentials" not in response.headers


def test_token_response_states_expiry_and_hides_client(client):
    start_time = time.time()
    reply = client.post("/v1/tokens?client=erika-m", headers=create_headers(SECRET)).json()
    expiry_time = datetime.fromisoformat(reply["expires_at"]).timestamp()
    assert start_time + 900 <= expiry_time <= time.time() + 901
    assert SIGNER.read_claims(reply["token"]).expiry_time == expiry_time  # in another process
    assert "erika-m" not in reply["token"]


@pytest.mark.parametrize("query", ["expires_in=0", "expires_in=3601", "lifetime=5", "client="])
def test_invalid_token_option_is_rejected(client, query):
    response = client.post(f"/v1/tokens?{query}", headers=create_headers(SECRET))
    assert get_error(response) == (422, "invalid_option")


@pytest.mark.parametrize("path", ["/v1/tokens", "/v1/results.csv", "/v1/agreement", "/metrics"])
def test_token_cannot_use_privileged_route(client, create_token, path):
    response = client.post(path, headers=create_headers(create_token()))
    assert get_error(response) == (403, "token_not_allowed")


@pytest.mark.parametrize(
    ("token", "expected_error"),
    [
        (SECRET, (403, "token_not_allowed")),
        ("a.b.c", (401, "invalid_token")),
        (TokenSigner(SECRET + "2").create_token(TokenOptions()).token, (401, "invalid_token")),
    ],
    ids=["secret", "malformed", "other_secret"],
)
def test_allowed_origin_can_read_token_error(client, token, expected_error):
    response = client.get("/v1/settings", headers=create_headers(token, Origin=PORTAL))
    assert get_error(response) == expected_error
    assert response.headers["Access-Control-Allow-Origin"] == PORTAL


@pytest.mark.parametrize("origin", ["http://portal.test", f"{PORTAL}:1", f"{PORTAL}.test", "null"])
def test_other_origin_is_rejected(client, create_token, origin):
    preflight = {"Origin": origin, "Access-Control-Request-Method": "POST"}
    for response in (
        client.options("/v1/assess", headers=preflight),
        client.post("/v1/assess", headers=create_headers(create_token(), Origin=origin)),
    ):
        assert get_error(response) == (403, "origin_not_allowed")
        assert "Access-Control-Allow-Origin" not in response.headers


def test_preflight_needs_no_token(client):
    headers = {
        "Origin": PORTAL,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    response = client.options("/v1/assess", headers=headers).raise_for_status()
    assert response.headers["Access-Control-Allow-Headers"] == "authorization"


def test_defaults_are_closed(api):
    assert get_error(api.post("/v1/tokens")) == (403, "tokens_disabled")
    with pytest.raises(SettingsError, match="needs a token"):
        AccessPolicy(origins=frozenset({PORTAL}))


@pytest.mark.parametrize("url", ["*", "null", "portal.test", "https://*.test", f"{PORTAL}/form"])
def test_normalize_origin_rejects_invalid_url(url):
    with pytest.raises(SettingsError, match="--allow-origin must be"):
        normalize_origin(url)


def test_expiry_closes_stream_and_rejects_requests(portal_server, client, create_token):
    token = create_token(expires_in=3)
    with (
        open_browser_stream(portal_server, token) as stream,
        pytest.raises(ConnectionClosedError) as error,
    ):
        stream.recv(60)
    assert (error.value.rcvd.code, error.value.rcvd.reason) == (1008, "token_expired")
    time.sleep(max(0, SIGNER.read_claims(token).expiry_time - time.time()))
    response = client.get("/v1/settings", headers=create_headers(token))
    assert get_error(response) == (401, "token_expired")


def test_stalled_uploads_block_only_their_client(client, create_token, stall_upload, photo):
    statuses = [stall_upload(create_token(client="a")) for _ in range(admission.MAX_REQUESTS)]
    assert statuses == [100, 100] + [429] * (admission.MAX_REQUESTS - 2)
    headers = create_headers(create_token(client="b"))
    assert client.post("/v1/assess", content=photo, headers=headers).status_code == 200


def test_tokens_leave_capacity_for_secret(create_token, stall_upload):
    limit = admission.ALL_CLIENTS_QUOTA.requests
    tokens = [create_token() for _ in range(limit + 1)]
    assert list(map(stall_upload, tokens)) == [100] * limit + [503]
    assert stall_upload(SECRET) == 100


def test_token_has_lower_size_limit(create_token, stall_upload):
    length = admission.MAX_CLIENT_BODY_BYTES + 1
    assert (stall_upload(create_token(), length), stall_upload(SECRET, length)) == (413, 100)


def test_stream_limit_applies_to_each_token(portal_server, create_token):
    token = create_token()
    with ExitStack() as stack:
        for stream_token in (token, token, create_token()):
            stack.enter_context(open_browser_stream(portal_server, stream_token))
        with pytest.raises(InvalidStatus) as error:
            stack.enter_context(open_browser_stream(portal_server, token))
    assert error.value.response.status_code == 429


def test_rate_limit_applies_to_each_token(client, create_token):
    headers, limit = create_headers(create_token()), admission.MAX_CLIENT_REQUESTS_PER_WINDOW
    # The requests may span two windows.
    responses = [client.get("/v1/settings", headers=headers) for _ in range(2 * limit + 1)]
    assert all(response.is_success for response in responses[:limit])
    rejection = next(response for response in responses if not response.is_success)
    assert get_error(rejection) == (429, "rate_limited")
    assert 1 <= int(rejection.headers["Retry-After"]) <= 61
    assert client.get("/v1/settings", headers=create_headers(create_token())).is_success


@pytest.mark.parametrize(
    ("chunk_count", "expected_error"), [(2, (408, "upload_timeout")), (3, (429, "rate_limited"))]
)
def test_failed_upload_releases_quota(assessor, monkeypatch, chunk_count, expected_error):
    async def stall_body(chunk_count):
        for _ in range(chunk_count):
            yield bytes(5)
        await asyncio.Event().wait()

    async def post_bodies():
        app = create_app(Engine(assessor, workers=1), AccessPolicy(token=SECRET))
        headers = create_headers(SIGNER.create_token(TokenOptions()).token)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=headers) as client:
            bodies = stall_body(chunk_count), bytes(10)
            return [
                get_error(await client.post("http://localhost/v1/assess", content=body))
                for body in bodies
            ]

    monkeypatch.setattr(admission, "CLIENT_IDLE_TIMEOUT_SECONDS", 0.01)
    monkeypatch.setattr(admission, "CLIENT_QUOTA", admission.Quota(1, 1, bytes=10))
    assert asyncio.run(post_bodies()) == [expected_error, (422, "unsupported_format")]


@given(st.data())
def test_altered_token_has_no_other_claims(data):
    token = SIGNER.create_token(TokenOptions(client="a")).token
    index = data.draw(st.integers(0, len(token) - 1))
    altered_token = token[:index] + data.draw(st.text(max_size=2)) + token[index + 1 :]
    assert SIGNER.read_claims(altered_token) in (None, SIGNER.read_claims(token))
