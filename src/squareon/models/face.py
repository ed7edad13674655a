"""Runs the face network: landmarks, eye state, occlusion, attributes and blur from one crop."""

from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from squareon.core.geometry import Point, Square
from squareon.models.manifest import NamedNetwork
from squareon.models.runtime import WEIGHTS

FACE_PIXELS = 128
FACE_SIDE = 1.6  # in sides of the detector's square
FACE_OFFSET = -0.1  # from that square's centre down to the crop's, in its sides

FACE_NETWORK = NamedNetwork(WEIGHTS / "face.tflite")


class FacePoints(NamedTuple):
    """Points in pixels. Left and right are the subject's, if the image is not mirrored."""

    right_eye: Point  # midway between the corners
    left_eye: Point
    mouth: Point
    nose_tip: Point
    chin: Point
    right_edge: Point  # the face's outline, in front of the ear
    left_edge: Point


@dataclass(frozen=True, slots=True, kw_only=True)
class FacePrediction:
    """Pairs are the right eye and the left. Gaps are in eye-to-chin distances."""

    points: FacePoints
    lid_gaps: list[float]
    eye_occlusions: list[float]  # covered fractions, in [0, 1]
    lip_gap: float
    lower_face_occlusion: float
    glasses: float  # a probability, as are the next two
    head_covering: float
    expression: float
    blur: float  # the standard deviation along the most blurred direction, in crop pixels


def get_face_region(face: Square) -> Square:
    """The region from the top of the head to under the chin, which is the network's input."""
    return Square(face.x, face.y + FACE_OFFSET * face.side, FACE_SIDE * face.side)


def predict_face(crop: Image.Image, region: Square) -> FacePrediction:
    """`crop` shows `region` of the photo at `FACE_PIXELS`."""
    outputs = FACE_NETWORK.predict(crop)
    points = outputs.pop("points").reshape(-1, 2) * region.side + (region.x, region.y)
    return FacePrediction(
        points=FacePoints(*map(tuple, points.tolist())),
        lid_gaps=outputs.pop("lid_gaps").tolist(),
        eye_occlusions=outputs.pop("eye_occlusions").tolist(),
        **{name: output.item() for name, output in outputs.items()},
    )
