"""All examples of one split, and how a training sample draws from them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from squareon.core.geometry import Square, compute_head_angles
from training.data.annotation import Annotation
from training.data.examples import Example, create_example, get_mean_points
from training.data.photos import load_examples
from training.data.placeholders import draw_placeholder
from training.data.splits import Split, list_files
from training.render.dataset import RenderSet
from training.render.textures import Rng

NONPERSON_PIXELS = 256
BACKGROUND_SIZE = 128, 160
MIN_TURNED_HEAD_YAW = 20


@dataclass(frozen=True)
class Corpus:
    renders: RenderSet
    portraits: list[Example]
    pointing: list[Example]
    nonpersons: list[np.ndarray]  # RGB photos of pets, toys and objects
    backgrounds: list[np.ndarray]  # RGB
    turned_heads: list[Example]  # the real examples whose head is turned

    @classmethod
    def load(
        cls,
        data_directory: Path,
        annotations: list[Annotation],
        renders: RenderSet,
        max_face_pixels: float,
    ) -> "Corpus":
        pointing, portraits = [], []
        examples = load_examples(data_directory, annotations, max_face_pixels)
        for annotation, example in zip(annotations, examples, strict=True):
            (pointing if annotation.file.startswith("pointing/") else portraits).append(example)
        nonpersons = [
            cv2.resize(cv2.imread(str(path)), (NONPERSON_PIXELS,) * 2, interpolation=cv2.INTER_AREA)
            for path in list_files(data_directory, ("nonperson",), Split.TRAINING)
        ]
        return cls(
            renders,
            portraits,
            pointing,
            [cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) for pixels in nonpersons],
            _extract_backgrounds(portraits),
            [
                e
                for e in examples
                if abs(compute_head_angles(e.head_rotation)[0]) > MIN_TURNED_HEAD_YAW
            ],
        )

    def sample_pair(self, rng: Rng, mix: dict[str, float]) -> list[Example]:
        """Two renders of one torso, or one photo twice. `mix` has each source's probability."""
        match sample_key(mix, rng):
            case "renders":
                return sample_item(self.renders, rng)
            case "nonpersons":
                photos = (self.sample_nonperson(rng) for _ in range(2))
                return [_create_nonperson_example(pixels, rng) for pixels in photos]
            case "placeholders":
                masks = (sample_item(self.portraits, rng).pixels[..., 3] for _ in range(2))
                return [_create_nonperson_example(draw_placeholder(rng, m), rng) for m in masks]
            case source:
                return [sample_item(getattr(self, source), rng)] * 2

    def sample_nonperson(self, rng: Rng) -> np.ndarray:
        pixels = sample_item(self.nonpersons, rng)
        return pixels[..., rng.permutation(3)] if rng.random() < 0.3 else pixels


def sample_item(items: list | RenderSet, rng: Rng) -> Example | list[Example] | np.ndarray:
    return items[rng.integers(len(items))]


def sample_key(probabilities: dict[str, float], rng: Rng) -> str:
    remainder = rng.random()  # many times faster than `rng.choice`
    for key, probability in probabilities.items():
        if (remainder := remainder - probability) < 0:
            return key
    return key


def _extract_backgrounds(portraits: list[Example]) -> list[np.ndarray]:
    """Textured patches without the person."""
    rng, patches = np.random.default_rng(0), []
    for example in portraits:
        height, width = example.pixels.shape[:2]
        for _ in range(4):
            side = int(width * rng.uniform(0.2, 0.45))
            x, y = rng.choice([0, width - side]), rng.integers(max(1, height - 1.5 * side))
            patch = example.pixels[y : y + side * 3 // 2, x : x + side]
            mean, deviation = cv2.meanStdDev(patch)
            if mean[3, 0] < 5 and deviation[:3].min() > 12:
                patches.append(cv2.resize(patch[..., :3], BACKGROUND_SIZE))
                break
    return patches


def _create_nonperson_example(pixels: np.ndarray, rng: Rng) -> Example:
    """Its `face` is where a detector might wrongly find one."""
    height, width = pixels.shape[:2]
    x, y = rng.normal((0.5, 0.42), 0.12).clip(0.15, 0.85) * (width, height)
    face = Square(x, y, width * np.exp(rng.uniform(np.log(0.14), np.log(0.6))))
    points = get_mean_points(face)
    pixels = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2RGBA)
    return create_example(pixels, face, points, np.zeros(len(points)), is_person=False)
