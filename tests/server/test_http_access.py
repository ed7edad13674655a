import json
import socket
import ssl
import subprocess

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from benchmarks.serving import open_stream, start_server
from squareon import SettingsError
from squareon.server.access import AccessPolicy


def send_get(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False, timeout=60)


def get_handshake_status(url, **options):
    with pytest.raises(InvalidStatus) as error, open_stream(url, **options):
        pass
    return error.value.response.status_code


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_validation(api, headers, expected_status):
    assert api.get("/v1/settings", headers=headers).status_code == expected_status


def test_stream_rejects_foreign_origin_or_host(server):
    assert get_handshake_status(server, origin="http://other.test") == 403
    with socket.create_connection(("127.0.0.1", httpx.URL(server).port)) as connection:
        assert get_handshake_status("http://other.test", sock=connection) == 403


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "kiosk.test"])
def test_non_loopback_host_requires_token(host, token):
    with pytest.raises(SettingsError, match="needs a token"):
        AccessPolicy(frozenset({host}))
    assert token not in repr(AccessPolicy(frozenset({host}), token))


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--allow-host", "kiosk.test"], "needs a token"),
        (["--token", "short"], "16 or more"),
        (["--base-path", "photo"], "--base-path must be"),
        (["--tls-cert", "missing.pem"], "TLS certificate"),
    ],
)
def test_invalid_serve_option_exits_2(squareon, flags, expected_message):
    run = squareon("serve", "--port", 0, *flags)
    assert run.returncode == 2
    assert expected_message in run.stderr


def test_token_is_required_for_api_but_not_for_page(token_server, token):
    url = f"{token_server}/v1/settings"
    assert send_get(url).status_code == 401
    assert send_get(url, Authorization=f"Bearer {token}x").status_code == 401
    assert send_get(url, Authorization=f"Bearer {token}", Host="kiosk.test").status_code == 200
    assert send_get(f"{token_server}/health").json()["status"] == "ok"
    assert send_get(token_server).status_code == 200
    assert get_handshake_status(token_server) == 401


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_health_accepts_any_host(api, method):
    assert api.request(method, "/health", headers={"Host": "pod.test:8000"}).status_code == 200


def test_metrics_require_allowed_host_or_token(server, token_server, token):
    assert send_get(f"{server}/metrics", Host="pod.test").status_code == 403
    assert send_get(f"{token_server}/metrics", Host="pod.test").status_code == 401
    headers = {"Host": "pod.test", "Authorization": f"Bearer {token}"}
    assert send_get(f"{token_server}/metrics", **headers).status_code == 200


def test_base_path_is_in_openapi_and_keeps_token_required(token):
    with start_server("--base-path", "/photo/", "--token", token) as url:
        schema = send_get(f"{url}/openapi.json").json()
        assert send_get(f"{url}/v1/settings").status_code == 401
        assert get_handshake_status(url) == 401
        assert send_get(f"{url}/v1/settings", Authorization=f"Bearer {token}").status_code == 200
        assert all(
            send_get(url + path).is_success
            for path in ("/", "/health", "/static/api.js", "/embed.js", "/messages.js")
        )
    assert schema["servers"] == [{"url": "/photo"}]
    assert schema["components"]["securitySchemes"]["bearer"] == {"type": "http", "scheme": "bearer"}
    assert schema["security"] == [{"bearer": []}]
    assert schema["paths"]["/health"]["get"]["security"] == []


def test_request_options_override_server_options(token_server, token, photo):
    headers = {"Authorization": f"Bearer {token}"}
    with open_stream(token_server, "?head_roll=3", additional_headers=headers) as stream:
        stream.send(photo)
        limits = json.loads(stream.recv())["report"]["settings"]["limits"]
    assert (limits["head_yaw"], limits["head_roll"], limits["shoulder_yaw"]) == (7, 3, 20)


def test_server_supports_tls(tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    output_flags = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *output_flags], check=True, capture_output=True)
    with start_server("--tls-cert", certificate, "--tls-key", key) as url:
        context = ssl.create_default_context(cafile=certificate)
        assert url.startswith("https://")
        assert httpx.get(f"{url}/health", verify=context, trust_env=False, timeout=60).is_success
