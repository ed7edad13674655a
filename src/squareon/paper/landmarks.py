"""MediaPipe Pose in static-image mode, reduced to the two shoulder landmarks."""

import functools
import hashlib
import math
import struct
from pathlib import Path

import numpy as np
from PIL import Image

from squareon.core.errors import SettingsError
from squareon.core.geometry import Square
from squareon.models.crops import get_enclosing_square
from squareon.models.mediapipe import MediaPipeDetector
from squareon.models.runtime import MEDIAPIPE, Network, prune_outputs, sigmoid
from squareon.paper.sampling import sample_region
from squareon.paper.spe import Landmark

LITE_MODEL = MEDIAPIPE / "pose_landmark_lite.tflite"
LANDMARK_INPUT_PIXELS = 256
BODY_REGION_SCALE = 1.25
LANDMARKS_SHAPE, PRESENCE_SHAPE = [1, 195], [1, 1]
LEFT_SHOULDER, RIGHT_SHOULDER = 11, 12

# Its first two key points are the centre of the hips and a point above the head.
_BODY_DETECTOR = MediaPipeDetector(MEDIAPIPE / "pose_detection.tflite", 224, {8: 2, 16: 2, 32: 6})


class ShoulderDetector:
    def __init__(self, model: Path | None = None) -> None:
        try:
            content = (model or LITE_MODEL).read_bytes()
            pruned = prune_outputs(content, [LANDMARKS_SHAPE, PRESENCE_SHAPE])
        except OSError as error:
            raise SettingsError(f"cannot read the pose model {model}: {error.strerror}") from error
        except (KeyError, IndexError, TypeError, ValueError, struct.error) as error:
            raise SettingsError(f"{model} is not a MediaPipe pose landmark model") from error
        self._network = Network(pruned)
        self.sha256 = hashlib.sha256(content).hexdigest()

    def detect_shoulders(self, image: Image.Image) -> tuple[Landmark, Landmark] | None:
        """The subject's left and right shoulder in normalized coordinates, if a person is found."""
        region = get_enclosing_square(image.size)
        pixels = sample_region(image, region, _BODY_DETECTOR.input_pixels, repeat_edges=False)
        bodies = _BODY_DETECTOR.detect(pixels, region)
        if not bodies:
            return None
        (x, y), (edge_x, edge_y) = bodies[0].points[:2].tolist()
        body = Square(x, y, 2 * BODY_REGION_SCALE * math.hypot(edge_x - x, edge_y - y))
        rotation = math.atan2(edge_x - x, y - edge_y)
        crop = sample_region(image, body, LANDMARK_INPUT_PIXELS, angle=rotation, repeat_edges=True)
        landmarks, presence = self._network(np.divide(crop[None], 255, dtype=np.float32))
        if presence.item() < 0.5:
            return None
        step = body.side / LANDMARK_INPUT_PIXELS

        def decode_landmark(index: int) -> Landmark:
            u, v, depth, visibility, _ = landmarks.reshape(-1, 5)[index].tolist()
            u, v = u * step - body.side / 2, v * step - body.side / 2
            return Landmark(
                x=(x + u * math.cos(rotation) - v * math.sin(rotation)) / image.width,
                y=(y + u * math.sin(rotation) + v * math.cos(rotation)) / image.height,
                z=depth * step / image.width,
                visibility=sigmoid(visibility),
            )

        return decode_landmark(LEFT_SHOULDER), decode_landmark(RIGHT_SHOULDER)


def load_shoulder_detector(model: Path | None = None) -> ShoulderDetector:
    """A detector that is shared for as long as the file is unmodified. Raises `SettingsError`."""
    modified_time = model.stat().st_mtime_ns if model and model.exists() else None
    return _load_cached_detector(model, modified_time)


@functools.lru_cache(maxsize=2)
def _load_cached_detector(model: Path | None, _modified_time: int | None) -> ShoulderDetector:
    return ShoulderDetector(model)
