"""Renders the avatars' hands as sprites, which training pastes over faces."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from training.data.splits import Split, list_files
from training.render.avatar import Avatar, Mesh

SPRITE_PIXELS, SPRITE_METRES = 192, 0.42
KNUCKLE_POSITION = 0.5, 0.3  # in sprite sides
SKIN_LEVEL = 100  # of a sprite's channels, where it has the hand's median colour
FINGER_METRES, ARM_METRES = 0.095, 0.34  # from the knuckles to the fingertips, and to the elbow
AVATAR_INTERVAL, SPRITES_PER_AVATAR = 3, 25


def render_hands(data_directory: Path) -> list[np.ndarray]:
    """RGBA sprites of a hand with its fingers up and its forearm down, flat or curled."""
    rng, sprites = np.random.default_rng(0), []
    for path in list_files(data_directory, ("avatars",), Split.TRAINING)[::AVATAR_INTERVAL]:
        avatar = Avatar(path)
        xs = avatar.body_with_hands.positions[:, 0]
        knuckle_x = xs.max() - FINGER_METRES
        arm = avatar.body_with_hands.select_vertices(xs > knuckle_x - ARM_METRES)
        at_knuckles = abs(arm.positions[:, 0] - knuckle_x - 0.01) < 0.01
        arm.positions -= arm.positions[at_knuckles].mean(axis=0)
        albedo = np.float32(avatar.texture)
        sprites += [_render_hand(arm, albedo, rng) for _ in range(SPRITES_PER_AVATAR)]
    return sprites


def _render_hand(arm: Mesh, albedo: np.ndarray, rng: Generator) -> np.ndarray:
    positions, normals = _bend_fingers(arm, rng)
    # The T-pose has the fingers along +x and the palm down. The image has y down and z away.
    twist = rng.normal(rng.choice([90, -90]), 35) if rng.random() < 0.75 else rng.uniform(0, 360)
    view = Rotation.from_euler("xyz", (twist, rng.normal(0, 15), -90), degrees=True)
    positions, normals = view.apply(positions), view.apply(normals)
    points = (positions[:, :2] / SPRITE_METRES + KNUCKLE_POSITION) * SPRITE_PIXELS
    attributes = np.column_stack([normals, arm.uv, positions[:, 2]])
    is_hand, values = _rasterize(points, positions[:, 2], arm.triangles, attributes)

    light = np.array([rng.normal(0, 0.6), rng.normal(-0.4, 0.4), -1])
    diffuse = (values[:, :3] @ light / np.linalg.norm(light)).clip(0)
    shade = 1.1 + rng.uniform(0.25, 0.85) * (diffuse - 1) + rng.uniform(0, 0.3) * diffuse**12
    depth = np.full(is_hand.shape, np.median(values[:, 5]), np.float32)
    depth[is_hand] = values[:, 5]
    recess = (depth - cv2.GaussianBlur(depth, (0, 0), 3))[is_hand]  # ambient occlusion
    shade *= 1 - (recess * rng.uniform(20, 90)).clip(0, 0.5)
    columns, rows = (values[:, 3:5].clip(0, 0.999) * albedo.shape[1::-1]).astype(int).T
    tint = shade[:, None] ** (rng.uniform(0.65, 1), 1, 1)  # light in the skin reddens shadows
    colors = albedo[rows, columns] * tint
    colors /= np.median(colors[: len(colors) // 3], axis=0)  # the top third has no sleeve
    sprite = np.zeros((*is_hand.shape, 4), np.uint8)
    sprite[is_hand, :3] = (SKIN_LEVEL * colors).clip(0, 255)
    sprite[is_hand, 3] = 255
    return sprite


def _bend_fingers(arm: Mesh, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Positions and normals, with the fingers spread and curled toward the palm."""
    x, y, z = arm.positions.T
    length = x.clip(0)
    total = rng.uniform(0.05, 1.2) if rng.random() < 0.55 else rng.uniform(1.5, 4.2)
    curvature = total / FINGER_METRES * np.exp(z.clip(-0.04, 0.04) * rng.normal(0, 10))
    angle, radius = curvature * length, 1 / curvature + y
    z = z * (1 + rng.uniform(-0.4, 0.3) * length / FINGER_METRES)
    x, y = x - length + radius * np.sin(angle), radius * np.cos(angle) - 1 / curvature
    normals = Rotation.from_rotvec(np.outer(-angle, (0, 0, 1))).apply(arm.normals)
    return np.column_stack([x, y, z]), normals


def _rasterize(
    points: np.ndarray, depths: np.ndarray, triangles: np.ndarray, attributes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels the triangles cover, and the vertices' `attributes` interpolated at those."""
    indices = np.full((SPRITE_PIXELS, SPRITE_PIXELS), -1, np.int32)
    corners = np.int32(points[triangles] * 16)
    for index in np.argsort(-depths[triangles].mean(axis=1)).tolist():  # far to near
        cv2.fillConvexPoly(indices, corners[index], index, shift=4)
    is_covered = indices >= 0
    vertices = triangles[indices[is_covered]]
    offsets = points[vertices] @ (1, 1j) - (np.argwhere(is_covered) @ (1j, 1))[:, None]
    areas = (np.roll(offsets, -1, 1).conj() * np.roll(offsets, 1, 1)).imag
    weights = (areas * np.sign(areas.sum(axis=1, keepdims=True))).clip(1e-6)
    weights /= weights.sum(axis=1, keepdims=True)
    return is_covered, np.einsum("pv,pva->pa", weights, attributes[vertices])
