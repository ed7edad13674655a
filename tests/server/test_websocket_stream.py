import io
import json

import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from benchmarks.serving import open_stream, start_server
from squareon.server.stream import MAX_FRAME_BYTES


def test_stream_drops_stale_frames(server, photo):
    with open_stream(server) as stream:
        for _ in range(100):
            stream.send(photo)
        frame_numbers = [-1]
        while frame_numbers[-1] != 99:
            frame_numbers.append(json.loads(stream.recv(60))["frame"])
    assert frame_numbers == sorted(frame_numbers)
    assert len(frame_numbers) < 100


@pytest.mark.parametrize("content", [b"invalid", b"", "text"])
def test_invalid_frame_keeps_stream_open(server, photo, assessor, content):
    with open_stream(server) as stream:
        stream.send(content)
        assert json.loads(stream.recv(60)).keys() == {"error", "error_code", "frame"}
        stream.send(photo)
        reply = json.loads(stream.recv(60))
    assert reply["frame"] == 1
    assert reply["report"]["shoulders"] == assessor.assess(photo).to_dict()["shoulders"]


def test_oversized_frame_closes_stream(server):
    with open_stream(server) as stream, pytest.raises(ConnectionClosedError):
        stream.send(bytes(MAX_FRAME_BYTES + 1))
        stream.recv(60)


@pytest.mark.parametrize("query", ["?head_yaw=0", "?head_yaw=wide"])
def test_invalid_option_rejects_handshake_and_probe(server, api, query):
    with pytest.raises(InvalidStatus) as error, open_stream(server, query):
        pass
    assert error.value.response.status_code == 422
    assert b"head_yaw" in error.value.response.body
    assert api.get(f"/v1/stream{query}").content == error.value.response.body
    assert api.get("/v1/stream?camera_size=1920").status_code == 204


def test_settings_follow_bundled_profile_only(api):
    assert api.get("/v1/settings").json()["crop"] is None
    assert api.get("/v1/settings?profile=icao").json()["crop"]["width_mm"] == 35
    assert api.get("/v1/settings?profile=icao.toml").json()["error_code"] == "invalid_option"


def test_disconnect_and_rejection_are_not_logged(photo):
    log = io.StringIO()
    with start_server(log=log) as url:
        for count in range(5):
            with open_stream(url) as stream:
                for _ in range(count):
                    stream.send(photo)
        with pytest.raises(InvalidStatus), open_stream(url, origin="http://other.test"):
            pass
    assert log.getvalue() == ""
