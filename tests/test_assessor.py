import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from squareon import Assessor, Limits, SettingsError


def test_assess_many_accepts_every_source_type(samples, assessor):
    path = samples / "leaning.jpg"
    with Image.open(path) as image:
        reports = list(
            assessor.assess_many([path, str(path), path.read_bytes(), image, np.asarray(image)])
        )
    assert [report.file for report in reports] == [str(path)] * 2 + [None] * 3
    assert [report.shoulders.roll_deg for report in reports] == pytest.approx([15] * 5, abs=3)


def test_assessor_is_thread_safe_and_picklable(samples):
    assessor = Assessor(limits=Limits(head_yaw=40), ignore="shoulders", mirrored=True)
    paths = sorted(samples.glob("*.jpg")) * 6
    expected = list(assessor.assess_many(paths))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(assessor.assess, paths)) == expected
    assert pickle.loads(pickle.dumps(assessor)).assess(paths[0]) == expected[0]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "paper", "limits": Limits()},
        {"method": "paper", "threshold": 80},
        {"method": "paper", "pose_model": __file__},
        {"method": "paper", "pose_model": "missing.tflite"},
        {"method": "paper", "ignore": "shoulders"},
        {"threshold": 0.5},
        {"method": "guess"},
    ],
)
def test_invalid_options_raise_settings_error(options):
    with pytest.raises(SettingsError):
        Assessor(**options)
