"""Makes the detector's input images, with their target maps."""

import numpy as np

from squareon.core.geometry import Square
from training.augmentation.borders import draw_border, fill_outside, sample_outer_bounds
from training.augmentation.compositing import (
    compose_photo,
    get_slices,
    overlay,
    paste_nonperson,
    sample_scene,
    sample_wall,
    warp_example,
)
from training.augmentation.framing import sample_framing, to_pixels
from training.augmentation.identity import mirror_example
from training.augmentation.occlusion import cover_face, occlude_person
from training.augmentation.photometric import adjust_color, degrade
from training.data.corpus import Corpus
from training.data.examples import Example
from training.detector.network import INPUT_PIXELS, SIDE_UNIT, STRIDE
from training.loop import Sample
from training.render.textures import Rng

SOURCES = {
    "renders": 0.26,
    "portraits": 0.53,
    "pointing": 0.06,
    "nonpersons": 0.1,
    "placeholders": 0.05,
}
CASES = {
    "portrait": 0.75,
    "cut_at_chin": 0.07,
    "cut_at_top": 0.05,
    "cut_at_side": 0.04,
    "rotated": 0.09,
}
SCENE_PROBABILITY = 0.42
SCENE_FACE_PIXELS = 6, 56
MIN_REGRESSION_SCORE = 0.2
_CELL_CENTERS = np.arange(STRIDE / 2, INPUT_PIXELS, STRIDE, dtype=np.float32)


def create_training_sample(corpus: Corpus, rng: Rng) -> Sample:
    draw = _draw_scene if rng.random() < SCENE_PROBABILITY else _draw_portrait
    photo, bounds, faces = draw(corpus, rng)
    return {"pixels": fill_outside(degrade(photo, rng), bounds), **_create_targets(faces)}


def _sample_example(corpus: Corpus, rng: Rng) -> Example:
    example = corpus.sample_pair(rng, SOURCES)[0]
    return mirror_example(example) if rng.random() < 0.5 else example


def _occlude(photo: np.ndarray, face: Square, corpus: Corpus, rng: Rng) -> None:
    (cover_face if rng.random() < 0.04 else occlude_person)(photo, face, corpus, rng)


def _draw_portrait(corpus: Corpus, rng: Rng) -> tuple[np.ndarray, np.ndarray, list[Square]]:
    """One example that fills the photo, with or without a border."""
    example = _sample_example(corpus, rng)
    framing, has_border = sample_framing(example, rng, CASES), rng.random() < 0.25
    bounds = sample_outer_bounds(framing.bounds, rng) if has_border else framing.bounds
    side = INPUT_PIXELS / (bounds[2:] - bounds[:2]).max()
    face = Square(*INPUT_PIXELS / 2 - (bounds[:2] + bounds[2:]) / 2 * side, side)
    photo = compose_photo(warp_example(example, framing, face, INPUT_PIXELS), example, corpus, rng)
    if example.is_person:
        _occlude(photo, face, corpus, rng)
    photo = adjust_color(photo, rng)
    if has_border:
        photo = draw_border(photo, to_pixels(framing.bounds, face), corpus, rng)
    return photo, to_pixels(bounds, face), [face] * example.is_person


def _draw_scene(corpus: Corpus, rng: Rng) -> tuple[np.ndarray, np.ndarray, list[Square]]:
    """Up to three examples of any size on a background."""
    size = INPUT_PIXELS
    margins = rng.permutation([0, rng.uniform(0, 0.25) * size])
    bounds = np.append(margins, size - margins)
    photo = sample_scene(corpus, size, rng) if rng.random() < 0.7 else sample_wall(size, rng)
    for _ in range(rng.poisson(0.6)):
        paste_nonperson(photo, Square(*rng.uniform(0, size, 2), rng.uniform(12, 75)), corpus, rng)

    faces: list[Square] = []
    for _ in range(rng.choice([1, 1, 2, 2, 3])):
        example = _sample_example(corpus, rng)
        side = np.exp(rng.uniform(*np.log(SCENE_FACE_PIXELS)))
        face = Square(*rng.uniform(bounds[:2] + side / 3, bounds[2:] - side / 2), side)
        framing = sample_framing(
            example, rng, {"portrait": 0.96, "rotated": 0.04}, {"bust": 0.3, "whole": 0.7}
        )
        warped, layers = (
            warp_example(example, framing, face, size),
            np.zeros((size, size, 4), np.uint8),
        )
        region = get_slices(to_pixels(framing.bounds, face))
        layers[region] = warped[region]
        if not example.is_rendered and rng.random() < 0.3:  # with its own background
            layers[(*region, 3)] = 255
        hides_face = (
            layers[int(f.y), int(f.x), 3] > 100 or face.compute_distance(f) < 1 for f in faces
        )
        if not any(hides_face):
            photo = overlay(layers, photo, is_premultiplied=example.is_rendered)
            faces += [face] * example.is_person
    return adjust_color(photo, rng), bounds, faces


def _create_targets(faces: list[Square]) -> Sample:
    """A Gaussian score around each face, and its square in the cells near it."""
    targets = np.zeros((4, len(_CELL_CENTERS), len(_CELL_CENTERS)), np.float32)
    weights = np.zeros_like(targets[0])
    for x, y, side in faces:
        offset_x, offset_y = np.meshgrid(x - _CELL_CENTERS, y - _CELL_CENTERS)
        distances = (offset_x**2 + offset_y**2) / (2 * max(0.15 * side, STRIDE / 2) ** 2)
        score = np.exp(distances.min() - distances)
        is_nearest = score > targets[0]
        maps = (
            score,
            offset_x / side,
            offset_y / side,
            np.full_like(score, np.log(side / SIDE_UNIT)),
        )
        targets[:, is_nearest] = np.stack(maps)[:, is_nearest]
        weight = score * (score > MIN_REGRESSION_SCORE)
        weights[is_nearest] = weight[is_nearest] / weight.sum()
    return {"targets": targets, "weights": weights}
