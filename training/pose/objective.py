"""The pose network's loss, and its errors on held-out samples."""

import torch
from torch import Tensor
from torch.nn import functional

from squareon.core.geometry import wrap_degrees
from training.loop import Batch
from training.pose.network import PoseNetwork, PoseOutput

MAX_RESIDUAL = 40  # degrees: a larger error does not widen the predicted scale further
CONSISTENCY_WEIGHTS = 1.5, 0.5  # of the shoulder yaw and roll


def compute_loss(network: PoseNetwork, pairs: Batch) -> Tensor:
    """Supervision of each view, and the difference between the errors of a pair's two views."""
    batch = {name: values.flatten(0, 1) for name, values in pairs.items()}
    output = network(batch["pixels"].float())
    weights, angles = batch["angle_weights"], output.compute_angles().detach()
    residuals = wrap_degrees(angles - batch["angles"]).abs().clamp(max=MAX_RESIDUAL)
    laplace_nll = residuals * (-output.log_scales).exp() + output.log_scales
    point_errors = (output.points - batch["points"]).abs().sum(-1)
    flag_errors = _compute_cross_entropy(output.flags, batch["flags"])
    mask_errors = _compute_cross_entropy(output.mask, batch["mask"] / 255).mean((-2, -1))
    layout_errors = (
        (output.face - batch["face"]).abs().sum(-1)
        + 0.1 * (output.chest_extent - batch["chest_extent"]).abs()
        + 0.5 * mask_errors
    )
    losses = (
        _compute_angle_loss(output, batch["angles"], weights)
        + 0.02 * (laplace_nll * weights).sum(-1)
        + 0.7 * (point_errors * batch["point_weights"]).sum(-1)
        + 0.4 * (flag_errors * batch["flag_weights"]).sum(-1)
        + 0.7 * layout_errors * batch["is_measurable"]
    )
    return losses.mean() + _compute_consistency_loss(output, batch)


def _compute_angle_loss(output: PoseOutput, angles: Tensor, weights: Tensor) -> Tensor:
    """A smoothed absolute error in radians, with the shoulders weighted most."""
    yaws, tilts = angles[:, 0:3:2].deg2rad(), angles[:, [1, 3, 4]]
    directions = torch.stack([yaws.cos(), yaws.sin()], dim=-1)
    yaw = ((output.directions - directions).square().sum(-1) + 2e-4).sqrt().unbind(-1)
    tilt = ((output.tilts - tilts).deg2rad().square() + 1e-4).sqrt().unbind(-1)
    errors = torch.stack([3 * yaw[0], 2 * tilt[0], yaw[1], 1.2 * tilt[1], tilt[2]], dim=-1)
    return (errors * weights).sum(-1)


def _compute_consistency_loss(output: PoseOutput, batch: Batch) -> Tensor:
    """Mirroring negates both shoulder angles, so equal errors in the two views sum to 0.

    A label's own error cancels, which leaves the effect of the head, the arms and the crop.
    """
    angles = batch["angles"]
    yaw_errors = output.directions[:, 0, 1] - angles[:, 0].deg2rad().sin()
    roll_errors = (output.tilts[:, 0] - angles[:, 1]).deg2rad()
    sums = torch.stack([yaw_errors, roll_errors], dim=1).unflatten(0, (-1, 2)).sum(1)
    is_labelled = (batch["angle_weights"][:, :2] > 0).unflatten(0, (-1, 2)).all(1)
    losses = ((sums.square() + 1e-4).sqrt() * is_labelled).mean(0)
    return sum(weight * loss for weight, loss in zip(CONSISTENCY_WEIGHTS, losses, strict=True))


def _compute_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits, targets.expand_as(logits), reduction="none"
    )


def describe_errors(network: PoseNetwork, batch: Batch) -> str:
    """Within ±60° of shoulder yaw: each angle's mean absolute error, that yaw's slope and leak."""
    angles, labels = network(batch["pixels"].float()).compute_angles(), batch["angles"]
    weights = batch["angle_weights"] * (labels[:, :1].abs() < 60)
    errors = (wrap_degrees(angles - labels).abs() * weights).sum(0) / weights.sum(0)
    rows = weights[:, 0] > 0
    slope, leak = torch.linalg.lstsq(labels[rows, 0:3:2], angles[rows, :1]).solution[:, 0]
    return " ".join(f"{error:.1f}°" for error in errors) + f" slope {slope:.2f} leak {leak:.2f}"
