import asyncio
import base64
import csv
import io
import json
import tempfile

import httpx
import pytest
from PIL import Image

from benchmarks.serving import start_server
from squareon.server.access import AccessPolicy
from squareon.server.app import create_app
from squareon.server.engine import Engine


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--method", "paper", "--threshold", 0.6], {"method": "paper", "threshold": 0.6}),
        (
            ["--profile", "icao", "--skip", "eye_line", "--limit", "file_size=:9", "--measure-all"],
            {"profile": "icao", "skip": "eye_line", "limit": "file_size=:9", "measure_all": True},
        ),
        (
            ["--shoulder-yaw", 45, "--ignore", "head", "--mirrored"],
            {"shoulder_yaw": 45, "ignore": "head", "mirrored": True},
        ),
    ],
)
def test_assess_record_equals_cli_record(api, squareon, photo, tmp_path, flags, options):
    Image.open(io.BytesIO(photo)).resize((2400, 3000)).save(tmp_path / "large.jpg")
    for name, content in {"a.jpg": photo, "truncated.jpg": photo[:3000], "empty.jpg": b""}.items():
        (tmp_path / name).write_bytes(content)
    names = ["a.jpg", "large.jpg", "truncated.jpg", "empty.jpg"]
    lines = squareon("check", *names, "--format", "jsonl", *flags, cwd=tmp_path).stdout.splitlines()

    for name, line, status in zip(names, lines, [200, 200, 422, 422], strict=True):
        content = (tmp_path / name).read_bytes()
        raw = api.post("/v1/assess", content=content, params=options | {"file": name})
        form = api.post("/v1/assess", files={"file": (name, content)}, params=options)
        inspection = api.post("/v1/inspect", files={"file": (name, content)}, params=options).json()
        assert (raw.status_code, form.status_code) == (status, status)
        assert bool(inspection.pop("preview", None)) == (status == 200)
        assert raw.json() == form.json() == inspection == json.loads(line)


def test_results_csv_equals_cli_csv(api, squareon, samples, photo):
    file = str(samples / "body_turned.jpg")
    record = api.post("/v1/assess", content=photo, params={"method": "paper", "file": file}).json()
    actual_rows = list(csv.reader(api.post("/v1/results.csv", json=[record]).text.splitlines()))
    run = squareon("check", file, "--method", "paper", "--format", "csv")
    header, row = csv.reader(run.stdout.splitlines())
    assert actual_rows[0] == header
    assert actual_rows[1] == row


