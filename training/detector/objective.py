"""The detector's loss, and its errors on held-out samples."""

from torch import Tensor
from torch.nn import functional

from training.detector.network import DetectorNetwork
from training.loop import Batch


def compute_loss(network: DetectorNetwork, batch: Batch) -> Tensor:
    """A focal loss with soft targets on the score, and the absolute error of the squares."""
    output, targets = network(batch["pixels"].float()), batch["targets"]
    logits, scores = output[:, 0], targets[:, 0]
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, scores, reduction="none")
    focal = cross_entropy * (logits.sigmoid() - scores).square()
    # Each face counts about equally, however many cells it covers.
    score_weights = (batch["weights"] / scores.clamp(min=1e-3)).where(batch["weights"] > 0, 0.2)
    regression = (output - targets)[:, 1:].abs().sum(1) * batch["weights"]
    return (5 * focal * score_weights + regression).sum((1, 2)).mean()


def describe_errors(network: DetectorNetwork, batch: Batch) -> str:
    output, targets = network(batch["pixels"].float()), batch["targets"]
    scores, is_peak = output[:, 0].sigmoid(), targets[:, 0] == 1
    recall = (functional.max_pool2d(scores, 3, 1, 1)[is_peak] > 0.3).float().mean()
    false_alarms = ((scores > 0.3) & (targets[:, 0] < 0.01)).any(2).any(1).float().mean()
    error = (output - targets).permute(0, 2, 3, 1)[is_peak][:, 1:].abs().mean()
    return f"recall {recall:.1%} false alarms {false_alarms:.1%} square error {error:.3f}"
