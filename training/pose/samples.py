"""Makes the pose network's input crops, with their targets and loss weights."""

import cv2
import numpy as np

from squareon.core.geometry import (
    Square,
    compute_head_angles,
    compute_shoulder_angles,
    create_rotation_matrix,
)
from squareon.models.crops import BUST_PIXELS, get_bust_region
from training.augmentation.borders import draw_border, fill_outside, sample_outer_bounds
from training.augmentation.compositing import compose_photo, paste_nonperson, warp_example
from training.augmentation.framing import Framing, sample_framing, to_pixels
from training.augmentation.identity import mirror_example, vary_identity
from training.augmentation.occlusion import cover_face, occlude_person
from training.augmentation.photometric import adjust_color, degrade
from training.data.corpus import Corpus
from training.data.examples import CHIN, EYES, SKULL_CENTER, Example
from training.loop import Sample
from training.pose.network import MASK_CELLS, MAX_CHEST_EXTENT
from training.render.textures import Rng

SOURCES = {
    "renders": 0.43,
    "portraits": 0.46,
    "pointing": 0.025,
    "nonpersons": 0.05,
    "placeholders": 0.035,
}
# Distances to the photo's edge in face sides: a part is hidden under the first, visible over the
# second, and has no label between them.
CHEST_THRESHOLDS = 0.06, 0.13  # below the chin
FLANK_THRESHOLDS = 0.4, 0.56  # beside the skull's centre
EYE_THRESHOLDS = -0.13, 0.03
BORDER_PROBABILITIES = {"cut_at_chin": 0.65, "other": 0.2}
COVERED_PROBABILITY, MISS_PROBABILITY = 0.03, 0.03


def create_training_sample(corpus: Corpus, rng: Rng) -> Sample:
    """Two views of one torso, stacked. Each has its own head, crop and colours; one is mirrored."""
    examples = corpus.sample_pair(rng, SOURCES)
    mirrored_index = rng.integers(2)
    examples[mirrored_index] = mirror_example(examples[mirrored_index])
    first, second = (_create_view(vary_identity(e, corpus, rng), corpus, rng) for e in examples)
    return {name: np.stack([first[name], second[name]]) for name in first}


def _create_view(example: Example, corpus: Corpus, rng: Rng) -> Sample:
    framing = sample_framing(example, rng)
    is_miss = example.is_person and rng.random() < MISS_PROBABILITY
    is_covered = example.is_person and not is_miss and rng.random() < COVERED_PROBABILITY
    detection = _sample_false_detection(framing, rng) if is_miss else _sample_detection(rng)
    face = _place_face(detection)

    layers = warp_example(example, framing, face, BUST_PIXELS)
    photo = compose_photo(layers, example, corpus, rng)
    if is_covered:
        cover_face(photo, face, corpus, rng)
    elif is_miss and rng.random() < 0.5:
        x, y = np.multiply(detection[:2], face.side) + face[:2]
        paste_nonperson(photo, Square(x, y, 1.5 * detection.side * face.side), corpus, rng)
    elif example.is_person:
        occlude_person(photo, face, corpus, rng)
    photo = adjust_color(photo, rng)
    bounds = outer_bounds = to_pixels(framing.bounds, face)
    if rng.random() < BORDER_PROBABILITIES.get(framing.case, BORDER_PROBABILITIES["other"]):
        photo = draw_border(photo, bounds, corpus, rng)
        outer_bounds = to_pixels(sample_outer_bounds(framing.bounds, rng), face)

    mask = fill_outside(cv2.extractChannel(layers, 3), bounds, 0)
    return {
        "pixels": fill_outside(degrade(photo, rng), outer_bounds),
        "mask": cv2.resize(mask, (MASK_CELLS,) * 2, interpolation=cv2.INTER_AREA),
        **_create_targets(example, framing, face, example.is_person and not is_miss, is_covered),
    }


