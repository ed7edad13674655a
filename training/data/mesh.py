"""Runs MediaPipe's landmark models on a rotated square of a photo."""

import math

import numpy as np
from PIL import Image

from squareon.core.geometry import Square
from squareon.models.runtime import Network
from squareon.paper.sampling import sample_region

MESH_PIXELS = 192


def predict_mesh(
    network: Network, image: Image.Image, region: Square, roll: float
) -> np.ndarray | None:
    """The face mesh's (468, 3) points in pixels of `image`, or None if `region` has no face."""
    crop = sample_region(image, region, MESH_PIXELS, angle=roll, repeat_edges=True)
    points, presence = network(crop[None] / np.float32(255))
    if presence.item() < 0:
        return None
    return map_to_image(points.reshape(-1, 3) / MESH_PIXELS, region, roll)


def map_to_image(points: np.ndarray, region: Square, roll: float) -> np.ndarray:
    """From (n, 3) fractions of the side of `region`, rotated by `roll` radians, to pixels."""
    cos, sin = math.cos(roll), math.sin(roll)
    matrix = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) * region.side
    return ((points - (0.5, 0.5, 0)) @ matrix + (region.x, region.y, 0)).astype(np.float32)
