import http.client
import json
import select
import socket
import time
from contextlib import ExitStack

import httpx
import pytest

from squareon.server.admission import MAX_BODY_BYTES, MAX_BUFFERED_BYTES, MAX_REQUESTS


@pytest.fixture
def uploads(api, photo):
    """Closes its connections, and then expects the server to accept requests again."""
    with ExitStack() as stack:
        yield stack
    deadline = time.monotonic() + 30
    while api.post("/v1/assess", content=photo).status_code != 200:
        assert time.monotonic() < deadline


@pytest.fixture
def begin_upload(server, uploads):
    """Sends a request's headers, and returns the connection."""

    def begin(*headers, path="/v1/assess"):
        address = "127.0.0.1", httpx.URL(server).port
        connection = uploads.enter_context(socket.create_connection(address, timeout=60))
        lines = [f"POST {path} HTTP/1.1", "Host: localhost", *headers, "", ""]
        connection.sendall("\r\n".join(lines).encode())
        return connection

    return begin


def read_response(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.load(response)["error"]


def test_oversized_content_length_is_rejected_before_body(begin_upload):
    connection = begin_upload(f"Content-Length: {MAX_BODY_BYTES + 1}")
    assert read_response(connection) == (413, "the file is over the limit of 100 MB")


def test_oversized_chunked_body_is_rejected_early(begin_upload):
    connection = begin_upload("Transfer-Encoding: chunked")
    connection.sendall(b"%x\r\n" % (2 * MAX_BODY_BYTES) + bytes(MAX_BODY_BYTES + 1))
    assert read_response(connection)[0] == 413


def test_request_limit_returns_503_while_health_responds(api, begin_upload, photo):
    for _ in range(MAX_REQUESTS):
        assert b" 100 " in begin_upload("Content-Length: 9", "Expect: 100-continue").recv(99)
    reply = api.post("/v1/assess", content=photo)
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    assert api.get("/health").is_success


def test_health_responds_while_large_table_is_parsed(api, begin_upload, photo):
    record = api.post("/v1/assess", content=photo).content + b","
    body = b"[" + record * (37_000_000 // len(record))  # unterminated: parsing is the only work
    connection = begin_upload(f"Content-Length: {len(body)}", path="/v1/results.csv")
    connection.sendall(body)
    for _ in range(3):
        assert api.get("/health").is_success
    assert not select.select([connection], [], [], 0)[0]
    assert read_response(connection)[0] == 422


def test_buffered_byte_limit_returns_503(begin_upload):
    connections = [begin_upload(f"Content-Length: {MAX_BODY_BYTES}") for _ in range(3)]
    for connection in connections:
        connection.sendall(bytes(MAX_BUFFERED_BYTES // 3 + 1))
    readable, _, _ = select.select(connections, [], [], 60)
    assert read_response(readable[0])[0] == 503
