"""A check is one module: registering it is enough for every interface to show it."""

import csv
import json
import subprocess
import sys

import pytest

from docs.generate_checks_page import PAGE_PATH, generate_page
from squareon.analysis import PortraitAnalysis, intermediate
from squareon.core.registry import CHECKS
from squareon.messages import get_advice_text, get_title

DUMMY_CHECK_MODULE = """
from squareon.core.measurement import Measurement
from squareon.core.registry import Check, Group, Remedy, register_check
from squareon.messages import add_messages

register_check(Check(
    id="photo_area", group=Group.IMAGE, definition="Width times height.", unit="MP", precision=2,
    scale=(0, 5), below=Remedy("small_area", "enlarge"),
    measure=lambda analysis: Measurement(analysis.photo.size[0] * analysis.photo.size[1] / 1e6),
))
add_messages({"titles": {"photo_area": "Photo area"}, "advice": {"enlarge": "Use a larger one."}})
"""


@pytest.fixture
def run_with_dummy_check(tmp_path):
    """Runs a script in a new process, so that this process's registry stays unchanged."""

    def run_script(script, *arguments):
        command = [sys.executable, "-c", DUMMY_CHECK_MODULE + script, *map(str, arguments)]
        process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert process.returncode < 2, process.stderr
        assert "Traceback" not in process.stderr, process.stderr
        return process.stdout

    return run_script


def test_registered_check_appears_in_python_and_openapi(run_with_dummy_check, samples):
    script = """
import json, sys
from squareon import Assessor
from squareon.server.access import AccessPolicy
from squareon.server.app import create_app
from squareon.server.engine import Engine

assessor = Assessor(profile="pose", ranges={"photo_area": (1, None)})
report = assessor.assess(sys.argv[1])
schema = create_app(Engine(assessor, workers=1), AccessPolicy()).openapi()
print(json.dumps([report.checks["photo_area"].value, report.advice[0].text, schema]))
"""
    value, advice_text, schema = json.loads(run_with_dummy_check(script, samples / "square.jpg"))
    assert (value, advice_text) == (0.2, "Use a larger one.")
    checks = schema["components"]["schemas"]["Record"]["properties"]["checks"]
    assert checks["properties"]["photo_area"]["description"] == "Width times height."
    parameters = schema["paths"]["/v1/assess"]["post"]["parameters"]
    assert "photo_area" in json.dumps([p for p in parameters if p["name"] == "skip"])


def test_registered_check_appears_in_json_csv_and_report(run_with_dummy_check, samples, tmp_path):
    script = "from squareon.cli import main; main()"
    arguments = "check", samples / "square.jpg", "--profile", "pose", "--limit", "photo_area=1:"
    record = json.loads(run_with_dummy_check(script, *arguments, "--format", "jsonl"))
    assert record["checks"]["photo_area"] == {"value": 0.2, "error": None, "verdict": "fail"}
    run_with_dummy_check(script, *arguments, "--output", "results.csv")
    (row,) = csv.DictReader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines())
    assert (row["checks.photo_area.value"], row["reasons"]) == ("0.2", "small_area")
    assert "Small area" in run_with_dummy_check(script, "report", "results.csv")


@pytest.mark.parametrize("check", CHECKS.values(), ids=CHECKS)
def test_check_has_title_and_advice(check):
    assert get_title(check.id) != check.id
    for remedy in filter(None, (check.below, check.above, check.uncertain)):
        assert get_advice_text(remedy.advice_code, 5).endswith(".")


def test_intermediate_runs_once_for_each_analysis():
    calls = []
    compute_value = intermediate(calls.append)
    first, second = PortraitAnalysis(None), PortraitAnalysis(None)
    for analysis in (first, first, second):
        compute_value(analysis)
    assert calls == [first, second]


def test_checks_page_is_up_to_date():
    message = "run: uv run python -m docs.generate_checks_page"
    assert PAGE_PATH.read_text("utf-8") == generate_page(), message
