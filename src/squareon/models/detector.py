"""Proposes the heads in a photo, in any pose, with the project's own detector."""

from typing import NamedTuple

import numpy as np

from squareon.core.geometry import Square
from squareon.io.images import Photo
from squareon.models.crops import crop_photo, get_enclosing_square
from squareon.models.manifest import NamedNetwork
from squareon.models.runtime import WEIGHTS

MIN_SCORE = 0.3  # calibration portraits score over 0.5
MAX_DETECTIONS = 5
MERGE_DISTANCE = 0.6  # face sides: cells whose squares are closer predict the same head

DETECTOR = NamedNetwork(WEIGHTS / "detector.tflite")


class Detection(NamedTuple):
    face: Square
    score: float  # from 0 to 1


def detect_heads(photo: Photo) -> list[Detection]:
    """The candidates by descending score. Each is the weighted mean of its cells' squares.

    The last, with score 0, is where a portrait has its head: noise or darkness can hide it.
    """
    region = get_enclosing_square(photo.size)
    # The decoded scale is under twice the input's. Antialiasing that step would take almost as
    # long as the network, and does not improve the squares.
    crop = crop_photo(photo, region, DETECTOR.manifest.input_pixels, antialias=False)
    outputs = DETECTOR.predict(crop)
    cells = np.flatnonzero(outputs["score"] > MIN_SCORE)
    scores = outputs["score"][cells]
    squares = np.stack([outputs[name][cells] for name in Square._fields], axis=1) * region.side
    squares[:, :2] += np.subtract(region[:2], region.side / 2)

    detections: list[Detection] = []
    while len(scores) and len(detections) < MAX_DETECTIONS:
        best = scores.argmax()
        distances = np.hypot(*(squares[:, :2] - squares[best, :2]).T)
        is_same = distances <= MERGE_DISTANCE * squares[best, 2]
        weights = scores[is_same] ** 2
        face = Square(*(weights @ squares[is_same] / weights.sum()).tolist())
        detections.append(Detection(face, float(scores[best])))
        squares, scores = squares[~is_same], scores[~is_same]
    width, height = photo.size
    return [*detections, Detection(Square(width / 2, 0.4 * height, 0.38 * min(photo.size)), 0)]
