"""The pose network. Positions are in crop sides from the crop's centre, with y down."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from squareon.models.crops import BUST_PIXELS
from training.backbone import MobileNet, Normalizer, create_convolution
from training.loop import call_in_float32

MASK_CELLS = BUST_PIXELS // 4
MAX_CHEST_EXTENT = 1.2
POINT_NAMES = (
    "left_shoulder",
    "right_shoulder",
    "left_eye",
    "right_eye",
    "chin",
    "crown",
    "hair_top",
)
FLAG_NAMES = "is_person", "is_upright", "shoulders_visible", "face_visible"
TILT_UNIT, POSITION_UNIT = 30, 0.25  # scale the last layer's outputs, which are of order 1
_VECTOR_SIZES = 4, 3, 5, 2 * len(POINT_NAMES), 3, 1, len(FLAG_NAMES)
_DECODER_CHANNELS, _HIDDEN_UNITS = 32, 384


class PoseOutput(NamedTuple):
    directions: Tensor  # (2, 2): cos and sin of the shoulder yaw and of the head yaw
    tilts: Tensor  # shoulder roll, head pitch and head roll, in degrees
    log_scales: Tensor  # of each angle's Laplace distribution, in degrees
    points: Tensor  # by POINT_NAMES
    face: Tensor  # x, y and side
    chest_extent: Tensor  # from the chin to the photo's bottom edge or border, in face sides
    flags: Tensor  # logits, by FLAG_NAMES
    mask: Tensor  # logits

    def compute_angles(self) -> Tensor:
        """Shoulder yaw and roll, and head yaw, pitch and roll, in degrees."""
        yaws = torch.atan2(self.directions[..., 1], self.directions[..., 0]) * (180 / torch.pi)
        return torch.cat([yaws[:, :1], self.tilts[:, :1], yaws[:, 1:], self.tilts[:, 1:]], dim=1)


class PoseNetwork(nn.Module):
    """Takes (batch, BUST_PIXELS, BUST_PIXELS, 3) pixels in [0, 255]."""

    def __init__(self, pretrained_weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.normalizer, self.backbone = Normalizer(), MobileNet(pretrained_weights)
        self.backbone.stem.requires_grad_(False)  # edges and colours; saves a fifth of the time
        feature_count = 960 + MobileNet.CHANNELS[-1] * (BUST_PIXELS // 32) ** 2
        self.head = nn.Sequential(
            nn.Linear(feature_count, _HIDDEN_UNITS),
            nn.ReLU(),
            nn.Linear(_HIDDEN_UNITS, sum(_VECTOR_SIZES)),
        )
        nn.init.normal_(self.head[-1].weight, std=0.003)
        width = _DECODER_CHANNELS
        self.laterals = nn.ModuleList(create_convolution(c, width, 1) for c in MobileNet.CHANNELS)
        self.mask_head = nn.Sequential(
            create_convolution(width, width, 3, groups=width),
            create_convolution(width, width, 1),
            nn.Conv2d(width, 4, 1),
            nn.PixelShuffle(2),
        )

    def train(self, mode: bool = True) -> "PoseNetwork":
        super().train(mode)
        self.backbone.stem.eval()
        return self

    def forward(self, pixels: Tensor) -> PoseOutput:
        maps = self.backbone(self.normalizer(pixels))
        pooled = self.backbone.expansion(maps[-1]).mean((2, 3))
        features = torch.cat([pooled, maps[-1].permute(0, 2, 3, 1).flatten(1) * 0.2], dim=1)
        vector = call_in_float32(self.head, features)
        directions, tilts, log_scales, points, face, chest, flags = vector.split(_VECTOR_SIZES, 1)

        merged = self.laterals[2](maps[2])
        for level in (1, 0):
            merged = functional.interpolate(merged, scale_factor=2) + self.laterals[level](
                maps[level]
            )
        return PoseOutput(
            directions.unflatten(1, (2, 2)),
            tilts * TILT_UNIT,
            log_scales + 1,
            points.unflatten(1, (-1, 2)) * POSITION_UNIT,
            face * POSITION_UNIT,
            chest[:, 0],
            flags,
            self.mask_head(merged)[:, 0].float(),
        )

    def compute_named_outputs(self, pixels: Tensor) -> dict[str, Tensor]:
        """The outputs of the exported model, under the manifest's names."""
        output = self(pixels)
        return {
            "angles": output.compute_angles(),
            "angle_scales": output.log_scales.exp(),
            **dict(zip(POINT_NAMES, output.points.unbind(1), strict=True)),
            "face": output.face,
            "chest_extent": output.chest_extent,
            **dict(zip(FLAG_NAMES, output.flags.sigmoid().unbind(1), strict=True)),
            "mask": output.mask.sigmoid(),
        }
