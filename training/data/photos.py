"""Turns real photos, their annotations and their model-made angle labels into examples."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from squareon.core.geometry import create_rotation_matrix
from squareon.core.settings import ANGLE_NAMES
from training.data.annotation import Annotation, FaceMesh
from training.data.examples import CHIN, HEAD_POINTS, Example, create_example, get_mean_points

# The face mesh's angles against the truth on renders: a gain on yaw, an offset on pitch.
MESH_YAW_GAIN, MESH_PITCH_OFFSET = 0.95, 2.2
MAX_MESH_YAW = 35  # beyond it, the mesh underestimates the yaw
SKULL_HEIGHT = 0.95  # from the skull's centre to the crown, in face lengths
DISAGREEMENT_SCALE = 7  # degrees between the two labelling models that halve a label's weight
FULL_CHEST = 0.7  # face sides below the chin: a label made from less has a lower weight


def load_photo(data_directory: Path, annotation: Annotation) -> np.ndarray:
    """The photo as RGBA, with the person's segmentation as alpha."""
    pixels = cv2.cvtColor(cv2.imread(str(data_directory / annotation.file)), cv2.COLOR_BGR2RGBA)
    mask = cv2.imdecode(np.frombuffer(annotation.mask, np.uint8), cv2.IMREAD_GRAYSCALE)
    pixels[..., 3] = cv2.resize(mask, pixels.shape[1::-1])
    return pixels


def load_examples(
    data_directory: Path, annotations: list[Annotation], max_face_pixels: float
) -> list[Example]:
    """An example for each annotation, reduced to a face side of at most `max_face_pixels`."""
    labels = _read_rows(data_directory / "pose_labels.csv")
    markers = _read_rows(data_directory / "pointing/labels.csv")

    def load_example(annotation: Annotation) -> Example:
        pixels, scale = (
            load_photo(data_directory, annotation),
            max_face_pixels / annotation.face.side,
        )
        points, point_weights = _get_points(annotation)
        angles, weights = _get_mesh_angles(annotation.mesh)
        if row := labels.get(annotation.file):
            chest = (len(pixels) - points[CHIN, 1]) / annotation.face.side
            angles, weights = _get_labelled_angles(row, chest)
        elif row := markers.get(annotation.file.removeprefix("pointing/")):
            _apply_marker(angles, weights, float(row["head_yaw"]))
        if (scale := min(scale, 1)) < 1:
            pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return create_example(
            pixels,
            annotation.face.scale_by(scale),
            points * scale,
            point_weights,
            shoulder_line=create_rotation_matrix(angles[0], 0, angles[1])[:, 0],
            head_rotation=create_rotation_matrix(*angles[2:]),
            angle_weights=weights,
        )

    with ThreadPoolExecutor() as pool:
        return list(pool.map(load_example, annotations))


def _read_rows(path: Path) -> dict[str, dict[str, str]]:
    with path.open() as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def _get_points(annotation: Annotation) -> tuple[np.ndarray, np.ndarray]:
    points = get_mean_points(annotation.face)
    weights = np.zeros(len(points))
    if annotation.joints is not None:
        points[:2], weights[:2] = annotation.joints, 0.3
    if mesh := annotation.mesh:
        up = create_rotation_matrix(*mesh.angles)[:2, 1] * (1, -1)
        crown = mesh.skull_center + up / np.linalg.norm(up) * SKULL_HEIGHT * mesh.face_length
        points[HEAD_POINTS] = *mesh.eyes, mesh.chin, crown, mesh.skull_center
        weights[HEAD_POINTS] = np.array([1, 1, 1, 1, 0]) * (abs(mesh.angles[0]) < MAX_MESH_YAW)
    return points, weights


def _get_mesh_angles(mesh: FaceMesh | None) -> tuple[np.ndarray, np.ndarray]:
    angles, weights = np.zeros(5), np.zeros(5)
    if mesh:
        angles[2:] = (mesh.angles - (0, MESH_PITCH_OFFSET, 0)) / (MESH_YAW_GAIN, 1, 1)
        weights[2:] = abs(angles[2]) < MAX_MESH_YAW
    return angles, weights


def _get_labelled_angles(row: dict[str, str], chest: float) -> tuple[np.ndarray, np.ndarray]:
    agreement = 1 / (1 + (float(row["yaw_disagreement"]) / DISAGREEMENT_SCALE) ** 2)
    yaw_weight = agreement * np.clip(chest / FULL_CHEST, 0.25, 1)
    return np.array([float(row[c]) for c in ANGLE_NAMES]), np.array([yaw_weight, 0.8, 1, 1, 1])


def _apply_marker(angles: np.ndarray, weights: np.ndarray, marker_yaw: float) -> None:
    """Label a `pointing` photo in place. Its subject reaches a marker partly with the eyes."""
    weights[0] = abs(marker_yaw) <= 60  # the shoulders are square, until they follow the head
    if weights[2]:
        angles[2] = (angles[2] + marker_yaw) / 2
    else:
        angles[2], weights[2:] = 0.93 * marker_yaw, (0.7, 0.1, 0.1)
