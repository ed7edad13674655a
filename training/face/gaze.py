"""The gaze network, its examples and its training. It distils MediaPipe's iris model."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor, nn

from squareon.models.gaze import EYE_PIXELS, crop_eye
from training.backbone import create_convolution
from training.data.splits import Split, get_split
from training.export import export_network
from training.face.augment import MAX_EYE_YAW_DEG, MAX_IRIS_OFFSET
from training.face.eyes import move_iris, stretch_eye
from training.face.network import IRIS_UNIT
from training.face.portraits import Portrait
from training.loop import Batch, Sample, Schedule, collate, train_network

SCHEDULE = Schedule(step_count=2600, batch_size=64, learning_rate=4e-3)
VALIDATION_SAMPLE_COUNT = 500
MIN_LID_GAP = 0.03  # in eye-to-chin distances


class GazeNetwork(nn.Module):
    """Takes (batch, EYE_PIXELS, EYE_PIXELS, 3) pixels, and ignores their level and contrast."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            create_convolution(3, 12, 3),
            create_convolution(12, 24, 3, 2),
            create_convolution(24, 32, 3, 2),
            nn.Flatten(),
            nn.Linear(32 * (EYE_PIXELS // 4) ** 2, 64),
            nn.ReLU(),
            nn.Linear(64, 2),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = pixels - pixels.mean((1, 2), keepdim=True)
        pixels = pixels / (pixels.square().mean((1, 2, 3), keepdim=True) + 4).sqrt()
        return self.layers(pixels.permute(0, 3, 1, 2)) * IRIS_UNIT

    def compute_named_outputs(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"offset": self(pixels)}


def train_gaze_network(portraits: list[Portrait], work_directory: Path, output: Path) -> None:
    """Write the network to `output`. An interrupted run is resumed."""
    portraits = [portrait for portrait in portraits if _shows_irises(portrait)]
    training, calibration = (
        [p for p in portraits if get_split(Path(p.name)) is split]
        for split in (Split.TRAINING, Split.CALIBRATION)
    )
    rng = np.random.default_rng(0)
    validation = collate([_create_sample(calibration, rng) for _ in range(VALIDATION_SAMPLE_COUNT)])
    torch.manual_seed(0)
    network = GazeNetwork()
    if not (float_weights := work_directory / "gaze.pt").exists():
        train_network(
            network,
            SCHEDULE,
            float_weights,
            create_sample=partial(_create_sample, training),
            compute_loss=lambda *inputs: _compute_errors(*inputs).sum() / IRIS_UNIT,
            describe_errors=lambda *inputs: f"x and y {_compute_errors(*inputs).tolist()}",
            validation={"calibration": validation},
        )
    network.load_state_dict(torch.load(float_weights))
    export_network(network, validation["pixels"][:100].numpy(), "Sequential_2/", output)


def _compute_errors(network: GazeNetwork, batch: Batch) -> Tensor:
    """The mean absolute error of x and of y, in eye distances."""
    return (network(batch["pixels"].float()) - batch["offset"]).abs().mean(0)


def _shows_irises(portrait: Portrait) -> bool:
    is_hidden = portrait.attributes["sunglasses"] > 0.5 or portrait.attributes["eyes_closed"] > 0.5
    is_frontal = abs(portrait.head_yaw) <= MAX_EYE_YAW_DEG
    return is_frontal and not is_hidden and portrait.lid_gaps.min() > MIN_LID_GAP


def _create_sample(portraits: list[Portrait], rng: Generator) -> Sample:
    """One eye, often with its iris moved, under the face network's landmark errors."""
    portrait, index = portraits[rng.integers(len(portraits))], int(rng.integers(2))
    centers, iris = portrait.eye_centers @ (1, 1j), portrait.irises[index]
    axis = centers[1] - centers[0]
    offset = (complex(*iris[0]) - centers[index]) / axis
    corner = (portrait.eye_centers[index] - 0.6 * abs(axis)).clip(0).astype(int)
    side = int(1.2 * abs(axis)) + 1
    pixels = portrait.pixels[corner[1] :, corner[0] :][:side, :side].copy()
    if pixels.size and rng.random() < 0.5:
        target = rng.uniform(-1, 1) * MAX_IRIS_OFFSET + 1j * rng.normal(offset.imag, 0.015)
        shift, offset = (target - offset) * axis, target
        geometry = portrait.eyes[index] - corner, iris - corner, np.array([shift.real, shift.imag])
        if rng.random() < 0.5:
            move_iris(pixels, *geometry, rng)
        else:
            stretch_eye(pixels, *geometry)
    pixels = cv2.GaussianBlur(pixels, (5, 5), abs(axis) * rng.uniform(0.003, 0.022))
    center = centers[index] - complex(*corner) + axis * complex(*rng.normal(0, 0.022, 2))
    axis *= np.exp(complex(*rng.normal(0, 0.04, 2)))
    crop = np.float32(crop_eye(Image.fromarray(pixels), center, axis, is_left=bool(index))) / 255
    crop = crop ** np.float32(np.exp(rng.normal(0.1, 0.3))) * np.exp(rng.normal(-0.1, 0.07, 3))
    crop = (
        crop * 255 * rng.uniform(0.4, 1.2)
        + rng.normal(0, rng.uniform(0, 2), crop.shape[:2])[..., None]
    )
    return {
        "pixels": crop.clip(0, 255).astype(np.uint8),
        "offset": np.float32([-offset.real if index else offset.real, offset.imag]),
    }
