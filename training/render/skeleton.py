"""Samples poses and builds, and applies them to a mesh by linear blend skinning."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from squareon.core.geometry import create_rotation_matrix

PARENTS = [-1, 0, 1, 2, 3, 4, 3, 6, 3, 8, 7, 9]
BONES = len(PARENTS)
CHEST, NECK, HEAD, LEFT_ARM, RIGHT_ARM, LEFT_FOREARM = 3, 4, 5, 7, 9, 10
# The low and the high ends of `drop`, `forward`, `elbow` and `inward`.
RESTING_ARM_RANGE = (70, -10, 0, 0), (85, 16, 0, 0)
RAISED_ARM_RANGES = [
    ((35, 0, 60, 0), (85, 60, 145, 0)),
    ((45, 5, 100, -35), (88, 70, 155, 45)),  # the hand is before the chest or by the face
]
RAISED_ARM_PROBABILITY = 0.3


@dataclass
class Arm:
    """Degrees, for the left arm; the right one mirrors them."""

    shrug: float = -12
    hunch: float = 0
    drop: float = 77
    forward: float = 0
    elbow: float = 0
    inward: float = 0  # the upper arm's twist, which swings a bent forearm across the chest


@dataclass
class Pose:
    """Yaw, pitch and roll of the torso and of the head, both relative to a level camera."""

    torso: tuple[float, float, float] = (0, 0, 0)
    head: tuple[float, float, float] = (0, 0, 0)
    neck_fraction: float = 0.3  # of the head's turn against the torso
    left: Arm = field(default_factory=Arm)
    right: Arm = field(default_factory=Arm)
    camera_elevation: float = 0  # degrees above the face's level

    def compute_rotations(self) -> tuple[np.ndarray, np.ndarray]:
        """The rotation matrices of the torso and of the head, in the camera's axes."""
        camera = create_rotation_matrix(0, self.camera_elevation, 0)
        return camera @ create_rotation_matrix(*self.torso), camera @ create_rotation_matrix(
            *self.head
        )


@dataclass
class Build:
    """Scales of the body's parts. `head_shift` and `chest_bulge` are offsets in metres."""

    torso: tuple[float, float, float] = (1, 1, 1)
    neck: float = 1
    head: tuple[float, float, float] = (1, 1, 1)
    head_shift: tuple[float, float, float] = (0, 0, 0)
    chest_bulge: float = 0


def compute_bone_transforms(joints: np.ndarray, pose: Pose, build: Build) -> np.ndarray:
    """For each bone, the 3×4 matrix that takes a T-pose position to its posed one."""
    torso, head = pose.compute_rotations()
    twist = Rotation.from_matrix(torso.T @ head).as_rotvec()
    body = torso * build.torso
    linear = [body] * BONES
    neck = torso @ Rotation.from_rotvec(twist * pose.neck_fraction).as_matrix()
    linear[NECK], linear[HEAD] = neck * (build.neck, 1, build.neck), head * build.head
    for side, arm, bones in ((1, pose.left, (6, 7, 10)), (-1, pose.right, (8, 9, 11))):
        upper = create_rotation_matrix(0, -arm.forward, -side * arm.drop)
        linear[bones[0]] = body @ create_rotation_matrix(-side * arm.hunch, 0, side * arm.shrug)
        linear[bones[1]] = body @ upper
        bend = create_rotation_matrix(0, arm.inward, 0) @ create_rotation_matrix(
            -side * arm.elbow, 0, -side * arm.elbow / 5
        )
        linear[bones[2]] = body @ upper @ bend

    transforms = np.zeros((BONES, 3, 4), np.float32)
    shifts = {NECK: torso @ build.head_shift * 0.3, HEAD: torso @ build.head_shift * 0.7}
    for bone, parent in enumerate(PARENTS):
        anchor = transforms[parent] @ (*joints[bone], 1) if parent >= 0 else body @ joints[bone]
        transforms[bone, :, :3] = linear[bone]
        transforms[bone, :, 3] = anchor + shifts.get(bone, 0) - linear[bone] @ joints[bone]
    return transforms


