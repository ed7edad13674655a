"""The face crop and the face network's output, which several groups of checks share."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from squareon.analysis import PortraitAnalysis, intermediate
from squareon.core.geometry import Floats, Square
from squareon.models.crops import crop_photo
from squareon.models.face import FACE_PIXELS, FacePrediction, get_face_region, predict_face

CROWN_HEIGHT = 0.9  # above the eyes, in eye-to-chin distances
MAX_OCCLUSION = 0.5  # of an eye or the lower face: beyond it, their state is not measurable
MAX_TWO_EYE_YAW_DEG = 35  # beyond it, the nose hides part of the far eye


@dataclass(frozen=True, slots=True)
class FaceAnalysis:
    """Positions are complex numbers x + iy, in pixels of the upright, full-size photo."""

    crop: NDArray[np.uint8]  # `region` at a fixed resolution
    region: Square
    prediction: FacePrediction
    head_yaw: float
    eye_midpoint: complex
    eye_axis: complex  # from the subject's right eye to their left
    chin_axis: complex  # from `eye_midpoint` to the chin

    @property
    def eye_distance(self) -> float:
        """The distance that the eyes would have in a frontal view."""
        return abs(self.eye_axis) / max(0.5, math.cos(math.radians(self.head_yaw)))

    @property
    def crown(self) -> complex:
        return self.eye_midpoint - CROWN_HEIGHT * self.chin_axis

    @property
    def facing_eyes(self) -> slice:
        """Of the right and the left eye, those that face the camera."""
        if abs(self.head_yaw) <= MAX_TWO_EYE_YAW_DEG:
            return slice(0, 2)
        return slice(0, 1) if self.head_yaw > 0 else slice(1, 2)

    @property
    def shows_eyes(self) -> bool:
        return max(self.prediction.eye_occlusions[self.facing_eyes]) <= MAX_OCCLUSION

    @property
    def shows_mouth(self) -> bool:
        return self.prediction.lower_face_occlusion <= MAX_OCCLUSION

    def map_to_crop(self, point: complex) -> complex:
        """A position, in pixels of `crop`."""
        x, y, side = self.region
        return ((point - complex(x, y)) / side + (0.5 + 0.5j)) * FACE_PIXELS

    def sample_pixels(self, across: Floats, down: Floats) -> NDArray[np.uint8]:
        """The crop's (n, 3) pixels on a grid, in eye distances and eye-to-chin distances."""
        scale = FACE_PIXELS / self.region.side
        starts = self.map_to_crop(self.eye_midpoint) + down * (scale * self.chin_axis)
        points = starts[:, None] + across * (scale * self.eye_axis)
        xs, ys = points.view(float).reshape(-1, 2).clip(0, FACE_PIXELS - 1).astype(np.intp).T
        return np.asarray(self.crop.reshape(-1, 3).take(ys * FACE_PIXELS + xs, axis=0))


@intermediate
def analyze_face(analysis: PortraitAnalysis) -> FaceAnalysis:
    """Only for a subject that has landmarks."""
    subject = analysis.subject
    assert subject.face is not None
    region = get_face_region(subject.face)
    crop = crop_photo(analysis.photo, region, FACE_PIXELS)
    prediction = predict_face(crop, region)
    right_eye, left_eye = (complex(*point) for point in prediction.points[:2])
    midpoint = (right_eye + left_eye) / 2
    return FaceAnalysis(
        np.asarray(crop),
        region,
        prediction,
        subject.angles["head_yaw"].degrees,
        midpoint,
        left_eye - right_eye,
        complex(*prediction.points.chin) - midpoint,
    )
