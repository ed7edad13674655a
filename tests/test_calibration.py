import pytest
from hypothesis import given
from hypothesis import strategies as st

from squareon.models.calibration import Calibration
from squareon.models.pose import POSE_NETWORK

CALIBRATION = Calibration(1.1, 0.2, error_factors=(2,) * 5, error_floors=(3,) * 5)
YAWS, CHEST_EXTENTS = st.floats(-180, 180), st.floats(-0.5, 2)


def calibrate_yaw(calibration, yaw, chest_extent):
    return calibration.apply([yaw, 0, 0, 0, 0], [1] * 5, chest_extent)[0].degrees


@pytest.mark.parametrize(
    ("yaw", "chest_extent", "expected_yaw"),
    [(30, 1.2, 32.67), (30, 0.45, 35.33), (30, -0.1, 38), (90, 0, 90), (-170, 0, -170)],
)
def test_gain_grows_in_tight_crop_and_ends_at_side_view(yaw, chest_extent, expected_yaw):
    assert calibrate_yaw(CALIBRATION, yaw, chest_extent) == pytest.approx(expected_yaw, abs=0.01)


def test_error_bar_combines_scale_and_floor():
    assert CALIBRATION.apply([0, 1, 2, 3, 4], [2] * 5, 1) == [(angle, 5) for angle in range(5)]


@given(YAWS, YAWS, CHEST_EXTENTS)
def test_shipped_calibration_is_odd_and_monotonic(first, second, chest_extent):
    calibration = POSE_NETWORK.manifest.calibration
    low, high = (calibrate_yaw(calibration, yaw, chest_extent) for yaw in sorted((first, second)))
    assert low <= high + 1e-9
    assert calibrate_yaw(calibration, -min(first, second), chest_extent) == -low
