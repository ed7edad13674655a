"""Draws clothes and face accessories as RGBA images, projected onto an avatar from the front."""

import cv2
import numpy as np

Rng = np.random.Generator
SIZE = 256
OUTFIT_SPAN, OUTFIT_TOP = 0.64, 0.08  # metres across; its top edge above the neck joint
FACE_SPAN = 0.24  # metres across, centred between the eyes
FACE_WIDTH = 0.162  # the side of the face detector's square, in metres


def sample_color(rng: Rng) -> np.ndarray:
    """An RGB colour in [0, 1], distributed like those of clothes: often near white or black."""
    white, dark = rng.uniform(0.85, 1) + rng.normal(0, 0.015, 3), rng.uniform(0.03, 0.2, 3)
    any_hue = rng.random(3)
    muted = any_hue * 0.35 + rng.uniform(0.05, 0.6)
    return rng.choice(
        [white, (dark + dark.mean()) / 2, any_hue, muted], p=(0.27, 0.27, 0.2, 0.26)
    ).clip(0, 1)


def sample_noise(rng: Rng, rows: int, columns: int, size: int = 128) -> np.ndarray:
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def sample_fabric(rng: Rng) -> np.ndarray:
    """A tile of plain, striped, checked or printed cloth."""
    wave = np.sin(np.linspace(0, 2 * np.pi * rng.integers(3, 24), 128)) > rng.uniform(-0.3, 0.8)
    rows, columns = np.broadcast_arrays(wave[:, None], wave[None])
    blobs = sample_noise(rng, *[rng.integers(8, 60)] * 2) > rng.uniform(0, 1)
    patterns = [rows * 0.0, rows * 1.0, columns * 1.0, rows * 0.5 + columns * 0.5, blobs * 1.0]
    pattern = patterns[rng.choice(5, p=(0.66, 0.07, 0.05, 0.08, 0.14))][..., None]
    base_color = sample_color(rng)
    tile = base_color + (sample_color(rng) - base_color) * pattern * rng.uniform(0.3, 1)
    return _to_uint8(tile * (1 + rng.uniform(0, 0.05) * sample_noise(rng, 64, 64)[..., None]))


class _Painter:
    """Draws in metres on a transparent image; each shape is mirrored unless `mirror` is false."""

    def __init__(self, span: float, top: float) -> None:
        self.image = np.zeros((SIZE, SIZE, 4), np.uint8)
        self._scale, self._top = SIZE / span, top

    def draw(
        self,
        points: object,
        rgb: object,
        *,
        width: float = 0,
        alpha: float = 1,
        mirror: bool = True,
    ) -> None:
        x, y = np.asarray(points, float).T
        color = (*(np.clip(rgb, 0, 1) * np.full(3, 255 * alpha)).tolist(), 255 * alpha)
        for side in (1, -1) if mirror else (1,):
            path = np.stack(
                [side * x * self._scale + SIZE / 2 - 0.5, (self._top - y) * self._scale], 1
            )
            path = [(path * 16).astype(np.int32)]
            if width:
                thickness = max(1, round(width * self._scale))
                cv2.polylines(self.image, path, False, color, thickness, cv2.LINE_AA, 4)
            else:
                cv2.fillPoly(self.image, path, color, cv2.LINE_AA, 4)


def _create_ellipse(x: float, y: float, width: float, height: float) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, 20)
    return np.stack([x + width * np.cos(turn), y + height * np.sin(turn)], axis=1)


def _create_neckline(half_width: float, depth: float, fullness: float) -> np.ndarray:
    """Half of an opening, from its lowest point up. Fullness 1 is a V and 2.5 a round neck."""
    x = np.linspace(0, 1, 10)
    curve = np.stack([x * half_width, -depth + (depth - 0.005) * x**fullness], axis=1)
    return np.vstack([curve, (half_width + 0.01, OUTFIT_TOP), (0, OUTFIT_TOP)])


