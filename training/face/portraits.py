"""Loads the training portraits, with landmarks from MediaPipe's face and iris models."""

import csv
import math
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from hatch_build import fetch_weights
from squareon.core.geometry import Square
from squareon.io.images import Photo
from squareon.models.runtime import Network
from squareon.models.subject import measure_subject
from squareon.paper.sampling import sample_region
from training.data.annotator import MODEL_HASHES, SKIN
from training.data.mesh import MESH_PIXELS, map_to_image, predict_mesh
from training.data.splits import PORTRAIT_SETS, Split, list_files

BENCHMARK_LABELS = Path(__file__).parents[2] / "benchmarks/portrait_labels.csv"
IRIS_HASHES = {
    "iris_landmark.tflite": "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f"
}
EYE_PIXELS = 64
MAX_FACE_PIXELS = 128  # a larger face is stored reduced
STORED_SIDE = 2.4  # in face widths
MAX_YAW_DEG = 60
# Face mesh indices. "Right" is the subject's, so it is on the image's left.
EYE_CORNERS = ((33, 133), (362, 263))
FACE_OVAL = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400]
FACE_OVAL += [377, 152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103]
FACE_OVAL += [67, 109]
CHIN, NOSE_TIP = 152, 1
INNER_LIPS = ([82, 13, 312], [87, 14, 317])
# Iris model indices, from the outer corner to the inner one.
LOWER_LID, UPPER_LID = [0, 1, 2, 3, 4, 5, 6, 7, 8], [0, 9, 10, 11, 12, 13, 14, 15, 8]


@dataclass
class Portrait:
    """The head region of a photo. Positions are in pixels of `pixels`."""

    name: str  # the path under the data directory
    pixels: np.ndarray
    face: Square
    mesh: np.ndarray  # (468, 2)
    eyes: np.ndarray  # (2, 16, 2): the lid contours of the right and the left eye
    irises: np.ndarray  # (2, 5, 2): the centre, then four points of the rim
    head_yaw: float
    attributes: dict[str, float] = field(default_factory=dict)  # probabilities

    @property
    def eye_centers(self) -> np.ndarray:
        return self.eyes[:, [0, 8]].mean(axis=1)

    @property
    def skin_color(self) -> np.ndarray:
        return sample_skin_color(self.pixels, self.mesh)

    @property
    def eye_chin_distance(self) -> float:
        return float(np.linalg.norm(self.eye_centers.mean(axis=0) - self.mesh[CHIN]))

    @property
    def lid_gaps(self) -> np.ndarray:
        """Each eye's widest opening, in eye-to-chin distances."""
        gaps = np.linalg.norm(self.eyes[:, UPPER_LID] - self.eyes[:, LOWER_LID], axis=2)
        return gaps.max(axis=1) / self.eye_chin_distance

    @property
    def lip_gap(self) -> float:
        """The widest opening of the inner lips, in eye-to-chin distances."""
        upper, lower = (self.mesh[indices] for indices in INNER_LIPS)
        return float(np.linalg.norm(upper - lower, axis=1).max()) / self.eye_chin_distance


def sample_skin_color(pixels: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    columns, rows = mesh[SKIN].astype(int).clip(0, np.subtract(pixels.shape[1::-1], 1)).T
    return np.median(pixels[rows, columns], axis=0)


def load_portraits(data_directory: Path, work_directory: Path) -> list[Portrait]:
    """The portraits of the training and calibration splits that no benchmark measures."""
    with BENCHMARK_LABELS.open() as file:
        benchmark_names = {row["file"] for row in csv.DictReader(file)}
    teacher = LandmarkTeacher(work_directory)
    portraits = (
        teacher.load_portrait(path, name)
        for split in (Split.TRAINING, Split.CALIBRATION)
        for path in list_files(data_directory, PORTRAIT_SETS, split)
        if (name := path.relative_to(data_directory).as_posix()) not in benchmark_names
    )
    return [portrait for portrait in portraits if portrait]


class LandmarkTeacher:
    def __init__(self, work_directory: Path) -> None:
        fetch_weights(MODEL_HASHES | IRIS_HASHES, work_directory)
        self._mesh_network = Network(work_directory / "face_landmark.tflite")
        self._iris_network = Network(work_directory / "iris_landmark.tflite")

    def load_portrait(self, path: Path, name: str) -> Portrait | None:
        """None if the photo does not show exactly one face, turned by less than `MAX_YAW_DEG`."""
        photo = Photo(path)
        image, subject = photo.pixels(), measure_subject(photo)
        face, yaw = subject.face, subject.angles.get("head_yaw")
        if not face or not yaw or abs(yaw.degrees) > MAX_YAW_DEG:
            return None
        mesh = self._predict_mesh(image, face._replace(side=1.5 * face.side), 0)
        if mesh is not None:  # again, upright and centred as the model expects
            low, high = mesh.min(axis=0), mesh.max(axis=0)
            region = Square(*((low + high) / 2).tolist(), 1.5 * float((high - low).max()))
            mesh = self._predict_mesh(image, region, _compute_roll(mesh[263] - mesh[33]))
        if mesh is None:
            return None
        eyes = np.array([self._predict_eye(image, mesh, index) for index in (0, 1)])

        center, radius = np.array(face[:2]), STORED_SIDE * face.side / 2
        origin, end = (center - radius).clip(0).astype(int), (center + radius).astype(int)
        pixels = np.asarray(image)[origin[1] : end[1], origin[0] : end[0]]
        scale = min(1, MAX_FACE_PIXELS / face.side)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        mesh, eyes = (((p - origin) * scale).astype(np.float32) for p in (mesh, eyes))
        face = Square(*(center - origin).tolist(), face.side).scale_by(scale)
        return Portrait(name, pixels, face, mesh, eyes[:, :16], eyes[:, -5:], yaw.degrees)

    def _predict_mesh(self, image: Image.Image, region: Square, roll: float) -> np.ndarray | None:
        mesh = predict_mesh(self._mesh_network, image, region, roll)
        return None if mesh is None else _center_on_pixels(mesh, region.side / MESH_PIXELS)

    def _predict_eye(self, image: Image.Image, mesh: np.ndarray, index: int) -> np.ndarray:
        """The contour and then the iris of the right (0) or the left (1) eye."""
        first, second = mesh[list(EYE_CORNERS[index])]
        side, roll = 2.3 * math.dist(first, second), _compute_roll(second - first)
        region = Square(*((first + second) / 2).tolist(), side)
        crop = sample_region(image, region, EYE_PIXELS, angle=roll, repeat_edges=True)
        # The model knows the right eye, and is less precise in a dark crop.
        crop = crop[:, :: -1 if index else 1] / max(1, np.percentile(crop, 99)) * 0.85
        outputs = self._iris_network(np.float32(crop.clip(0, 1)[None]))
        points = np.concatenate([output.reshape(-1, 3) for output in outputs]) / EYE_PIXELS
        if index:
            points[:, 0] = 1 - points[:, 0]
        return _center_on_pixels(map_to_image(points, region, roll), side / EYE_PIXELS)


def _compute_roll(across: np.ndarray) -> float:
    return math.atan2(across[1], across[0])


def _center_on_pixels(points: np.ndarray, step: float) -> np.ndarray:
    """x and y with a pixel's centre at 0.5. `sample_region` has it at 0, in crop and image."""
    return points[:, :2] + (1 - step) / 2
