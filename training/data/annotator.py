"""Annotates real photos with MediaPipe's face detector, face mesh, segmentation and pose."""

import io
import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from hatch_build import fetch_weights
from squareon.core.geometry import Square, compute_head_angles
from squareon.models.close_up import FULL_RANGE_DETECTOR
from squareon.models.crops import crop_square, get_enclosing_square
from squareon.models.mediapipe import Detection, MediaPipeDetector
from squareon.models.runtime import Network
from squareon.paper.landmarks import ShoulderDetector
from training.data.annotation import Annotation, FaceMesh
from training.data.mesh import predict_mesh

MODEL_HASHES = {
    "face_detection_short_range.tflite": "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",  # noqa: E501
    "face_landmark.tflite": "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    "selfie_segmentation.tflite": "9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c",  # noqa: E501
}
SEGMENTATION_PIXELS = 256
MIN_CHEST_FOR_JOINTS = 1.7  # face sides from the face's centre to the bottom edge
# Mesh indices. Each pair is symmetric, with the subject's right point first.
PAIRS = np.array([(33, 263), (133, 362), (234, 454), (127, 356), (61, 291), (93, 323), (70, 300)])
BROW, JAW = [10, 151, 9, 109, 338, 67, 297], [152, 175, 199, 148, 377, 164, 2]
EYES, LIPS, TEMPLES, CHIN = [[263, 362], [33, 133]], [13, 14], [127, 356], 152
SKIN = [50, 280, 101, 330, 151, 205, 425, 199]


class Annotator:
    def __init__(self, data_directory: Path, model_directory: Path) -> None:
        fetch_weights(MODEL_HASHES, model_directory)
        self._data_directory = data_directory
        self._mesh = Network(model_directory / "face_landmark.tflite")
        self._segmentation = Network(model_directory / "selfie_segmentation.tflite")
        short_range = model_directory / "face_detection_short_range.tflite"
        self._detectors = MediaPipeDetector(short_range, 128, {8: 2, 16: 6}), FULL_RANGE_DETECTOR
        self._shoulders = ShoulderDetector()

    def annotate(self, path: Path) -> Annotation | None:
        """None unless the photo has exactly one prominent face."""
        image = Image.open(path).convert("RGB")
        faces = self._detect_faces(image)
        if not faces or any(other.face.side > faces[0].face.side / 2 for other in faces[1:]):
            return None
        face = faces[0].face
        return Annotation(
            path.relative_to(self._data_directory).as_posix(),
            face,
            self._segment_person(image),
            self._measure_mesh(image, faces[0]),
            self._find_joints(image, face),
        )

    def _detect_faces(self, image: Image.Image) -> list[Detection]:
        """The first two key points of each are the right eye and the left eye."""
        region = get_enclosing_square(image.size)
        for detector in self._detectors:
            pixels = np.asarray(crop_square(image, region, detector.input_pixels, outside=0))
            if faces := detector.detect(pixels, region):
                return faces
        return []

    def _segment_person(self, image: Image.Image) -> bytes:
        pixels = np.asarray(image.resize((SEGMENTATION_PIXELS,) * 2), np.float32)[None] / 255
        mask = (self._segmentation(pixels)[0].squeeze() * 255).astype(np.uint8)
        Image.fromarray(mask).save(encoded := io.BytesIO(), "WEBP", quality=40, method=1)
        return encoded.getvalue()

    def _measure_mesh(self, image: Image.Image, detection: Detection) -> FaceMesh | None:
        (dx, dy), face = detection.points[1] - detection.points[0], detection.face
        region = face._replace(side=1.5 * face.side)
        if (mesh := predict_mesh(self._mesh, image, region, math.atan2(dy, dx))) is None:
            return None
        flat, eyes = mesh[:, :2].copy(), mesh[EYES].mean(axis=1)
        x, y = flat[SKIN].clip(0, np.subtract(image.size, 1)).astype(int).T
        return FaceMesh(
            angles=_compute_mesh_angles(mesh),
            eyes=eyes[:, :2],
            mouth=flat[LIPS].mean(axis=0),
            chin=flat[CHIN],
            skull_center=flat[TEMPLES].mean(axis=0),
            face_length=float(np.linalg.norm(eyes.mean(axis=0) - mesh[CHIN])),
            outline=cv2.convexHull(flat)[:, 0],
            skin_color=np.median(np.asarray(image)[y, x], axis=0) / 255,
        )

    def _find_joints(self, image: Image.Image, face: Square) -> np.ndarray | None:
        if image.height - face.y < MIN_CHEST_FOR_JOINTS * face.side:
            return None
        joints = np.array([(p.x, p.y) for p in self._shoulders.detect_shoulders(image) or ()])
        return joints * image.size if joints.size and abs(joints - 0.5).max() < 0.46 else None


def _compute_mesh_angles(mesh: np.ndarray) -> np.ndarray:
    points = mesh * (1, -1, -1)
    across = (points[PAIRS[:, 1]] - points[PAIRS[:, 0]]).sum(axis=0)
    forward = np.cross(across, points[BROW].mean(axis=0) - points[JAW].mean(axis=0))
    axes = np.stack([across, np.cross(forward, across), forward], axis=1)
    return np.array(compute_head_angles(axes / np.linalg.norm(axes, axis=0)))
