"""The face network's loss. A NaN target is unknown, and adds nothing."""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import l1_loss as absolute_error

from squareon.models.face import FACE_PIXELS
from training.face.network import GAP_UNIT, IRIS_UNIT, MAP_ROWS, FaceNetwork
from training.loop import Batch


def compute_loss(network: FaceNetwork, batch: Batch) -> Tensor:
    return sum(_compute_terms(network, batch).values())


def describe_errors(network: FaceNetwork, batch: Batch) -> str:
    return " ".join(f"{name} {term:.3f}" for name, term in _compute_terms(network, batch).items())


def _compute_terms(network: FaceNetwork, batch: Batch) -> dict[str, Tensor]:
    raw = network(batch["pixels"].float())

    def average_known(name: str, loss: Callable[..., Tensor], unit: float = 1) -> Tensor:
        target = batch[name] / unit
        errors = loss(getattr(raw, name) / unit, target.nan_to_num(), reduction="none")
        return (errors * ~target.isnan()).mean()

    distances = (batch["points"][:, :, None] - network.cell_centers).square().sum(3) * MAP_ROWS**2
    heatmaps = (-distances / 0.5).softmax(2)
    return {
        "points": 0.6 * average_known("points", absolute_error, 1 / FACE_PIXELS),
        "heatmaps": -0.3 * (heatmaps * raw.heatmaps.log_softmax(2)).sum(2).mean(),
        "gaps": 3 * average_known("gaps", absolute_error, GAP_UNIT),
        "iris_offsets": 3 * average_known("iris_offsets", absolute_error, IRIS_UNIT),
        "eye_closure": 3 * average_known("eye_closure", cross_entropy),
        "eye_occlusion": 4 * average_known("eye_occlusion", cross_entropy),
        "maps": 12 * average_known("maps", cross_entropy),
        "attributes": 7 * average_known("attributes", cross_entropy),
        "log_blur": 2.5 * average_known("log_blur", absolute_error),
    }