def create_clean_sample(example: Example, style: str, corpus: Corpus, rng: Rng) -> Sample:
    """A portrait in one framing style, without occlusion or degradation."""
    framing = sample_framing(example, rng, {"portrait": 1}, {style: 1})
    face = _place_face(Square(*rng.normal((0, 0, 1), 0.03)))
    layers = warp_example(example, framing, face, BUST_PIXELS)
    photo = compose_photo(layers, example, corpus, rng) if example.is_rendered else layers[..., :3]
    pixels = fill_outside(photo, to_pixels(framing.bounds, face))
    return {"pixels": pixels, **_create_targets(example, framing, face, True, False)}


def _sample_detection(rng: Rng) -> Square:
    """A detector's square, relative to the true one: usually close, occasionally far off."""
    x, y, zoom = rng.normal(0, 0.05 if rng.random() < 0.92 else 0.2, 3).clip(-0.5, 0.5)
    return Square(x, y, np.exp(1.3 * zoom))


def _sample_false_detection(framing: Framing, rng: Rng) -> Square:
    """A square on the clothes or beside the head."""
    position = rng.uniform(1.3, 2.2) * create_rotation_matrix(0, 0, rng.uniform(-30, 210))[:2, 0]
    x, y = position.clip(framing.bounds[:2], framing.bounds[2:])
    return Square(*((x, y) if np.hypot(x, y) > 1.1 else position), rng.uniform(0.45, 1))


def _place_face(detection: Square) -> Square:
    """The true face's square in the crop that the package cuts around `detection`."""
    region = get_bust_region(detection)
    scale = BUST_PIXELS / region.side
    return Square(BUST_PIXELS / 2 - region.x * scale, BUST_PIXELS / 2 - region.y * scale, scale)


def _create_targets(
    example: Example, framing: Framing, face: Square, is_person: bool, is_covered: bool
) -> Sample:
    (left, top, right, bottom), points = framing.bounds, framing.points
    tilt = create_rotation_matrix(0, 0, framing.tilt)
    angles = (
        *compute_shoulder_angles(*tilt @ example.shoulder_line),
        *compute_head_angles(tilt @ example.head_rotation),
    )
    is_upright = framing.case != "rotated"
    is_measurable = is_person and is_upright

    chest, (eye_x, eye_y) = bottom - points[CHIN, 1], points[EYES].mean(axis=0)
    flank = min(points[SKULL_CENTER, 0] - left, right - points[SKULL_CENTER, 0])
    shoulders = min(_classify(chest, CHEST_THRESHOLDS), _classify(flank, FLANK_THRESHOLDS))
    eye_margin = min(eye_y - top, eye_x - left - 0.15, right - eye_x - 0.15)
    eyes = 0 if is_covered else _classify(eye_margin, EYE_THRESHOLDS)

    shoulder_weight = is_measurable * (shoulders > 0)
    head_weight = is_measurable * (1 if eyes > 0 and abs(angles[2]) < 100 else 0.15)
    crop_points = (points * face.side + face[:2]) / BUST_PIXELS - 0.5
    targets = {
        "angles": angles,
        "angle_weights": example.angle_weights * ([shoulder_weight] * 2 + [head_weight] * 3),
        "points": np.delete(crop_points, SKULL_CENTER, axis=0),
        "point_weights": np.delete(example.point_weights, SKULL_CENTER)
        * ([shoulder_weight] * 2 + [head_weight] * 5),
        "face": np.divide(face, BUST_PIXELS) - (0.5, 0.5, 0),
        "chest_extent": np.clip(chest, -0.2, MAX_CHEST_EXTENT),
        "flags": (is_person, is_upright, shoulders == 1, eyes == 1),
        "flag_weights": (
            1,
            is_person,
            is_measurable * (shoulders != 0.5),
            is_measurable * (eyes != 0.5),
        ),
        "is_measurable": is_measurable,
    }
    return {name: np.asarray(value, np.float32) for name, value in targets.items()}


def _classify(distance: float, thresholds: tuple[float, float]) -> float:
    """0 for hidden, 1 for visible, and 0.5 between the thresholds."""
    return 0 if distance < thresholds[0] else 1 if distance > thresholds[1] else 0.5
