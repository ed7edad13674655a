"""Pins the samples' records, so that a refactoring cannot change a result unnoticed.

After an intended change, regenerate them with `uv run python -m tests.test_regression`.
"""

import json
import math
from pathlib import Path

import pytest

from squareon import Assessor
from squareon.core.serialization import encode_json

ROOT_DIRECTORY = Path(__file__).parents[1]
DATA_DIRECTORY = ROOT_DIRECTORY / "tests" / "data"
PINNED_PATH = DATA_DIRECTORY / "pinned_records.jsonl"


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({"profile": "pose"}, PINNED_PATH),
        ({"method": "paper"}, DATA_DIRECTORY / "released" / "paper_lite.jsonl"),
    ],
)
def test_sample_records_match_pinned_records(options, path):
    assessor = Assessor(**options)
    for expected in map(json.loads, path.read_text("utf-8").splitlines()):
        actual = assessor.assess(ROOT_DIRECTORY / expected["file"]).to_dict()
        for field in expected.keys() & {"verdict", "reasons", "findings", "image", "sha256"}:
            assert actual[field] == expected[field], field
        assert [a["code"] for a in actual["advice"]] == [a["code"] for a in expected["advice"]]
        for part in expected.keys() & {"shoulders", "head", "face"}:
            assert (actual[part] or {}).keys() == (expected[part] or {}).keys()
            # 8-bit kernels round differently on each instruction set.
            for field, value in (expected[part] or {}).items():
                tolerance = 3 if isinstance(value, list) else 0.02 if "score" in field else 1
                result = actual[part][field]
                if field == "yaw_deg":  # a back view lies on either side of ±180°
                    result = value + math.remainder(result - value, 360)
                assert result == pytest.approx(value, abs=tolerance), field


if __name__ == "__main__":
    pose_assessor = Assessor(profile="pose")
    with PINNED_PATH.open("w", encoding="utf-8") as file:
        for sample in sorted(ROOT_DIRECTORY.glob("samples/*.jpg")):
            print(
                encode_json(pose_assessor.assess(sample, file=f"samples/{sample.name}")), file=file
            )
