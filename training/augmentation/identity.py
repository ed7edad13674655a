"""Changes the head or the clothes of a real example.

In real portraits the head turns a little toward the torso's direction, and a face identifies its
label. A mirrored or replaced head removes both shortcuts.
"""

from dataclasses import replace

import cv2
import numpy as np

from squareon.core.geometry import Square, compute_head_angles
from training.data.corpus import MIN_TURNED_HEAD_YAW, Corpus, sample_item
from training.data.examples import CHIN, HEAD_POINTS, SKULL_CENTER, Example
from training.render.textures import Rng, sample_color

_MIRROR = np.diag([-1.0, 1, 1])
_MIRRORED_POINTS = [1, 0, 3, 2, 4, 5, 6, 7]


def vary_identity(example: Example, corpus: Corpus, rng: Rng) -> Example:
    if example.is_rendered or not example.is_person:
        return example
    if rng.random() < 0.3:
        example = _recolor_clothes(example, rng)
    choice = rng.random()
    is_frontal = abs(compute_head_angles(example.head_rotation)[0]) < MIN_TURNED_HEAD_YAW
    if choice > 0.5 or not (is_frontal and example.point_weights[CHIN]):
        return example
    if choice < 0.24:
        return _replace_head(example, mirror_example(example))
    donor = sample_item(corpus.turned_heads if choice < 0.34 else corpus.portraits, rng)
    return _replace_head(example, mirror_example(donor) if rng.random() < 0.5 else donor)


def mirror_example(example: Example) -> Example:
    width = example.pixels.shape[1]
    return replace(
        example,
        pixels=cv2.flip(example.pixels, 1),
        face=example.face._replace(x=width - example.face.x),
        points=example.points[_MIRRORED_POINTS] * (-1, 1) + (width, 0),
        point_weights=example.point_weights[_MIRRORED_POINTS],
        shoulder_line=-_MIRROR @ example.shoulder_line,
        head_rotation=_MIRROR @ example.head_rotation @ _MIRROR,
    )


def _replace_head(example: Example, donor: Example) -> Example:
    """Paste the donor's head over the example's, with the skulls' centres aligned."""
    side, center = example.face.side, example.points[SKULL_CENTER]
    scale = side / donor.face.side
    offset = center - scale * donor.points[SKULL_CENTER]
    transform = np.column_stack([np.eye(2) * scale, offset + (scale - 1) / 2])
    size = example.pixels.shape[1::-1]
    head = cv2.warpAffine(donor.pixels, transform, size)
    points = example.points.copy()
    points[HEAD_POINTS] = donor.points[HEAD_POINTS] * scale + offset
    face = Square(*np.multiply(donor.face[:2], scale) + offset, side)

    region = np.zeros(size[::-1], np.uint8)
    chin_y = max(points[CHIN, 1], example.points[CHIN, 1])
    for x in (center[0], face.x):
        axes = int(0.6 * side), int(0.9 * side)
        cv2.ellipse(region, (int(x), int(chin_y - 0.87 * side)), axes, 0, 0, 360, 255, -1)
    weight = cv2.multiply(cv2.blur(region, (5, 5)), head[..., 3], scale=255**-2, dtype=cv2.CV_32F)
    head[..., 3] = 255
    return replace(
        example,
        pixels=cv2.blendLinear(head, example.pixels, weight, 1 - weight),
        face=face,
        points=points,
        point_weights=example.point_weights * (1, 1, *donor.point_weights[2:6], 0, 0),
        head_rotation=donor.head_rotation,
        angle_weights=np.append(example.angle_weights[:2], donor.angle_weights[2:]),
    )


def _recolor_clothes(example: Example, rng: Rng) -> Example:
    """Tint the person below the chin, except where the colour is that of the face."""
    pixels, (x, y, side) = example.pixels.copy(), example.face
    top, cheek = int(example.points[CHIN, 1] - 0.2 * side), (x, y + 0.05 * side)
    body = pixels[max(0, min(top, len(pixels) - 1)) :]
    skin = cv2.getRectSubPix(np.ascontiguousarray(pixels[..., :3]), (15, 5), cheek).mean((0, 1))
    skin = np.append(skin, 0)
    is_skin = cv2.inRange(body, skin * 0.55 - 10, skin * 1.1 + (15, 15, 15, 255))
    weight = cv2.blur(cv2.subtract(body[..., 3], is_skin), (5, 5)) / np.float32(255)
    contrast = rng.uniform(0.3, 1.1)
    matrix = np.eye(4, 5)
    matrix[:3, :3] = np.eye(3)[rng.permutation(3)] * contrast
    matrix[:3, 4] = sample_color(rng) * 255 * (1.1 - contrast)
    body[:] = cv2.blendLinear(cv2.transform(body, matrix), body, weight, 1 - weight)
    return replace(example, pixels=pixels)