def apply_chest_bulge(
    positions: np.ndarray, rest_positions: np.ndarray, depth: float
) -> np.ndarray:
    """Move the front of the chest forward by up to `depth` metres."""
    x, y, z = rest_positions.T
    falloff = np.exp(-((x / 0.14) ** 4) - ((y + 0.22) / 0.1) ** 2) * (z / 0.08).clip(0, 1)
    return positions + np.outer(falloff, (0, 0, depth)).astype(np.float32)


def compute_rest_transforms(joints: np.ndarray) -> np.ndarray:
    return compute_bone_transforms(joints, Pose(), Build())


def apply_skinning(
    positions: np.ndarray, normals: np.ndarray, weights: np.ndarray, transforms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Linear blend skinning."""
    blended = (transforms.reshape(BONES, 12).T @ weights.T).reshape(3, 4, -1)

    def transform_vectors(vectors: np.ndarray) -> np.ndarray:
        return (blended[:, :3] * np.ascontiguousarray(vectors.T)).sum(axis=1)

    return (transform_vectors(positions) + blended[:, 3]).T, transform_vectors(normals).T


def sample_twin_poses(rng: np.random.Generator) -> tuple[Pose, Pose]:
    """Two poses with one torso and camera, and with independent heads and arms.

    Torso yaws cover the full circle, and most are within ±52°.
    """

    def sample_mixture(sigma: float, outlier_sigma: float) -> float:
        return rng.normal(0, outlier_sigma if rng.random() < 0.2 else sigma)

    yaws = rng.normal(0, 7), rng.uniform(-52, 52), rng.uniform(-105, 105), rng.uniform(80, 280)
    yaw = (rng.choice(yaws, p=(0.2, 0.58, 0.14, 0.08)) + 180) % 360 - 180
    torso = yaw, 2 + sample_mixture(5, 10), sample_mixture(3.5, 9)
    shrug, hunch, elevation = rng.uniform(-25, -6), rng.normal(2, 7), sample_mixture(3, 10)

    def sample_arm(is_raised: bool) -> Arm:
        arm = Arm(shrug + sample_mixture(1.5, 4), hunch + rng.normal(0, 1.5))
        ranges = rng.choice(RAISED_ARM_RANGES) if is_raised else RESTING_ARM_RANGE
        arm.drop, arm.forward, arm.elbow, arm.inward = rng.uniform(*ranges)
        return arm

    def sample_pose() -> Pose:
        head = _sample_head_yaw(yaw, rng), sample_mixture(6, 17), sample_mixture(5, 13)
        is_raised = rng.random() < RAISED_ARM_PROBABILITY
        arms = sample_arm(is_raised), sample_arm(is_raised and rng.random() < 0.55)
        return Pose(torso, head, rng.uniform(0.05, 0.45), *arms, camera_elevation=elevation)

    return sample_pose(), sample_pose()


def _sample_head_yaw(torso_yaw: float, rng: np.random.Generator) -> float:
    """Frontal, aligned with the torso, or independent of it as far as the neck allows."""
    if abs(torso_yaw) > 105 or (abs(torso_yaw) > 52 and rng.random() < 0.5):
        return torso_yaw + rng.normal(0, 30)
    yaws = rng.normal(0, 8), torso_yaw + rng.normal(0, 8), rng.uniform(-70, 70)
    return np.clip(rng.choice(yaws, p=(0.38, 0.18, 0.44)), torso_yaw - 85, torso_yaw + 85)


def sample_build(rng: np.random.Generator) -> Build:
    """Torso depth is independent of width: their ratio would otherwise bias the learned yaw."""
    weight, is_child = rng.beta(1.5, 3), rng.random() < 0.07
    width = rng.uniform(0.74, 0.9) if is_child else rng.uniform(0.86, 1.1) + 0.2 * weight
    depth = rng.uniform(0.7, 1.25) * (0.85 if is_child else 1)
    head = rng.uniform(0.95, 1.08, 3) + np.array([0.1 * weight, 0, 0])
    head_shift = (
        rng.normal(0, 0.003),
        rng.uniform(-0.025, 0.018) - 0.02 * weight,
        rng.normal(0, 0.014),
    )
    return Build(
        torso=(width, rng.uniform(0.92, 1.08), depth),
        neck=rng.uniform(0.88, 1.1) + 0.35 * weight,
        head=tuple(head),
        head_shift=head_shift,
        chest_bulge=rng.uniform(-0.03, 0.03),
    )
