"""Covers parts of a person, in place."""

import cv2
import numpy as np

from squareon.core.geometry import Square
from training.augmentation.compositing import get_slices, paste_nonperson, sample_scene
from training.augmentation.framing import to_pixels
from training.data.corpus import Corpus
from training.render.textures import Rng, sample_color


def occlude_person(photo: np.ndarray, face: Square, corpus: Corpus, rng: Rng) -> None:
    """Occasionally add something that leaves the pose measurable."""
    if rng.random() < 0.05:
        _draw_patch(photo, face, (0, 0.27), (0.42, 0.27), rng)  # a mask
    if rng.random() < 0.03:
        _draw_patch(photo, face, (0, -0.2), (0.42, 0.1), rng)  # sunglasses
    if rng.random() < 0.1:  # a caption, a stamp or a microphone
        _draw_patch(photo, face, rng.uniform((-1.5, -1), (1.5, 2)), rng.uniform(0.08, 0.3, 2), rng)
    if rng.random() < 0.08:
        _draw_forearms(photo, face, rng)
    if rng.random() < 0.02:
        x, y = rng.uniform((-1.5, 1.2), (1.5, 1.8)) * face.side + face[:2]
        paste_nonperson(photo, Square(x, y, rng.uniform(0.7, 1.2) * face.side), corpus, rng)


def cover_face(photo: np.ndarray, face: Square, corpus: Corpus, rng: Rng) -> None:
    """Hide the eyes, the nose and the mouth."""
    half_size, choice = rng.uniform((0.42, 0.5), (0.68, 0.8)), rng.random()
    region = get_slices(to_pixels(np.append(-half_size, half_size), face))
    if choice < 0.55 or not photo[region].size:
        _draw_patch(photo, face, (0, -0.03), half_size * 1.08, rng)
    elif choice < 0.7:
        cells = cv2.resize(photo[region], (3, 3), interpolation=cv2.INTER_AREA)
        interpolation = int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR]))
        photo[region] = cv2.resize(cells, photo[region].shape[1::-1], interpolation=interpolation)
    elif choice < 0.85:
        photo[region] = sample_scene(corpus, len(photo), rng)[region]
    else:
        paste_nonperson(photo, face._replace(side=2.3 * half_size.max() * face.side), corpus, rng)


def _draw_patch(
    photo: np.ndarray, face: Square, center: np.ndarray, half_size: np.ndarray, rng: Rng
) -> None:
    center = (np.multiply(center, face.side) + face[:2]).astype(int)
    half_size = (half_size * rng.uniform(0.9, 1.1, 2) * face.side).astype(int)
    color = (sample_color(rng) * 255).tolist()
    if rng.random() < 0.5:
        cv2.ellipse(photo, center, half_size, 0, 0, 360, color, -1, cv2.LINE_AA)
    else:
        cv2.rectangle(photo, center - half_size, center + half_size, color, -1)


def _draw_forearms(photo: np.ndarray, face: Square, rng: Rng) -> None:
    """Sleeves and hands in front of the chest, in the person's own colours."""

    def to_point(position: np.ndarray) -> list[int]:
        return (position * face.side + face[:2]).astype(int).tolist()

    def pick_color(position: np.ndarray) -> list[float]:
        x, y = np.clip(to_point(position), 0, len(photo) - 1)
        return (photo[y, x] * rng.uniform(0.75, 1.15)).tolist()

    for side in rng.permutation([-1, 1])[: rng.integers(1, 3)]:
        elbow = rng.uniform((0.9, 1.6), (1.7, 2.6)) * (side, 1)
        hand = rng.uniform((-0.4, 0.8), (1.2, 1.8)) * (side, 1)
        skin, sleeve = pick_color(np.array([0.2, 0.05])), pick_color(np.array([0.7 * side, 1.3]))
        thickness = max(1, int(face.side * rng.uniform(0.3, 0.5)))
        color = skin if rng.random() < 0.4 else sleeve
        cv2.line(photo, to_point(elbow), to_point(hand), color, thickness, cv2.LINE_AA)
        axes = (face.side * rng.uniform((0.15, 0.3), (0.3, 0.45))).astype(int)
        cv2.ellipse(photo, to_point(hand), axes, rng.uniform(0, 180), 0, 360, skin, -1, cv2.LINE_AA)
