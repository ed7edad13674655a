"""URLs, against a real S3 server."""

import functools
import http.server
import json
import os
import signal
import threading
from contextlib import closing

import pytest
import s3fs
from batch_helpers import (
    create_tar,
    create_zip,
    remove_name,
    start_module,
    wait_for_records,
)
from s3_server import (
    ACCESS_KEY,
    SECRET_KEY,
    FaultyProxy,
    create_client_environment,
    find_executable,
    start_s3_server,
)

from squareon.batch.results_file import read_reports
from squareon.batch.run import assess_inputs
from squareon.io.images import Photo
from squareon.io.sources import storage
from squareon.io.sources.source import ImageSource

PHOTO_COUNT = 1010  # S3 lists 1,000 keys in a page
POSE = "--profile", "pose"


@pytest.fixture(scope="module")
def photos(samples):
    """Small files with distinct content, by name."""
    thumbnails = [Photo(path).encode_thumbnail(200) for path in sorted(samples.glob("*.jpg"))]
    return {
        f"{index:04} é+.jpg": thumbnails[index % len(thumbnails)] + str(index).encode()
        for index in range(PHOTO_COUNT)
    }


@pytest.fixture(scope="module")
def expected_records(photos, pose_assessor):
    return [remove_name(pose_assessor.assess(content)) for content in photos.values()]


