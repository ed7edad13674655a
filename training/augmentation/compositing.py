"""Draws examples, backgrounds and pasted objects on an RGB canvas."""

import cv2
import numpy as np

from squareon.core.geometry import Square
from training.augmentation.framing import Framing
from training.data.corpus import Corpus, sample_item
from training.data.examples import Example
from training.render.textures import Rng, sample_color

ALIASING_SCALE = 0.65  # below it, bilinear sampling needs a smaller source


def warp_example(example: Example, framing: Framing, face: Square, size: int) -> np.ndarray:
    """The example as RGBA on a square canvas, with its face at `face`."""
    pixels, transform = example.pixels, framing.get_transform(example, face)
    scale = face.side / example.face.side
    while scale < ALIASING_SCALE and min(pixels.shape[:2]) > 8:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        transform = transform @ [[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]
        scale *= 2
    return cv2.warpAffine(pixels, transform, (size, size), borderMode=cv2.BORDER_REPLICATE)


def compose_photo(layers: np.ndarray, example: Example, corpus: Corpus, rng: Rng) -> np.ndarray:
    """The warped example on its own background, or on a new one."""
    if not example.is_person or (not example.is_rendered and rng.random() < 0.6):
        return cv2.cvtColor(layers, cv2.COLOR_RGBA2RGB)
    size = len(layers)
    if rng.random() < 0.4:
        background = sample_scene(corpus, size, rng)
    elif rng.random() < 0.2:  # no contrast with the clothes
        background = sample_wall(size, rng, layers[-3, size // 3, :3] + rng.normal(0, 8))
    else:
        background = sample_wall(size, rng)
    if rng.random() < 0.15:
        shadow = np.roll(cv2.blur(layers[..., 3], (9, 9)), rng.integers(-14, 15), axis=1)
        background = cv2.multiply(background, cv2.merge([255 - shadow // 4] * 3), scale=1 / 255)
    return overlay(layers, background, is_premultiplied=example.is_rendered)


def overlay(layers: np.ndarray, background: np.ndarray, *, is_premultiplied: bool) -> np.ndarray:
    foreground = cv2.cvtColor(layers, cv2.COLOR_RGBA2RGB)
    alpha = cv2.merge([cv2.extractChannel(layers, 3)] * 3)
    if not is_premultiplied:
        foreground = cv2.multiply(foreground, alpha, scale=1 / 255)
    return cv2.add(foreground, cv2.multiply(background, ~alpha, scale=1 / 255))


def sample_wall(size: int, rng: Rng, color: np.ndarray | None = None) -> np.ndarray:
    if color is None:
        is_pale = rng.random() < 0.5
        color = rng.uniform(170, 255) + rng.normal(0, 8, 3) if is_pale else sample_color(rng) * 255
    corners = color * (1 + rng.normal(0, rng.uniform(0, 0.08), (3, 3, 1)))
    return cv2.resize(corners.clip(0, 255).astype(np.uint8), (size, size))


def sample_scene(corpus: Corpus, size: int, rng: Rng) -> np.ndarray:
    """A cluttered background."""
    if rng.random() < 0.3:
        top, left = rng.integers(100, size=2)
        patch = sample_item(corpus.nonpersons, rng)[top : top + 200, left : left + 200]
    else:
        patch = sample_item(corpus.backgrounds, rng)
    scene = cv2.transform(cv2.resize(patch, (size, size)), np.eye(3)[rng.permutation(3)])
    for _ in range(rng.poisson(1)):  # door frames and shelves
        corners = rng.integers(-40, size + 40, (2, 2)).tolist()
        cv2.rectangle(
            scene, *corners, (sample_color(rng) * 255).tolist(), int(rng.choice([-1, 2, 6]))
        )
    return scene


def paste_nonperson(photo: np.ndarray, region: Square, corpus: Corpus, rng: Rng) -> None:
    """Blend the middle of a photo of a pet or an object into the circle that fills `region`."""
    patch, size = corpus.sample_nonperson(rng), photo.shape[1::-1]
    scale = region.side / len(patch) / rng.uniform(0.4, 0.9)
    offset = region[:2] - rng.normal((0.5, 0.42), 0.05) * len(patch) * scale
    patch = cv2.warpAffine(patch, np.column_stack([np.eye(2) * scale, offset]), size)
    weight = np.zeros(size[::-1], np.float32)
    cv2.circle(weight, (int(region.x), int(region.y)), int(region.side / 2), 1, -1)
    weight = cv2.blur(weight, (3, 3))
    photo[:] = cv2.blendLinear(patch, photo, weight, 1 - weight)


def get_slices(bounds: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns inside `bounds`, which may extend beyond the canvas."""
    left, top, right, bottom = bounds.round().clip(0).astype(int).tolist()
    return slice(top, bottom), slice(left, right)
