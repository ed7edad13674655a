"""A second opinion on a face, from MediaPipe's detector, which knows far more pets and scenes."""

import numpy as np
from PIL import Image

from squareon.core.geometry import Square
from squareon.io.images import Photo
from squareon.models.crops import crop_photo
from squareon.models.mediapipe import MediaPipeDetector
from squareon.models.runtime import MEDIAPIPE

CLOSE_UP_SIDE = 4  # face sides

FULL_RANGE_DETECTOR = MediaPipeDetector(
    MEDIAPIPE / "face_detection_full_range_sparse.tflite", 192, {4: 1}
)


def score_close_up(photo: Photo, face: Square, head_roll: float) -> float:
    """The score for `face` in a view that centres and levels it, or 0 if it is under 0.5."""
    view = face._replace(side=CLOSE_UP_SIDE * face.side)
    crop = crop_photo(photo, view, FULL_RANGE_DETECTOR.input_pixels, outside=0)
    pixels = np.asarray(crop.rotate(-head_roll, Image.Resampling.BILINEAR))
    detections = FULL_RANGE_DETECTOR.detect(pixels, view)
    return max((d.score for d in detections if d.face.compute_distance(face) < 0.5), default=0)
