"""Runs one of MediaPipe's single-shot detectors, and decodes its anchors."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from squareon.core.geometry import Floats, Square
from squareon.models.runtime import Network

MAX_OVERLAP = 0.3  # intersection over union: candidates that overlap more are one detection


@dataclass(frozen=True, slots=True)
class Detection:
    """A face's square and the detector's (x, y) key points, in pixels."""

    face: Square
    points: Floats
    score: float  # from 0 to 1


class MediaPipeDetector:
    def __init__(self, path: Path, input_pixels: int, anchors_by_stride: dict[int, int]) -> None:
        self.input_pixels = input_pixels
        self._network = Network(path)
        self._anchors = np.concatenate(
            [
                _compute_cell_centers(input_pixels, stride).repeat(anchor_count, axis=0)
                for stride, anchor_count in anchors_by_stride.items()
            ]
        )

    def detect(self, pixels: NDArray[np.uint8], region: Square) -> list[Detection]:
        """The detections from a score of 0.5, best first. `pixels` show `region` of the image."""
        batch = pixels[None].astype(np.float32)
        batch *= 2 / 255
        batch -= 1
        offsets, logits = self._network(batch)
        logits = logits.ravel()
        indices = np.flatnonzero(logits >= 0)
        indices = indices[np.argsort(-logits[indices])]
        scores = 1 / (1 + np.exp(-logits[indices]))
        scale = region.side / self.input_pixels
        # For each candidate: its centre, its width and height, then the key points.
        rows = offsets[0, indices].reshape(len(indices), offsets.shape[2] // 2, 2) * scale
        extents = rows[:, 1].copy()
        rows += (self._anchors[indices] * scale + (region.x, region.y) - region.side / 2)[:, None]
        rows[:, 1] = extents
        return _merge_overlapping(rows, scores)


def _compute_cell_centers(size: int, stride: int) -> Floats:
    steps = np.arange(stride / 2, size, stride)
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


def _merge_overlapping(rows: Floats, scores: Floats) -> list[Detection]:
    """Average each candidate, weighted by score, with the weaker ones that overlap it."""
    detections = []
    while len(rows):
        low, high = rows[:, 0] - rows[:, 1] / 2, rows[:, 0] + rows[:, 1] / 2
        overlaps = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
        areas = rows[:, 1].prod(axis=1)
        is_same = overlaps > MAX_OVERLAP * (areas + areas[0] - overlaps)
        is_same[0] = True
        mean = (rows[is_same].T @ (scores[is_same] / scores[is_same].sum())).T
        (x, y), (width, height) = mean[:2].tolist()
        detections.append(Detection(Square(x, y, (width + height) / 2), mean[2:], float(scores[0])))
        rows, scores = rows[~is_same], scores[~is_same]
    return detections
