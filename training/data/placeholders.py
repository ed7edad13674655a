"""Draws what archives hold in place of a portrait: text, silhouettes, signatures and blanks."""

import string

import cv2
import numpy as np

from training.render.textures import Rng, sample_color, sample_noise

WIDTH, HEIGHT = 160, 200
_CHARACTERS = list(string.ascii_letters + string.ascii_uppercase + string.digits + "  ??!/")
Color = list[float]


def draw_placeholder(rng: Rng, person_mask: np.ndarray) -> np.ndarray:
    """An RGB image without a person. `person_mask` is the outline for a realistic silhouette."""
    background = rng.choice([255, 0, rng.uniform(150, 255)]) + rng.normal(0, 3, 3)
    background = sample_color(rng) * 255 if rng.random() < 0.3 else background.clip(0, 255)
    image = np.full((HEIGHT, WIDTH, 3), background, np.uint8)
    painters = _draw_text, _draw_bust_icon, _draw_signature, _draw_shapes, _draw_smiley, _draw_code
    for _ in range(rng.choice(3, p=(0.06, 0.7, 0.24))):
        color = (sample_color(rng) * 255).tolist()
        if rng.random() < 0.15:
            image[cv2.resize(person_mask, (WIDTH, HEIGHT)) > 128] = color
        else:
            painters[rng.choice(6, p=(0.27, 0.33, 0.14, 0.12, 0.07, 0.07))](image, color, rng)
    if rng.random() < 0.2:  # a gradient, or the texture of paper
        shading = cv2.resize(sample_noise(rng, *rng.integers(2, 30, 2)), (WIDTH, HEIGHT))
        image = (image + shading[..., None] * rng.uniform(3, 25)).clip(0, 255).astype(np.uint8)
    return image


def _sample_point(rng: Rng) -> list[int]:
    return rng.integers((WIDTH, HEIGHT)).tolist()


def _draw_text(image: np.ndarray, color: Color, rng: Rng) -> None:
    scale, font = np.exp(rng.uniform(-1.2, 1.5)), int(rng.integers(8))
    line_count = rng.integers(1, 2 + int(3 / scale))
    for line in range(line_count):
        text = "".join(rng.choice(_CHARACTERS, rng.integers(1, 2 + int(8 / scale))))
        thickness = 1 + int(rng.uniform(0, 3) * scale)
        (width, _), _ = cv2.getTextSize(text, font, scale, thickness)
        origin = (WIDTH - width) // 2, int(HEIGHT / 2 + (line - line_count / 2 + 0.8) * 30 * scale)
        cv2.putText(image, text, origin, font, scale, color, thickness, cv2.LINE_AA)


def _draw_bust_icon(image: np.ndarray, color: Color, rng: Rng) -> None:
    radius, x, y = int(rng.uniform(18, 45)), WIDTH // 2, int(rng.uniform(60, 100))
    thickness = -1 if rng.random() < 0.85 else int(rng.integers(1, 8))
    head = radius, int(radius * rng.uniform(1, 1.35))
    torso = int(radius * rng.uniform(1.4, 2.6)), int(radius * rng.uniform(1, 2.2))
    torso_y = y + head[1] + torso[1] + int(radius * rng.uniform(-0.15, 0.4))
    torso_color = color if rng.random() < 0.75 else (sample_color(rng) * 255).tolist()
    if rng.random() < 0.6:
        cv2.rectangle(image, (x - radius // 3, y), (x + radius // 3, torso_y), color, -1)
    end_angle = int(rng.choice([0, 180]))
    cv2.ellipse(image, (x, torso_y), torso, 0, -180, end_angle, torso_color, thickness, cv2.LINE_AA)
    cv2.ellipse(image, (x, y), head, 0, 0, 360, color, thickness, cv2.LINE_AA)


def _draw_signature(image: np.ndarray, color: Color, rng: Rng) -> None:
    knots = rng.normal(0, (rng.uniform(4, 25), rng.uniform(5, 35)), (rng.integers(6, 30), 2))
    path = cv2.resize(knots, (2, 200), interpolation=cv2.INTER_CUBIC)
    path += np.linspace((20, HEIGHT / 2), (WIDTH - 20, HEIGHT / 2), 200)
    cv2.polylines(
        image, [path.astype(np.int32)], False, color, int(rng.integers(1, 4)), cv2.LINE_AA
    )


def _draw_shapes(image: np.ndarray, color: Color, rng: Rng) -> None:
    for _ in range(rng.integers(1, 6)):
        thickness = int(rng.choice([-1, 2, 6]))
        if rng.random() < 0.5:
            cv2.circle(image, _sample_point(rng), int(rng.integers(5, 70)), color, thickness)
        else:
            cv2.rectangle(image, _sample_point(rng), _sample_point(rng), color, thickness)
        color = (sample_color(rng) * 255).tolist()


def _draw_smiley(image: np.ndarray, color: Color, rng: Rng) -> None:
    x, y, radius = WIDTH // 2, HEIGHT // 2, int(rng.integers(25, 70))
    line_color = rng.uniform(0, 70, 3).tolist()
    cv2.circle(image, (x, y), radius, color, -1, cv2.LINE_AA)
    for eye_x in (x - radius // 3, x + radius // 3):
        cv2.circle(image, (eye_x, y - radius // 4), radius // 9, line_color, -1, cv2.LINE_AA)
    mouth = radius // 2, int(radius * rng.uniform(0, 0.4))
    cv2.ellipse(image, (x, y + radius // 4), mouth, 0, 0, 180, line_color, 3, cv2.LINE_AA)


def _draw_code(image: np.ndarray, color: Color, rng: Rng) -> None:
    """A bar code or a matrix code."""
    cells = rng.integers(2, size=(rng.choice([1, 25]), rng.integers(20, 50)), dtype=np.uint8)
    image[40:160, 20:140][cv2.resize(cells, (120, 120), interpolation=cv2.INTER_NEAREST) > 0] = (
        color
    )
