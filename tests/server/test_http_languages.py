import json

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.serving import open_stream, start_server
from squareon.messages import list_languages
from squareon.server.languages import negotiate_language


@pytest.mark.parametrize(
    ("header", "expected_language"),
    [
        ("de-AT,de;q=0.9,en;q=0.8", "de"),
        ("en;q=0.5, it, FR ; Q=0.7", "fr"),
        ("es,pt", "es"),
        ("de;q=0", None),
        ("de;q=high,pt;q=0.1", "pt"),
        ("*", None),
        ("", None),
    ],
)
def test_negotiate_language(header, expected_language):
    assert negotiate_language(header) == expected_language


@given(st.text("defnrq;=,-.01 *é"))
def test_negotiate_language_returns_available_language(header):
    assert negotiate_language(header) in (None, *list_languages())


@pytest.mark.parametrize(
    ("query", "header", "expected_advice", "expected_title"),
    [
        ("", "it", "Turn your body", "Shoulder yaw"),
        ("", "de-DE,en;q=0.5", "Drehen Sie Ihren Körper", "Schulterdrehung"),
        ("?language=es", "de", "Gire el cuerpo", "Giro de los hombros"),
    ],
)
def test_query_overrides_header(api, server, photo, query, header, expected_advice, expected_title):
    headers = {"Accept-Language": header}
    record = api.post(f"/v1/assess{query}", content=photo, headers=headers).json()
    assert record["advice"][0]["text"].startswith(expected_advice)
    assert api.get(f"/v1/checks{query}", headers=headers).json()[0]["title"] == expected_title
    with open_stream(server, query, additional_headers=headers) as stream:
        stream.send(photo)
        assert json.loads(stream.recv(60))["instruction"] == record["advice"][0]


def test_unknown_language_is_rejected(api):
    for response in (api.post("/v1/assess?language=it"), api.get("/v1/checks?language=it")):
        assert (response.status_code, response.json()["error_code"]) == (422, "invalid_option")


def test_server_defaults_to_user_language(tmp_path, monkeypatch, photo):
    (tmp_path / "it").mkdir()
    (tmp_path / "it/texts.toml").write_text('advice.turn_body_right = "Ruoti di {degrees} gradi."')
    assert "it" not in list_languages()  # this process keeps its cached catalogue
    monkeypatch.setenv("SQUAREON_MESSAGES", str(tmp_path))
    with (
        start_server("--language", "it") as url,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
    ):
        assert "it" in client.get("/v1/settings").json()["languages"]
        record = client.post("/v1/assess", content=photo).json()
        assert record["advice"][0]["text"].startswith("Ruoti di ")
        record = client.post("/v1/assess?method=paper", content=photo).json()
        assert record["settings"]["language"] == "it"