def draw_outfit(rng: Rng, skin: np.ndarray, trim: np.ndarray) -> np.ndarray:
    """A top, a shirt or a jacket. Where it is transparent, the fabric shows."""
    painter = _Painter(OUTFIT_SPAN, OUTFIT_TOP)
    draw = painter.draw
    style = rng.choice(["top", "shirt", "jacket", "straps"], p=(0.42, 0.2, 0.31, 0.07))
    opening = _create_neckline(
        rng.uniform(0.058, 0.072), rng.uniform(0.04, 0.11), rng.uniform(1, 2)
    )
    if style in ("top", "jacket") and rng.random() < (0.9 if style == "top" else 0.35):
        depth = 0.045 + rng.exponential(0.04)
        opening = _create_neckline(
            0.06 + rng.exponential(0.018), depth, rng.choice([1.2, 2.5, 2.5, 4])
        )
    elif style == "straps":
        opening = _create_neckline(0.4, rng.uniform(0.15, 0.4), 4)
    if style == "jacket":
        front = _create_neckline(rng.uniform(0.07, 0.1), rng.uniform(0.18, 0.5), rng.uniform(1, 3))
        draw(front, trim)
        lapel = front[:10] + np.outer(np.linspace(0, rng.uniform(0.03, 0.06), 10), (1, -0.8))
        draw([*lapel, front[9]], 0, width=0.003, alpha=rng.uniform(0.1, 0.6))
    if rng.random() < 0.6:
        draw(
            opening[:10],
            trim * rng.uniform(0.5, 1),
            width=rng.uniform(0.005, 0.03),
            alpha=rng.choice([0.25, 1]),
        )
    draw(opening, skin * rng.uniform(0.88, 1))
    notch = opening[0, 1]
    if style == "straps" and rng.random() < 0.7:
        draw([(0.11, 0.02), (0.1, -0.35)], trim, width=rng.uniform(0.008, 0.05))
    if style in ("shirt", "jacket") and rng.random() < 0.7:
        tip = rng.uniform(0.03, 0.07), notch - rng.uniform(0.01, 0.05)
        wing = [(0.002, notch), *opening[3:10], (opening[9, 0] + 0.02, -0.025), tip, (0.002, notch)]
        draw(wing, trim)
        draw(wing[-3:], trim * rng.uniform(0.3, 0.85), width=0.002)
        sway = rng.normal(0, 0.008)
        if notch > -0.075 and rng.random() < 0.6:
            knot = [(0.016, notch), (0.009, notch - 0.03), (sway + 0.04, -0.45)]
            draw(
                [*knot, (sway - 0.04, -0.45), (-0.009, notch - 0.03), (-0.016, notch)],
                sample_color(rng),
                mirror=False,
            )
        else:
            draw([(0.01, notch), (0.01 + sway, -0.55)], 0, width=0.002, alpha=0.3, mirror=False)
            for y in np.arange(notch - 0.03, -0.5, -0.08):
                draw(_create_ellipse(0, y, 0.005, 0.005), 1 - trim / 1.3)
    if rng.random() < 0.17:  # a necklace or a lanyard
        draw(
            _create_neckline(0.065, rng.uniform(0.06, 0.25), 2)[:10],
            sample_color(rng),
            width=rng.uniform(0.002, 0.01),
        )
    for _ in range(rng.poisson(0.4)):  # a badge or a print, which is not symmetric
        blob = _create_ellipse(
            rng.uniform(-0.14, 0.14), rng.uniform(-0.3, -0.12), *rng.uniform(0.005, 0.04, 2)
        )
        draw(blob, sample_color(rng), mirror=False)
    return painter.image


def draw_face_accessories(rng: Rng, under: np.ndarray | None) -> np.ndarray:
    """A face image, occasionally with glasses, sunglasses or a mask on it."""
    painter = _Painter(FACE_SPAN, FACE_SPAN / 2)
    if under is not None:
        painter.image[:] = under
    if rng.random() < 0.14:
        lens, color = (
            _create_ellipse(0.033, -0.002, 0.026, rng.uniform(0.014, 0.025)),
            rng.uniform(0, 0.2, 3),
        )
        painter.draw(lens, color, width=rng.choice([0, 0.003]))
        painter.draw([(0, 0.006), (0.01, 0.006)], color, width=0.004)
        painter.draw([(0.058, 0.006), (0.12, 0.008)], color, width=0.004)
    if rng.random() < 0.06:
        edge = [(0, rng.uniform(-0.03, -0.012)), (0.07, -0.035), (0.06, -0.12), (0, -0.12)]
        painter.draw(edge, sample_color(rng))
    return painter.image


def _to_uint8(image: np.ndarray) -> np.ndarray:
    return (image.clip(0, 1) * 255).astype(np.uint8)
