"""Changes of exposure and colour, and loss of detail."""

import cv2
import numpy as np

from training.render.textures import Rng

_LUMA = np.tile([0.299, 0.587, 0.114], (3, 1))
_LEVELS = np.linspace(0, 1, 256)
_NOISE = np.random.default_rng(0).standard_normal((300, 300, 3), np.float32)


def adjust_color(photo: np.ndarray, rng: Rng) -> np.ndarray:
    saturation = 0 if rng.random() < 0.15 else rng.uniform(0.6, 1.3)
    balance = rng.normal(1, 0.05, 3)
    photo = cv2.transform(photo, (_LUMA + saturation * (np.eye(3) - _LUMA)) * balance)
    black, white = rng.normal(3, 10), rng.normal(262, 28)
    if (exposure := rng.random()) < 0.05:
        black, white = 0, rng.uniform(18, 130)
    elif exposure < 0.075:
        white = rng.uniform(320, 560)
    curve = black + (white - black) * _LEVELS ** np.exp(rng.normal(0, 0.22))
    return cv2.LUT(photo, curve.clip(0, 255).astype(np.uint8))


def degrade(photo: np.ndarray, rng: Rng) -> np.ndarray:
    """Blur, low resolution or sharpening; then noise and JPEG compression."""
    size, focus = len(photo), rng.random()
    if focus < 0.1:
        photo = cv2.GaussianBlur(photo, (0, 0), 0.4 + rng.exponential(0.5))
    elif focus < 0.12:
        photo = cv2.blur(photo, rng.permutation([1, 1 + 2 * rng.integers(1, 5)]).tolist())
    elif focus < 0.24:
        small = cv2.resize(
            photo, [int(size * rng.uniform(0.35, 0.8))] * 2, interpolation=cv2.INTER_AREA
        )
        photo = cv2.resize(small, (size, size))
    elif focus < 0.55:
        amount = rng.uniform(0.1, 0.9)
        photo = cv2.addWeighted(photo, 1 + amount, cv2.blur(photo, (3, 3)), -amount, 0)
    if rng.random() < 0.25:
        top, left = rng.integers(100, size=2)
        noise = _NOISE[top : top + size, left : left + size]
        photo = cv2.addWeighted(photo, 1, noise, rng.uniform(1, 7), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.15:
        options = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))
        photo = cv2.imdecode(cv2.imencode(".jpg", photo, options)[1], cv2.IMREAD_COLOR)
    return photo
