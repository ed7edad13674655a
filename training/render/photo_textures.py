"""Extracts face and clothing textures from real photos, aligned to the avatars."""

import cv2
import numpy as np
from scipy import ndimage

from training.data.annotation import FaceMesh
from training.render.textures import FACE_SPAN, FACE_WIDTH, OUTFIT_SPAN, OUTFIT_TOP, SIZE

_FACE_ANCHORS = np.float32([(0.031, 0), (-0.031, 0), (0, 0.07)])  # eyes and mouth, in metres
_CHIN_ROW = (OUTFIT_TOP - 0.012) / OUTFIT_SPAN * SIZE


def extract_face(pixels: np.ndarray, mesh: FaceMesh) -> np.ndarray:
    """A frontal face as a premultiplied RGBA texture."""
    targets = _FACE_ANCHORS * SIZE / FACE_SPAN + SIZE / 2
    warp = cv2.getAffineTransform(np.float32([*mesh.eyes, mesh.mouth]), targets)
    face = cv2.warpAffine(pixels, warp, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)[..., :3]
    outline = cv2.transform(mesh.outline[None], warp).astype(np.int32)
    inside = cv2.fillConvexPoly(np.zeros((SIZE, SIZE), np.uint8), outline, 255)
    alpha = cv2.GaussianBlur(cv2.erode(inside, np.ones((9, 9))), (0, 0), 4)[..., None]
    return np.dstack([face * (alpha / 255), alpha]).astype(np.uint8)


def extract_outfit(
    pixels: np.ndarray, mesh: FaceMesh, face_side: float
) -> tuple[np.ndarray, float]:
    """The clothes as a texture centred on their axis of symmetry, and that symmetry in [-1, 1]."""
    step, (x, y) = OUTFIT_SPAN / SIZE * face_side / FACE_WIDTH, mesh.chin
    body = cv2.fillConvexPoly(pixels.copy(), mesh.outline.astype(np.int32), (0, 0, 0, 0))
    warp = np.array([[step, 0, x - step * SIZE / 2], [0, step, y - step * _CHIN_ROW]])
    body = cv2.warpAffine(body, warp, (SIZE, SIZE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    valid = ndimage.binary_erosion(body[..., 3] > 200, iterations=3)
    valid[: int(_CHIN_ROW) - 6] = False
    if valid[40:80, 92:-92].mean() < 0.9:
        return body, 0
    texture = body[tuple(ndimage.distance_transform_edt(~valid, return_indices=True)[1])]
    texture[..., 3] = 255

    def compute_symmetry(shift: int) -> float:
        chest = texture[36:90, 92 - shift : -92 - shift, :3].astype(np.float32)
        chest -= chest.mean(axis=1, keepdims=True)
        return float((chest * chest[:, ::-1]).mean() / (chest.var() + 20))

    shift = max(range(-14, 15), key=compute_symmetry)
    return np.roll(texture, shift, axis=1), compute_symmetry(shift)
