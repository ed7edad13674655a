import asyncio
import json
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus

from benchmarks.serving import open_stream
from squareon.core.errors import TableError
from squareon.server.access import AccessPolicy
from squareon.server.app import create_app
from squareon.server.engine import Engine
from squareon.server.errors import HttpErrorCode
from squareon.server.json_arrays import MAX_ITEM_LENGTH, parse_json_array

JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda children: st.lists(children) | st.dictionaries(st.text(), children),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("path", "arguments", "expected_status", "expected_code"),
    [
        ("assess", {"files": {"photo": b"x"}}, 400, "invalid_form"),
        ("assess", {"headers": {"Host": "other.test"}}, 403, "host_not_allowed"),
        ("assess", {"headers": {"Origin": "http://other.test"}}, 403, "origin_not_allowed"),
        ("missing", {}, 404, "not_found"),
        ("settings", {}, 405, "method_not_allowed"),
        ("assess", {"content": b"P6 20000 20000 255 "}, 413, "too_large"),
        ("assess", {}, 422, "empty_file"),
        ("assess?head_yaw=wide", {}, 422, "invalid_option"),
        ("assess?head_yaw=0", {}, 422, "invalid_option"),
        ("assess?head_yaw=5&head_yaw=50", {}, 422, "repeated_option"),
        ("assess?limit=head_yaw=-5:&limit=head_yaw=:5", {}, 422, "invalid_option"),
        ("crop?file=a&file=a", {}, 422, "repeated_option"),
        ("results.csv", {"json": {}}, 422, "invalid_body"),
        ("results.csv", {"json": [1]}, 422, "invalid_body"),
        ("results.csv", {"content": b"[\xff]"}, 422, "invalid_body"),
        ("results.csv", {"content": b"[" * 100_000}, 422, "invalid_body"),
        ("labels.csv", {"json": [{"file": "a"}]}, 422, "invalid_body"),
        ("agreement", {"json": []}, 422, "invalid_body"),
    ],
)
def test_error_has_code(api, path, arguments, expected_status, expected_code):
    response = api.post(f"/v1/{path}", **arguments)
    assert (response.status_code, response.json()["error_code"]) == (expected_status, expected_code)


def test_unexpected_exception_has_code_and_hides_message(assessor, photo, monkeypatch):
    def raise_error(*arguments):
        raise RuntimeError("private detail")

    async def post_photo():
        app = create_app(Engine(assessor, workers=1), AccessPolicy())
        transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.post("http://localhost/v1/assess", content=photo)

    monkeypatch.setattr(Engine, "run", raise_error)
    response = asyncio.run(post_photo())
    assert (response.status_code, response.json()["error_code"]) == (500, "internal_error")
    assert "private" not in response.text


def test_error_codes_are_documented():
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
    assert [code for code in HttpErrorCode if f"`{code}`" not in manual] == []


def test_limit_and_skip_are_repeatable(api, photo):
    query = "limit=head_yaw=-1:1&limit=head_roll=-2:2&skip=head_yaw&skip=head_roll"
    settings = api.post(f"/v1/assess?{query}", content=photo).json()["settings"]
    assert (settings["limits"]["head_yaw"], settings["limits"]["head_roll"]) == (1, 2)
    assert settings["skip"] == ["head_yaw", "head_roll"]


def test_stream_rejects_repeated_option(server):
    with pytest.raises(InvalidStatus) as error, open_stream(server, "?ignore=head&ignore=head"):
        pass
    assert json.loads(error.value.response.body)["error_code"] == "repeated_option"


@given(st.lists(JSON_VALUES), st.sampled_from([None, 0, 2]), st.booleans())
def test_parse_json_array_equals_json_loads(items, indent, ensure_ascii):
    content = json.dumps(items, indent=indent, ensure_ascii=ensure_ascii).encode()
    assert list(parse_json_array(b" " + content + b"\n", lambda item: item)) == items


@pytest.mark.parametrize(
    "text",
    ["", "]", "[", "[1", "[1,]", "[,1]", "[1 2]", "[1[2]", "[1]]", "[]1", "[1],[2]"],
)
def test_parse_json_array_rejects_invalid_json(text):
    with pytest.raises(TableError):
        list(parse_json_array(text.encode(), str))


def test_parse_json_array_rejects_oversized_item():
    with pytest.raises(TableError, match=r"body\.1: .* over 65536 characters"):
        list(parse_json_array(json.dumps(["a", "a" * MAX_ITEM_LENGTH]).encode(), str))
