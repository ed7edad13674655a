"""Hair, head coverings and collars: sheets wrapped around an avatar's body."""

import numpy as np
from scipy import ndimage

from training.render.avatar import (
    AXIS_Z,
    COLLAR,
    COVERING,
    SECTORS,
    STEP,
    STRANDS,
    TOP,
    Avatar,
    Mesh,
)
from training.render.skeleton import BONES, CHEST, HEAD

Rng = np.random.Generator
AROUND = np.linspace(-180, 180, 37)[None]  # azimuths in degrees; 0 is the front


def _create_sheet(
    avatar: Avatar,
    azimuth: np.ndarray,
    height: np.ndarray,
    offset: np.ndarray | float,
    material: int,
    *,
    follows_head: float = 1,
    sag: float = 0.004,
    max_radius: np.ndarray | float = 0.19,
) -> Mesh:
    """A grid, with rows from the top down, that lies `offset` above the body.

    Under an overhang it hangs free, moving in by at most `sag` metres a row.
    """
    azimuth, height, offset = np.broadcast_arrays(azimuth, height, offset)
    cells = (TOP - height) / STEP, azimuth / 360 * SECTORS
    radius = ndimage.map_coordinates(avatar.radii, cells, order=1, mode="grid-wrap")
    radius = radius.clip(max=max_radius)
    slack = sag * np.arange(len(radius))[:, None]
    radius = np.maximum.accumulate(radius + slack) - slack
    dome = ((height - avatar.crown) / 0.08 + 1).clip(0, 1) ** 2
    radius = np.where(height < avatar.crown, radius + offset * (1 - dome / 2), 0)
    turn = np.radians(azimuth)
    x, y, z = radius * np.sin(turn), height + dome * offset + 0.003, radius * np.cos(turn) + AXIS_Z
    grid = np.stack([x, y, z], axis=-1)
    normals = np.cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12

    rows, columns = height.shape
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    triangles = (corner + np.array([0, columns, 1, 1, columns, columns + 1])).reshape(-1, 3)
    weights = np.zeros((rows * columns, BONES))
    weights[:, HEAD] = follows_head * ((height.ravel() + 0.06) / 0.1).clip(0, 1)
    weights[:, CHEST] = 1 - weights[:, HEAD]
    along = np.linspace(0, 1, rows).repeat(columns)
    uv = np.stack([azimuth[0][None].repeat(rows, axis=0).ravel() / 360, along], axis=1)
    points, materials = grid.reshape(-1, 3), np.full(len(uv), material)
    return Mesh(points, normals.reshape(-1, 3), points, uv, materials, weights, triangles)


def _interpolate_heights(
    top: np.ndarray | float, bottom: np.ndarray | float, rows: int
) -> np.ndarray:
    return top + (bottom - top) * np.linspace(0, 1, rows)[:, None] ** 1.5


def _sample_bumps(rng: Rng, rows: int, columns: int = AROUND.size) -> np.ndarray:
    return ndimage.gaussian_filter(rng.normal(size=(rows, columns)), 0.9, mode="wrap") * 3


def create_hair_cap(avatar: Avatar, rng: Rng) -> Mesh:
    volume = rng.uniform(0.025, 0.07) if rng.random() < 0.2 else rng.uniform(0.005, 0.022)
    drops = [rng.uniform(0.03, 0.075), rng.uniform(0.03, 0.06), rng.uniform(-0.06, 0.02), -0.09]
    parting = AROUND + rng.normal(0, 7)
    hairline = avatar.eyes[1] + np.interp(abs(parting), [0, 35, 75, 140], drops)
    taper = np.interp(np.arange(14), [0, 9, 13], [1, 1, 0.2])[:, None]
    offset = volume * taper * (1 + 0.2 * _sample_bumps(rng, 14)).clip(0.5)
    return _create_sheet(
        avatar, AROUND, _interpolate_heights(avatar.crown, hairline, 14), offset, STRANDS
    )


