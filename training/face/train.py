"""Trains and exports the face network."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from training.backbone import load_pretrained_weights
from training.data.splits import Split, get_split
from training.export import export_network
from training.face import objective
from training.face.augment import create_example
from training.face.network import QUANTIZED_SCOPE, FaceNetwork
from training.face.portraits import Portrait
from training.face.pruning import prune_network
from training.initialization import initialize_network
from training.loop import Batch, Sample, Schedule, collate, train_network

INITIAL_WEIGHTS = "b875be2:src/squareon/models/weights/face.tflite"  # a git object
SCHEDULE = Schedule(step_count=5400, batch_size=24, learning_rate=1.2e-3)
STATISTICS_SAMPLE_COUNT = 200  # for pruning, validation and quantisation
SOURCE_WEIGHTS = {"sfhq": 3, "stock": 4, "faker": 4, "congress": 0.8, "parliament": 0.7}
RARE_ATTRIBUTE_WEIGHTS = {"sunglasses": 2.5, "eyes_closed": 5, "head_covering": 2.5}
DARK_SKIN_LEVEL, DARK_SKIN_WEIGHT = 150, 1.8  # of the cheeks' brightest channel


def train_face_network(
    portraits: list[Portrait], hands: list[np.ndarray], work_directory: Path, output: Path
) -> None:
    """Write the 8-bit network to `output`. An interrupted run is resumed."""
    create_sample, create_validation_sample = (
        _create_sampler([p for p in portraits if get_split(Path(p.name)) is split], hands)
        for split in (Split.TRAINING, Split.CALIBRATION)
    )
    pixels = _create_batch(create_sample)["pixels"].float()
    torch.manual_seed(0)
    network = FaceNetwork(load_pretrained_weights(work_directory))
    initialize_network(network, INITIAL_WEIGHTS, pixels)
    prune_network(network, pixels)
    if not (float_weights := work_directory / "face.pt").exists():
        train_network(
            network,
            SCHEDULE,
            float_weights,
            create_sample=create_sample,
            compute_loss=objective.compute_loss,
            describe_errors=objective.describe_errors,
            validation={"calibration": _create_batch(create_validation_sample)},
        )
    network.load_state_dict(torch.load(float_weights))
    export_network(network, pixels.numpy(), QUANTIZED_SCOPE, output)


def _create_sampler(
    portraits: list[Portrait], hands: list[np.ndarray]
) -> Callable[[Generator], Sample]:
    """A source of augmented examples, in which rare attributes and dark skin are more frequent."""
    bounds = np.cumsum([_compute_sampling_weight(portrait) for portrait in portraits])

    def create_sample(rng: Generator) -> Sample:
        first, second = bounds.searchsorted(rng.uniform(0, bounds[-1], 2))
        return create_example(portraits[first], portraits[second], hands, rng)

    return create_sample


def _compute_sampling_weight(portrait: Portrait) -> float:
    labels = portrait.attributes
    weight = SOURCE_WEIGHTS.get(portrait.name.split("/")[0], 0.5)
    if not np.isnan(labels["glasses"]):  # the teacher labelled it
        weight = max(weight, 1.5)
    if portrait.skin_color.max() < DARK_SKIN_LEVEL:
        weight *= DARK_SKIN_WEIGHT
    return weight * max(
        [1, *(w for name, w in RARE_ATTRIBUTE_WEIGHTS.items() if labels[name] > 0.5)]
    )


def _create_batch(create_sample: Callable[[Generator], Sample]) -> Batch:
    rng = np.random.default_rng(0)
    return collate([create_sample(rng) for _ in range(STATISTICS_SAMPLE_COUNT)])
