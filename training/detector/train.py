"""Trains and exports the detector."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from training.data.splits import Split
from training.detector import objective
from training.detector.network import DetectorNetwork
from training.detector.samples import create_training_sample
from training.export import export_network
from training.loop import Batch, Schedule, collate, train_network
from training.workspace import Workspace

SCHEDULE = Schedule(step_count=12_000, batch_size=32, learning_rate=4e-3)
MAX_FACE_PIXELS = 80
QUANTIZED_SCOPE = "^(?!.*stem)"  # three input channels run faster in floats
VALIDATION_SAMPLE_COUNT, QUANTIZATION_SAMPLE_COUNT = 500, 200


def train_detector(workspace: Workspace) -> DetectorNetwork:
    """The trained network. A finished run is loaded, and an interrupted one is resumed."""
    torch.manual_seed(0)
    network, output = DetectorNetwork(), workspace.work_directory / "detector.pt"
    if not output.exists():
        corpus = workspace.load_corpus(Split.TRAINING, MAX_FACE_PIXELS)
        train_network(
            network,
            SCHEDULE,
            output,
            create_sample=partial(create_training_sample, corpus),
            compute_loss=objective.compute_loss,
            describe_errors=objective.describe_errors,
            validation={"held out": _create_validation_batch(workspace)},
        )
    network.load_state_dict(torch.load(output))
    return network.eval()


def export_detector(network: DetectorNetwork, workspace: Workspace, path: Path) -> None:
    """Write the 8-bit network to `path`, and its manifest beside it."""
    pixels = _create_validation_batch(workspace)["pixels"][:QUANTIZATION_SAMPLE_COUNT]
    export_network(network, pixels.numpy(), QUANTIZED_SCOPE, path)


def _create_validation_batch(workspace: Workspace) -> Batch:
    held_out, rng = (
        workspace.load_corpus(Split.CALIBRATION, MAX_FACE_PIXELS),
        np.random.default_rng(0),
    )
    return collate([create_training_sample(held_out, rng) for _ in range(VALIDATION_SAMPLE_COUNT)])
