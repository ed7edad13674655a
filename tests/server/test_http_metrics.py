import json
from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.serving import open_stream


def scrape_metrics(api):
    """Each sample's value, by its name and the values of its labels."""
    families = text_string_to_metric_families(api.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return Counter({(sample.name, *sample.labels.values()): sample.value for sample in samples})


def test_metrics_count_requests_and_verdicts(api, photo):
    initial_values = scrape_metrics(api)
    verdict = api.post("/v1/assess", content=photo).json()["verdict"]
    api.post("/v1/assess", content=b"invalid")
    api.post("/v1/assess", headers={"Host": "other.test"})
    increase = scrape_metrics(api) - initial_values
    for status in ("200", "422", "403"):
        assert increase["squareon_requests_total", "/v1/assess", status] == 1
    assert increase["squareon_request_duration_seconds_count", "/v1/assess"] == 3
    assert increase["squareon_photos_total", verdict] == 1
    assert increase["squareon_photos_total", "error"] == 1


def test_metrics_count_each_frame_as_answered_or_dropped(api, server, photo):
    initial_values = scrape_metrics(api)
    with open_stream(server) as stream:
        for _ in range(20):
            stream.send(photo)
        reply_count = 1
        while json.loads(stream.recv(60))["frame"] != 19:
            reply_count += 1
        values = scrape_metrics(api)
    increase = values - initial_values
    assert values["squareon_active_requests", "/v1/stream"] >= 1
    assert increase["squareon_requests_total", "/v1/stream", "101"] == 1
    assert increase["squareon_frame_duration_seconds_count",] == reply_count
    assert increase["squareon_dropped_frames_total",] == 20 - reply_count


def test_metrics_hold_no_text_from_requests(api, photo):
    api.post("/v1/assess?file=erika.jpg", content=photo)
    api.get("/v1/erika")
    api.get("/static/erika.jpg")
    api.request("ERIKA", "/v1/assess")
    assert "erika" not in api.get("/metrics").text.lower()
    assert scrape_metrics(api)["squareon_requests_total", "other", "404"] >= 2
