"""Fits the gain and the error bars of the exported pose network, on held-out examples."""

import msgspec
import numpy as np
from PIL import Image

from squareon.core.geometry import wrap_degrees
from squareon.models.calibration import Calibration
from squareon.models.manifest import NamedNetwork
from training.loop import Batch

COVERAGE = 0.9
NORMAL_QUANTILE = 1.645  # of the absolute value, at COVERAGE
# The assumed standard deviation of each model-made angle label around the truth, in degrees.
LABEL_NOISE = 3, 1, 2, 3, 0.8
MAX_YAW = 60  # the gain is fitted on labels within it


class _Predictions:
    """A network's outputs for one validation set."""

    def __init__(self, network: NamedNetwork, batch: Batch) -> None:
        self._outputs = [network.predict(Image.fromarray(p)) for p in batch["pixels"].numpy()]
        self.scales = np.array([output["angle_scales"] for output in self._outputs])
        self.labels = batch["angles"].numpy()
        self.weights = batch["angle_weights"].numpy() * (abs(self.labels[:, :1]) < MAX_YAW)

    def compute_angles(self, calibration: Calibration) -> np.ndarray:
        rows = (
            calibration.apply(
                o["angles"].tolist(), o["angle_scales"].tolist(), o["chest_extent"].item()
            )
            for o in self._outputs
        )
        return np.array([[angle.degrees for angle in row] for row in rows])

    def compute_slope(self, calibration: Calibration) -> float:
        """Of the shoulder yaw against its label."""
        yaw, label = self.compute_angles(calibration)[:, 0], self.labels[:, 0]
        return np.average(yaw * label, weights=self.weights[:, 0]) / np.average(
            label**2, weights=self.weights[:, 0]
        )

    def compute_error_factors(self, calibration: Calibration) -> np.ndarray:
        """For each angle, the multiple of the predicted scale that attains COVERAGE."""
        ratios = abs(wrap_degrees(self.compute_angles(calibration) - self.labels)) / self.scales
        return np.quantile(ratios, COVERAGE, axis=0, weights=self.weights, method="inverted_cdf")


def fit_calibration(network: NamedNetwork, whole: Batch, passport: Batch) -> Calibration:
    """The calibration that gives real portraits a slope of 1, both whole and as passport crops."""
    sets = [_Predictions(network, batch) for batch in (whole, passport)]

    def compute_shortfalls(gains: np.ndarray) -> np.ndarray:
        return np.array(
            [1 - predictions.compute_slope(Calibration(*gains)) for predictions in sets]
        )

    # The slopes are linear in the two gains, so one Newton step solves for them.
    start = np.array([1.0, 0])
    jacobian = np.column_stack(
        [compute_shortfalls(start) - compute_shortfalls(start + step) for step in np.eye(2)]
    )
    gains = start + np.linalg.solve(jacobian, compute_shortfalls(start))
    calibration = Calibration(*gains.round(3).tolist())
    factors = np.max(
        [predictions.compute_error_factors(calibration) for predictions in sets], axis=0
    )
    return msgspec.structs.replace(
        calibration,
        error_factors=tuple(factors.astype(float).round(2).tolist()),
        error_floors=tuple(round(NORMAL_QUANTILE * noise, 2) for noise in LABEL_NOISE),
    )
