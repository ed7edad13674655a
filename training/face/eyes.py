"""Alters an eye: closes its lids, or moves its iris."""

import cv2
import numpy as np
from numpy.random import Generator

from training.face.portraits import LOWER_LID, UPPER_LID


def move_iris(
    pixels: np.ndarray, contour: np.ndarray, iris: np.ndarray, shift: np.ndarray, rng: Generator
) -> None:
    """Cut the iris out, paint the white of the eye, and paste the iris `shift` pixels away.

    Args:
        contour: (16, 2), the iris model's lid points in `pixels`.
        iris: (5, 2), its centre and rim.
    """
    left, top = (contour.min(axis=0) - 2).clip(0).astype(int)
    right, bottom = (contour.max(axis=0) + 3).clip(0).astype(int)
    if not (patch := pixels[top:bottom, left:right]).size:
        return
    outline = np.int32((contour[LOWER_LID + UPPER_LID[::-1]] - (left, top)) * 4)
    opening = cv2.fillPoly(np.zeros(np.multiply(patch.shape[:2], 4), np.float32), [outline], 1)
    opening = cv2.resize(opening, patch.shape[1::-1], interpolation=cv2.INTER_AREA)
    if not (opening > 0.5).any():
        return
    grid = np.float32(np.indices(patch.shape[:2])[::-1].transpose(1, 2, 0) + np.add((left, top), 0))
    radius = 1.05 * np.linalg.norm(iris[1:] - iris[0], axis=1).mean()

    def create_disc(center: np.ndarray, margin: float) -> np.ndarray:
        distances = np.linalg.norm(grid + 0.5 - center, axis=2)
        return ((radius + margin - distances).clip(0, 1) * opening)[..., None]

    visible = patch[opening > 0.5]
    white = visible[visible[:, 1].argsort()[int(rng.uniform(0.75, 0.97) * len(visible))]]
    moved = cv2.remap(pixels, np.float32(grid - shift), None, cv2.INTER_LINEAR)
    result = patch + (np.float32(white) - patch) * create_disc(iris[0], 1)
    patch[:] = result + (moved - result) * create_disc(iris[0] + shift, 0.5)


def stretch_eye(
    pixels: np.ndarray, contour: np.ndarray, iris: np.ndarray, shift: np.ndarray
) -> None:
    """Move the iris by `shift` pixels, and the lids with it, while the corners stay."""
    corners = np.sort(contour[[0, 8], 0])
    width = corners[1] - corners[0]
    rows, columns = np.indices(pixels.shape[:2], np.float32)
    center = iris[0] + shift - 0.5
    knots = corners[0] - 0.1 * width, center[0] - 0.12 * width, center[0] + 0.12 * width
    knots = np.sort([*knots, corners[1] + 0.1 * width])
    weight = np.interp(columns, knots, (0, 1, 1, 0)) * np.exp(
        -(((rows - center[1]) / width * 3) ** 4)
    )
    source = np.float32([columns - weight * shift[0], rows - weight * shift[1]])
    pixels[:] = cv2.remap(pixels, *source, cv2.INTER_LINEAR)


def close_eye(pixels: np.ndarray, contour: np.ndarray, closure: float, rng: Generator) -> None:
    """Close the eye in place by the fraction `closure` of its opening.

    Args:
        contour: (16, 2), the iris model's lid points in `pixels`.
    """
    center, axis = contour[[0, 8]].mean(axis=0), contour[8] - contour[0]
    width = float(np.linalg.norm(axis))
    across = axis / width * np.sign(axis[0])
    basis = np.array([across, (-across[1], across[0])])
    left, top = (center - width).clip(0).astype(int)
    patch = pixels[top : int(center[1] + width), left : int(center[0] + width)]
    if width < 4 or not patch.size:
        return
    grid = np.indices(patch.shape[:2])[::-1].transpose(1, 2, 0) + np.add((left, top), 0.5)
    u, v = ((grid - center) @ basis.T / width).transpose(2, 0, 1)

    def interpolate_lid(indices: list[int]) -> np.ndarray:
        points = (contour[indices] - center) @ basis.T / width
        points = points[points[:, 0].argsort()]
        return np.interp(u / 1.1, *points.T)

    taper = (1 - (u / 0.62) ** 2).clip(0) ** 0.5
    margin = (rng.uniform(0.02, 0.07) + 0.4 / width) * taper  # the lid points are approximate
    upper, lower = interpolate_lid(UPPER_LID) - margin, interpolate_lid(LOWER_LID) + margin / 2
    rise = rng.uniform(0, 0.45)  # the lower lid's part in the closing, as in a laugh
    new_upper = upper + (lower - upper) * closure * (1 - rise)
    new_lower = lower - (lower - upper) * closure * rise
    brow, cheek = upper - rng.uniform(0.12, 0.3), lower + 0.3

    def map_linearly(*knots: np.ndarray) -> np.ndarray:
        start, end, source_start, source_end = knots
        fraction = (v - start) / np.maximum(end - start, 1e-4)
        return source_start + fraction * (source_end - source_start)

    source_v = np.select(
        [v < brow, v < new_upper, v < new_lower, v < cheek],
        [
            v,
            map_linearly(brow, new_upper, brow, upper),
            v,
            map_linearly(new_lower, cheek, lower, cheek),
        ],
        v,
    )
    source = np.stack([u, source_v], axis=-1) * width @ basis + center - 0.5
    warped = cv2.remap(pixels, source.astype(np.float32), None, cv2.INTER_LINEAR).astype(float)

    # A stretched lid keeps the shadow of its crease, but a real one catches the light.
    is_cheek = (abs(u) < 0.5) & (v > lower + 0.15) & (v < lower + 0.6)
    if is_cheek.any() and closure == 1:
        skin = np.median(patch[is_cheek], axis=0) * rng.uniform(0.7, 1.1)
        lid = np.sin(np.pi * ((v - brow) / (new_upper - brow + 0.04)).clip(0, 1)) * taper
        warped += (skin - warped) * (lid * rng.uniform(0.2, 1.2)).clip(0, 1)[..., None]
    lashes = np.exp(-(((v - new_upper) / (rng.uniform(0.02, 0.07) + 0.3 / width)) ** 2)) * taper
    patch[:] = (warped * (1 - rng.uniform(0.25, 0.85) * lashes)[..., None]).clip(0, 255)