def create_long_hair(avatar: Avatar, rng: Rng) -> list[Mesh]:
    """Loose hair or braids. Each side falls before or behind its shoulder, as it happens."""
    length, volume, wave = rng.uniform(-0.28, 0.03), rng.uniform(0.006, 0.03), rng.uniform(0, 0.3)

    def create_lock(roots: tuple[float, float], ends: tuple[float, float]) -> Mesh:
        height = _interpolate_heights(
            avatar.crown - 0.01, length + rng.normal(0, 0.015, (1, 7)), 20
        )
        fall_fraction = ((0.09 - height) / 0.12).clip(0, 1)
        start, end = np.linspace(*sorted(roots), 7), np.linspace(*sorted(ends), 7)
        azimuth = (
            start
            + (end - start) * fall_fraction
            + wave * 12 * _sample_bumps(rng, 20, 7) * fall_fraction
        )
        offset = volume * (1 + wave * _sample_bumps(rng, 20, 7)).clip(0.4)
        return _create_sheet(avatar, azimuth, height, offset, STRANDS, sag=0.003)

    style = rng.choice(["loose", "braids", "ponytail"], p=(0.75, 0.13, 0.12))
    if style == "ponytail":
        volume *= 2
        return [create_lock((160, 200), tuple(rng.normal(180, 20) + np.array([-14, 14])))]
    locks = [create_lock((120, 240), (130, 230))] if style == "loose" else []
    for side in (1, -1):
        width = rng.uniform(22, 40) if style == "loose" else rng.uniform(10, 18)
        inner = rng.uniform(15, 62 - width) if rng.random() < 0.6 else 128
        roots = side * (rng.uniform(48, 70) if style == "loose" else 90), side * 125
        locks.append(create_lock(roots, (side * inner, side * (inner + width))))
    return locks


def create_headscarf(avatar: Avatar, rng: Rng) -> Mesh:
    """A hijab or a hood. The shader cuts the opening for the face."""
    skew = rng.normal(0, 25)
    hem = rng.uniform(-0.1, -0.04) - rng.uniform(0, 0.16) * np.cos(np.radians(AROUND + skew)) ** 2
    offset = rng.uniform(0.006, 0.025) * (1 + 0.2 * _sample_bumps(rng, 28)).clip(0.5)
    return _create_sheet(
        avatar, AROUND, _interpolate_heights(avatar.crown, hem, 28), offset, COVERING
    )


def create_hat(avatar: Avatar, rng: Rng) -> Mesh:
    """A beanie, a turban, a cap with a peak or a hat with a brim."""
    rim = avatar.eyes[1] + rng.uniform(0.02, 0.04) + 0.02 * np.cos(np.radians(AROUND))
    offset = np.full((12, AROUND.size), rng.uniform(0.012, 0.04))
    brims = 0, 1, np.cos(np.radians(AROUND[0])).clip(0)
    offset[-1] += rng.uniform(0.03, 0.08) * brims[rng.integers(3)]
    return _create_sheet(
        avatar, AROUND, _interpolate_heights(avatar.crown, rim, 12), offset, COVERING
    )


def create_collar(avatar: Avatar, rng: Rng) -> Mesh:
    """A shirt collar, open at the front, or else a roll neck or a scarf."""
    closed = rng.random() < 0.25
    gap = 0 if closed else rng.uniform(3, 35)
    spread = np.linspace(gap, gap + (0 if closed else rng.uniform(5, 25)), 5)[:, None]
    azimuth = spread + (360 - 2 * spread) * np.linspace(0, 1, 25)
    dip = rng.uniform(0.015, 0.03) * (1 + np.cos(np.radians(azimuth[:1])))
    top = rng.uniform(0.01, 0.035) - dip
    offset = np.linspace(0.004, rng.uniform(0.008, 0.03 if closed else 0.014), 5)[:, None]
    max_radius = np.linspace(0.07, rng.uniform(0.08, 0.1), 5)[:, None]
    height = _interpolate_heights(top, top - rng.uniform(0.03, 0.06), 5)
    return _create_sheet(
        avatar, azimuth, height, offset, COLLAR, follows_head=0, sag=1, max_radius=max_radius
    )
