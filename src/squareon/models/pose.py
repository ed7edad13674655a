"""Runs the pose network on the head and shoulders around a face."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from squareon.core.geometry import FaceLandmarks, Point, Square
from squareon.core.results import Angle
from squareon.core.settings import ANGLE_NAMES
from squareon.io.images import Photo
from squareon.models.crops import crop_photo, get_bust_region
from squareon.models.manifest import NamedNetwork
from squareon.models.runtime import WEIGHTS

MAX_CROP_ITERATIONS = 3
CROP_TOLERANCE = 0.15  # face sides, and the logarithm of their ratio
MIN_FACE_FRACTION = 0.1  # of the crop's side
MIN_SHOULDERS_PROBABILITY = 0.95  # reached at a tenth of a face side below the chin

POSE_NETWORK = NamedNetwork(WEIGHTS / "pose.tflite")


@dataclass(frozen=True, slots=True)
class PersonMask:
    """The probability of "person" in each cell of a square grid that covers `region`."""

    probabilities: NDArray[np.float32]
    region: Square


@dataclass(frozen=True, slots=True, kw_only=True)
class PosePrediction:
    """Positions are in pixels of the upright, full-size photo."""

    angles: dict[str, Angle]
    joints: tuple[Point, Point]  # left and right shoulder
    face: Square
    landmarks: FaceLandmarks
    mask: PersonMask
    person_probability: float
    is_upright: bool
    shoulders_visible: bool
    face_visible: bool


def predict_pose(photo: Photo, face: Square) -> PosePrediction:
    """Predict on the crop around `face`, and again while the predicted face is elsewhere."""
    for _ in range(MAX_CROP_ITERATIONS):
        prediction = _predict_region(photo, get_bust_region(face))
        offset = max(
            prediction.face.compute_distance(face), abs(math.log(prediction.face.side / face.side))
        )
        if (
            offset < CROP_TOLERANCE
            or prediction.person_probability < 0.5
            or not prediction.is_upright
        ):
            break
        face = prediction.face
    return prediction


def _predict_region(photo: Photo, region: Square) -> PosePrediction:
    manifest = POSE_NETWORK.manifest
    outputs = POSE_NETWORK.predict(crop_photo(photo, region, manifest.input_pixels))

    def get_point(name: str) -> Point:
        """The network's positions are in crop sides from the crop's centre."""
        x, y, *_ = outputs[name].tolist()
        return region.x + x * region.side, region.y + y * region.side

    angles = manifest.calibration.apply(
        outputs["angles"].tolist(), outputs["angle_scales"].tolist(), outputs["chest_extent"].item()
    )
    face_side = max(outputs["face"].item(2), MIN_FACE_FRACTION) * region.side
    return PosePrediction(
        angles=dict(zip(ANGLE_NAMES, angles, strict=True)),
        joints=(get_point("left_shoulder"), get_point("right_shoulder")),
        face=Square(*get_point("face"), face_side),
        landmarks=FaceLandmarks(*map(get_point, FaceLandmarks._fields)),
        mask=PersonMask(outputs["mask"].reshape(math.isqrt(outputs["mask"].size), -1), region),
        person_probability=outputs["is_person"].item(),
        is_upright=outputs["is_upright"].item() > 0.5,
        shoulders_visible=outputs["shoulders_visible"].item() > MIN_SHOULDERS_PROBABILITY,
        face_visible=outputs["face_visible"].item() > 0.5,
    )
