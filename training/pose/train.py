"""Trains, exports and calibrates the pose network."""

import copy
from functools import partial
from pathlib import Path

import numpy as np
import torch

from squareon.models.manifest import NamedNetwork
from training.backbone import load_pretrained_weights
from training.data.corpus import Corpus
from training.data.examples import Example
from training.data.splits import Split
from training.export import export_network, update_manifest
from training.initialization import initialize_network
from training.loop import Batch, Schedule, collate, train_network
from training.pose import objective
from training.pose.calibration import fit_calibration
from training.pose.network import PoseNetwork
from training.pose.samples import create_clean_sample, create_training_sample
from training.workspace import Workspace

SCHEDULE = Schedule(step_count=7_500, batch_size=24, learning_rate=5e-4)  # pairs
INITIAL_WEIGHTS = "b875be2:src/squareon/models/weights/pose.tflite"  # a git object
TRAINED_WEIGHT = 0.6  # in the final mean with the initial weights
MAX_FACE_PIXELS = 54
QUANTIZED_SCOPE = "^(?!.*stem)"  # the stem stays in floats, as it adds the most noise
STATISTICS_SAMPLE_COUNT, STATISTICS_BATCH_SIZE, QUANTIZATION_SAMPLE_COUNT = 640, 128, 200
CALIBRATION_CROPS_PER_PHOTO = 3


def train_pose_network(workspace: Workspace) -> PoseNetwork:
    """The trained network. A finished run is loaded, and an interrupted one is resumed."""
    torch.manual_seed(0)
    network = PoseNetwork(load_pretrained_weights(workspace.work_directory))
    held_out = workspace.load_corpus(Split.CALIBRATION, MAX_FACE_PIXELS)
    pixels = _create_augmented_pixels(held_out, STATISTICS_SAMPLE_COUNT).float()
    batches = pixels.split(STATISTICS_BATCH_SIZE)
    initialize_network(network, INITIAL_WEIGHTS, batches[0])
    output = workspace.work_directory / "pose.pt"
    initial_state = copy.deepcopy(network.state_dict())
    if not output.exists():
        corpus = workspace.load_corpus(Split.TRAINING, MAX_FACE_PIXELS)
        renders = [first for first, _ in held_out.renders]
        train_network(
            network,
            SCHEDULE,
            output,
            create_sample=partial(create_training_sample, corpus),
            compute_loss=objective.compute_loss,
            describe_errors=objective.describe_errors,
            validation={
                f"{source}, {style}": _create_clean_batch(held_out, examples, style)
                for source, examples in (("renders", renders), ("portraits", held_out.portraits))
                for style in ("whole", "passport")
            },
        )
    # Each end has errors of its own, and their weighted mean has fewer on held-out photos.
    network.load_state_dict(
        {
            name: initial_state[name].lerp(value, TRAINED_WEIGHT)
            if value.is_floating_point()
            else value
            for name, value in torch.load(output).items()
        }
    )
    _update_statistics(network, batches)
    return network.eval()


def export_pose_network(network: PoseNetwork, workspace: Workspace, path: Path) -> None:
    """Write the 8-bit network to `path`, and its calibrated manifest beside it."""
    held_out = workspace.load_corpus(Split.CALIBRATION, MAX_FACE_PIXELS)
    pixels = _create_augmented_pixels(held_out, QUANTIZATION_SAMPLE_COUNT)
    export_network(network, pixels.numpy(), QUANTIZED_SCOPE, path)
    whole, passport = (
        _create_clean_batch(held_out, held_out.portraits * CALIBRATION_CROPS_PER_PHOTO, style)
        for style in ("whole", "passport")
    )
    update_manifest(path, calibration=fit_calibration(NamedNetwork(path), whole, passport))


@torch.no_grad()
def _update_statistics(network: PoseNetwork, batches: tuple[torch.Tensor, ...]) -> None:
    """Measure the batch normalisation's statistics again, except in the frozen stem."""
    for module in network.train().modules():
        if isinstance(module, torch.nn.BatchNorm2d) and module.training:
            module.reset_running_stats()
            module.momentum = None  # a cumulative average
    for batch in batches:
        network(batch)


def _create_augmented_pixels(corpus: Corpus, sample_count: int) -> torch.Tensor:
    rng = np.random.default_rng(0)
    pairs = collate([create_training_sample(corpus, rng) for _ in range(sample_count // 2)])
    return pairs["pixels"].flatten(0, 1)


def _create_clean_batch(corpus: Corpus, examples: list[Example], style: str) -> Batch:
    rng = np.random.default_rng(0)
    return collate([create_clean_sample(example, style, corpus, rng) for example in examples])