@pytest.fixture(scope="module")
def s3_port(tmp_path_factory, photos):
    if not find_executable():
        pytest.skip("needs SeaweedFS's `weed`, which .ci/run installs")
    with (
        start_s3_server(tmp_path_factory.mktemp("s3")) as port,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in create_client_environment(port).items():
            patch.setenv(name, value)
        client = s3fs.S3FileSystem(
            key=ACCESS_KEY, secret=SECRET_KEY, endpoint_url=f"http://127.0.0.1:{port}"
        )
        client.mkdir("bucket")
        few = dict(list(photos.items())[:3])
        client.pipe(
            {f"bucket/all/{name}": content for name, content in photos.items()}, batch_size=8
        )
        client.pipe({f"bucket/few/{name}": content for name, content in few.items()})
        client.pipe(
            {
                "bucket/mixed/a.zip": create_zip(few),
                "bucket/mixed/b/c.tar": create_tar(few),
                "bucket/mixed/b/d.tgz": create_tar(few, "gz"),
                "bucket/mixed/empty.jpg": b"",
                "bucket/mixed/no_suffix": next(iter(few.values())),
                "bucket/mixed/notes.txt": b"text",
            }
        )
        yield port


@pytest.fixture
def proxy(s3_port):
    with closing(FaultyProxy(s3_port)) as proxy:
        yield proxy


@pytest.fixture
def environment(proxy):
    return os.environ | create_client_environment(proxy.port)


def read_records(path):
    reports = sorted(read_reports(path), key=lambda report: report.file)
    return list(map(remove_name, reports))


@pytest.mark.parametrize("source", ["photos", "photos.zip", "photos.tar.gz", "s3://bucket/all"])
def test_source_records_match_after_kill_and_resume(
    source, photos, expected_records, tmp_path, squareon, request
):
    environment = request.getfixturevalue("environment") if "://" in source else None
    (tmp_path / "photos").mkdir()
    for name, content in photos.items():
        (tmp_path / "photos" / name).write_bytes(content)
    (tmp_path / "photos.zip").write_bytes(create_zip(photos))
    (tmp_path / "photos.tar.gz").write_bytes(create_tar(photos, "gz"))

    arguments = "check", source, "-o", (output := tmp_path / "r.jsonl"), "--workers", 2, *POSE
    with start_module("squareon", *arguments, cwd=tmp_path, env=environment) as process:
        wait_for_records(output, 200)
        process.send_signal(signal.SIGKILL)
    assert output.read_bytes().count(b"\n") < PHOTO_COUNT
    process = squareon(*arguments, "--resume", cwd=tmp_path, env=environment)
    assert "were checked before" in process.stderr
    assert read_records(output) == expected_records
    if environment:
        requests = request.getfixturevalue("proxy").requests
        assert any(b"continuation-token" in data for data in requests)


def test_bucket_with_archives_and_other_files(environment, expected_records, tmp_path, squareon):
    output = tmp_path / "r.jsonl"
    inputs = "s3://bucket/mixed/", "s3://bucket/few/*1 é+.jpg", "s3://bucket/missing"
    process = squareon("check", *inputs, "-o", output, *POSE, env=environment)
    reports = list(read_reports(output))
    assert list(map(remove_name, reports[:9])) == expected_records[:3] * 3
    assert reports[0].file == "zip://0000 é+.jpg::s3://bucket/mixed/a.zip"
    assert [(report.file, report.error_code) for report in reports[9:]] == [
        ("s3://bucket/mixed/empty.jpg", "empty_file"),
        ("s3://bucket/mixed/no_suffix", None),
        ("s3://bucket/few/0001 é+.jpg", None),
        ("s3://bucket/missing", "unreadable_file"),
    ]
    assert "not a photo: s3://bucket/mixed/notes.txt" in process.stderr

    process = squareon("check", reports[4].file, "--format", "jsonl", *POSE, env=environment)
    assert json.loads(process.stdout) == reports[4].to_dict()
    page = squareon("report", output, "--thumbnails", env=environment).stdout
    assert page.count("<img") == sum(r.verdict not in ("pass", "error") for r in reports) > 0


def test_dropped_connections_are_retried(proxy, environment, expected_records, tmp_path, squareon):
    proxy.should_drop = lambda request: len(proxy.requests) % 3 > 0
    squareon("check", "s3://bucket/few", "-o", tmp_path / "r.csv", *POSE, env=environment)
    assert read_records(tmp_path / "r.csv") == expected_records[:3]


def test_outage_in_mid_run_is_repaired_by_resume(
    proxy, environment, expected_records, tmp_path, squareon
):
    output = tmp_path / "r.jsonl"
    arguments = (
        "check",
        "s3://bucket/few",
        "s3://bucket/mixed/b",
        "-o",
        output,
        "--workers",
        1,
        *POSE,
    )
    proxy.should_drop = lambda request: output.exists() and output.read_bytes().count(b"\n") >= 2
    assert squareon(*arguments, env=environment | {"AWS_MAX_ATTEMPTS": "1"}).returncode == 1
    assert [(r.file, r.error_code) for r in read_reports(output)][2:] == [
        ("s3://bucket/few/0002 é+.jpg", "unreadable_file"),
        ("s3://bucket/mixed/b", "unreadable_file"),
    ]
    proxy.should_drop = lambda request: False
    squareon(*arguments, "--resume", env=environment)
    assert list(map(remove_name, read_reports(output))) == expected_records[:3] * 3


def test_wrong_credentials_replace_no_results(environment, tmp_path, squareon):
    (output := tmp_path / "r.jsonl").write_text("earlier")
    environment["AWS_SECRET_ACCESS_KEY"] = "wrong"
    process = squareon("check", "s3://bucket/few", "-o", output, "--overwrite", env=environment)
    assert (process.returncode, output.read_text()) == (2, "earlier")
    assert "no input could be read" in process.stderr


@pytest.mark.parametrize(("value", "is_expected"), [(None, False), ("false", True)])
def test_instance_metadata_lookup_is_opt_in(value, is_expected, monkeypatch):
    """Inspects the chain of credential providers, and runs none of them."""
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED", raising=False)
    if value:
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", value)
    session = storage._create_s3_filesystem.__wrapped__().session
    methods = [p.METHOD for p in session.get_component("credential_provider").providers]
    assert ("iam-role" in methods) == is_expected


def test_other_fsspec_protocols_are_read(tmp_path, square, pose_assessor, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "a.jpg").write_bytes(square)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        http_url = f"http://127.0.0.1:{server.server_port}/a.jpg"
        try:
            reports = list(assess_inputs(pose_assessor, [tmp_path.as_uri(), http_url], workers=1))
        finally:
            server.shutdown()
    assert [(report.file, report.verdict) for report in reports] == [
        (f"{tmp_path.as_uri()}/a.jpg", "pass"),
        (http_url, "pass"),
    ]


def test_password_in_url_is_not_recorded():
    assert (
        ImageSource.from_name("ftp://me:secret@127.0.0.1/a.jpg").name == "ftp://me@127.0.0.1/a.jpg"
    )
