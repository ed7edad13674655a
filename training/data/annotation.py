"""What MediaPipe's models measure in a real training photo."""

from dataclasses import dataclass

import numpy as np

from squareon.core.geometry import Square


@dataclass
class FaceMesh:
    """A summary of the face mesh, in pixels. Left and right are the subject's."""

    angles: np.ndarray  # yaw, pitch and roll in degrees, uncalibrated
    eyes: np.ndarray  # (2, 2): left, right
    mouth: np.ndarray
    chin: np.ndarray
    skull_center: np.ndarray  # between the temples
    face_length: float  # from the eyes to the chin, in three dimensions
    outline: np.ndarray  # (n, 2): the convex hull
    skin_color: np.ndarray  # RGB in [0, 1]


@dataclass
class Annotation:
    file: str  # relative to the data directory
    face: Square
    mask: bytes  # the person's segmentation, as a WebP image of any size
    mesh: FaceMesh | None
    joints: np.ndarray | None  # (2, 2): left and right shoulder, if both are inside the photo