@pytest.mark.parametrize(
    ("path", "request_", "expected_status", "expected_message"),
    [
        ("assess", {"content": b"invalid"}, 422, "not an image"),
        ("assess", {"content": b"P6 20000 20000 255 "}, 413, "megapixels"),
        ("assess", {"files": {"photo": b"invalid"}}, 400, "'file'"),
        ("assess", {"files": {"file": b"x"}, "data": {"method": "paper"}}, 400, "query string"),
        ("assess", {"headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ("assess?method=best", {}, 422, "method"),
        ("assess?sholder_yaw=3", {}, 422, "sholder_yaw"),
        ("assess?head_yaw=nan", {}, 422, "head_yaw"),
        ("assess?method=paper&head_yaw=3", {}, 422, "no limits"),
        ("assess?profile=site.toml", {}, 422, "profile"),
        ("assess?pose_model=model.tflite", {}, 422, "pose_model"),
        ("assess?limit=head_yaw=9:1", {}, 422, "head_yaw"),
        ("assess?skip=hat", {}, 422, "skip"),
        ("assess?threshold=0.5", {}, 422, "threshold"),
        ("results.csv", {"json": [{"file": "a.jpg"}]}, 422, "method"),
        ("labels.csv", {"json": [{"file": "a", "rater": "A", "label": 2}]}, 422, "label"),
        ("agreement", {"json": [{"file": "a", "rater": "A", "label": 1}]}, 422, "score"),
    ],
)
def test_invalid_request_returns_error(api, path, request_, expected_status, expected_message):
    reply = api.post(f"/v1/{path}", **request_)
    assert reply.status_code == expected_status
    assert expected_message in reply.json()["error"]


def test_results_csv_escapes_invalid_unicode(api, assessor):
    records = json.dumps([assessor.create_error_report("caf\udce9.jpg", "unreadable").to_dict()])
    headers = {"Content-Type": "application/json"}
    assert "caf\\udce9.jpg" in api.post("/v1/results.csv", content=records, headers=headers).text


def test_agreement_uses_mean_label(api):
    rows = [("a", "A", 0.7, 0.9), ("a", "B", 0.9, 0.9), ("b", "A", 0.2, 0.5), ("c", "A", 1, None)]
    ratings = [dict(zip(("file", "rater", "label", "score"), row, strict=True)) for row in rows]
    reply = api.post("/v1/agreement", json=ratings).json()
    assert [reply[name] for name in ("n", "tp", "tn", "fp", "fn")] == [2, 1, 1, 0, 0]
    assert reply["mae"] == pytest.approx(0.2)
    assert reply["raters"]["ratings"] == 2


def test_openapi_describes_record_and_docs_pages_are_disabled(api, photo):
    schema = api.get("/openapi.json").json()
    record = api.post("/v1/assess", content=photo).json()
    assert schema["components"]["schemas"]["Record"]["properties"].keys() == record.keys()
    assert "shoulder_yaw" in [
        p["name"] for p in schema["paths"]["/v1/assess"]["post"]["parameters"]
    ]
    assert [api.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_large_upload_is_not_spooled_to_disk(assessor, photo, monkeypatch):
    async def post():
        app = create_app(Engine(assessor, workers=1), AccessPolicy())
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            files = {"file": photo + bytes(5_000_000)}
            return await client.post("http://localhost/v1/assess", files=files)

    spooled = []
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda file: spooled.append(1))
    assert asyncio.run(post()).status_code == 200
    assert not spooled


def test_requests_are_not_logged(photo):
    log = io.StringIO()
    with start_server(log=log) as url, httpx.Client(base_url=url, trust_env=False) as client:
        for content, status in ((photo, 200), (b"invalid", 422)):
            assert client.post("/v1/assess?file=a.jpg", content=content).status_code == status
        form = {"Content-Type": "multipart/form-data; boundary=b"}
        assert client.post("/v1/assess", content=photo, headers=form).status_code == 400
    assert log.getvalue() == ""


def test_crop_returns_file_with_its_record(api, samples, photo):
    with Image.open(samples / "square.jpg") as image:
        image.resize((1600, 2000)).save(buffer := io.BytesIO(), "JPEG")
    url = "/v1/crop?profile=uk-passport"
    reply = api.post(f"{url}&sheet=10x15", content=buffer.getvalue()).json()
    cropped, sheet = (base64.b64decode(reply.pop(key)["jpeg"]) for key in ("photo", "sheet"))
    assert reply == api.post("/v1/assess?profile=uk-passport", content=cropped).json()
    assert Image.open(io.BytesIO(sheet)).size == (3543, 2362)
    response = api.post(url, content=photo)
    assert (response.status_code, response.json()["error_code"]) == (422, "too_few_pixels")
    assert response.json()["advice"][0]["code"] == "use_more_pixels"


def test_catalog_describes_checks_and_profiles(api):
    checks = {check["id"]: check for check in api.get("/v1/checks").json()}
    profiles = {profile["name"]: profile for profile in api.get("/v1/profiles").json()}
    assert (checks["head_yaw"]["title"], checks["head_yaw"]["unit"]) == ("Head yaw", "°")
    assert profiles["icao"]["ranges"]["head_yaw"] == {"min": -5, "max": 5}
    assert profiles["icao"]["ranges"].keys() <= checks.keys()
