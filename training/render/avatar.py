"""Loads a VALID avatar. Positions are in metres from its neck joint: y up, facing +z."""

import io
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from training.render.skeleton import (
    BONES,
    LEFT_ARM,
    NECK,
    PARENTS,
    apply_skinning,
    compute_rest_transforms,
)

BODY, OWN_HAIR, STRANDS, COVERING, COLLAR = range(5)  # materials, as the shader numbers them
AXIS_Z = 0.015  # the vertical axis that hair and coverings are wrapped around
TOP, STEP, SECTORS = 0.32, 0.008, 48


@dataclass
class Mesh:
    positions: np.ndarray  # in the T-pose
    normals: np.ndarray
    drape: np.ndarray  # positions with the arms down, where clothes are painted
    uv: np.ndarray
    material: np.ndarray
    weights: np.ndarray
    triangles: np.ndarray

    def __add__(self, other: "Mesh") -> "Mesh":
        parts = {f.name: (getattr(self, f.name), getattr(other, f.name)) for f in fields(self)}
        parts["triangles"] = self.triangles, other.triangles + len(self.positions)
        return Mesh(
            **{name: np.concatenate(pair, dtype=pair[0].dtype) for name, pair in parts.items()}
        )

    def select_vertices(self, selection: np.ndarray) -> "Mesh":
        """The submesh of the vertices where `selection` is true."""
        parts = {
            f.name: getattr(self, f.name)[selection] for f in fields(self) if f.name != "triangles"
        }
        triangles = (np.cumsum(selection) - 1)[
            self.triangles[selection[self.triangles].all(axis=1)]
        ]
        return Mesh(**parts, triangles=triangles.astype(np.int32))


class Avatar:
    def __init__(self, path: Path) -> None:
        file = np.load(path)
        origin = file["joints"][NECK]
        self.eye_pair = file["eyes"] - origin  # left, right
        self.eyes = self.eye_pair.mean(axis=0)
        self.texture = Image.open(io.BytesIO(file["texture_webp"].tobytes())).convert("RGB")
        positions = (file["vertices_100um"] / 1e4 - origin).astype(np.float32)
        triangles, uv = (
            file["triangles"].astype(np.int32),
            file["uv_8191"].astype(np.float32) / 8191,
        )
        self.joints, weights = _add_forearm_bones(
            file["joints"] - origin, file["weights"], positions
        )
        normals = _compute_normals(file["vertices_100um"], triangles)
        drape, _ = apply_skinning(positions, normals, weights, compute_rest_transforms(self.joints))

        links = coo_matrix(
            (np.ones(triangles.size), (triangles.ravel(), triangles[:, 0].repeat(3)))
        )
        links.resize(len(uv), len(uv))
        _, piece = connected_components(links, directed=False)
        texture_is_half_hair = self.texture.width > self.texture.height
        hair = texture_is_half_hair & (ndimage.mean(uv[:, 0], piece, piece) > 0.5)
        material = np.where(hair, OWN_HAIR, BODY).astype(np.float32)
        whole = Mesh(positions, normals, drape, uv, material, weights, triangles)

        self.body = whole.select_vertices(
            ~hair & (drape[:, 1] > -0.50)
        )  # arms down, hands are out of view
        self.body_with_hands = whole.select_vertices(~hair)
        self.hair = whole.select_vertices(hair) if hair.any() else None
        self.crown = float(self.body.drape[:, 1].max())
        self.radii = _compute_radii(self.body)
        cheek = self.eyes + np.array([0.04, -0.035, 0])
        u, v = uv[np.linalg.norm(positions - cheek, axis=1).argmin()]
        self.skin = (
            np.array(self.texture.getpixel((u * self.texture.width, v * self.texture.height))) / 255
        )


def _add_forearm_bones(joints: np.ndarray, weights: np.ndarray, positions: np.ndarray) -> tuple:
    """The files have no forearm bones: add them, so that a hand can come up to the chest."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    weights = np.pad(weights, ((0, 0), (0, 2))).astype(np.float32)
    elbow_x = joints[LEFT_ARM, 0] + 0.26
    forearm = ((abs(positions[:, 0]) - elbow_x) / 0.08 + 0.5).clip(0, 1)
    for bone, side in ((BONES - 2, 1), (BONES - 1, -1)):
        arm = PARENTS[bone]
        joints = np.vstack([joints, (side * elbow_x, *joints[arm, 1:])])
        weights[:, bone] = weights[:, arm] * forearm
        weights[:, arm] -= weights[:, bone]
    return joints, weights


def _compute_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    unique, shared = np.unique(vertices, axis=0, return_inverse=True)  # joins the texture seams
    a, b, c = vertices[triangles.T].astype(np.float32)
    sums = np.zeros(unique.shape, np.float32)
    np.add.at(sums, shared[triangles], np.cross(b - a, c - a)[:, None])
    return (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9))[shared]


def _compute_radii(body: Mesh) -> np.ndarray:
    """The largest distance from the axis, by height (down from TOP) and by sector."""
    blends = np.random.default_rng(0).dirichlet((1, 1, 1), 12)
    x, y, z = (blends @ body.drape[body.triangles]).reshape(-1, 3).T
    rows = np.round((TOP - y) / STEP).astype(int).clip(0)
    sectors = np.round(np.arctan2(x, z - AXIS_Z) / (2 * np.pi) * SECTORS).astype(int) % SECTORS
    radii = np.zeros((rows.max() + 1, SECTORS))
    np.maximum.at(radii, (rows, sectors), np.hypot(x, z - AXIS_Z))
    return ndimage.grey_closing(radii, 3, mode="nearest")
