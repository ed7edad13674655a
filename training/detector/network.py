"""A single-shot detector of heads in any pose, with one prediction for each cell of a grid."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.backbone import Normalizer, Residual, create_convolution

INPUT_PIXELS, STRIDE = 160, 8
SIDE_UNIT = 32  # pixels
_DECODER_CHANNELS = 32


def _create_bottleneck(
    inputs: int, outputs: int, expansion: int, size: int, stride: int = 1
) -> nn.Sequential:
    hidden = inputs * expansion
    layers = (
        create_convolution(inputs, hidden, 1),
        create_convolution(hidden, hidden, size, stride, groups=hidden),
        create_convolution(hidden, outputs, 1, relu=False),
    )
    return Residual(*layers) if stride == 1 else nn.Sequential(*layers)


class DetectorNetwork(nn.Module):
    """Takes (batch, INPUT_PIXELS, INPUT_PIXELS, 3) pixels in [0, 255].

    Returns four maps: the score's logit; the x and y offsets from the cell to the face's centre,
    in face sides; and the logarithm of the face's side, in units of SIDE_UNIT.
    """

    def __init__(self) -> None:
        super().__init__()
        self.normalizer, self.stem = Normalizer(), create_convolution(3, 16, 4, 4)
        self.stages = nn.ModuleList(
            [
                nn.Sequential(
                    create_convolution(16, 32, 3, 2),
                    _create_bottleneck(32, 32, 2, 3),
                ),
                nn.Sequential(
                    _create_bottleneck(32, 48, 3, 3, 2),
                    *(_create_bottleneck(48, 48, 3, 3) for _ in range(2)),
                ),
                nn.Sequential(
                    _create_bottleneck(48, 80, 3, 3, 2),
                    *(_create_bottleneck(80, 80, 3, 5) for _ in range(3)),
                ),
            ]
        )
        width = _DECODER_CHANNELS
        self.laterals = nn.ModuleList(create_convolution(c, width, 1) for c in (32, 48, 80))
        self.mixers = nn.ModuleList(
            nn.Sequential(
                create_convolution(width, width, 3, groups=width),
                create_convolution(width, width, 1),
            )
            for _ in range(2)
        )
        self.head = nn.Conv2d(width, 4, 1)
        nn.init.constant_(self.head.bias[:1], -4)  # most cells are background

    def forward(self, pixels: Tensor) -> Tensor:
        maps = [self.stem(self.normalizer(pixels))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        merged = self.laterals[2](maps[3])
        for level in (1, 0):
            upsampled = functional.interpolate(merged, scale_factor=2)
            merged = self.mixers[level](upsampled + self.laterals[level](maps[level + 1]))
        return self.head(merged).float()

    def compute_named_outputs(self, pixels: Tensor) -> dict[str, Tensor]:
        """The exported model's outputs for each cell, with lengths in sides of the input."""
        logit, offset_x, offset_y, log_side = self(pixels).unbind(1)
        side = log_side.exp() * (SIDE_UNIT / INPUT_PIXELS)
        centers = (torch.arange(INPUT_PIXELS // STRIDE) + 0.5) * (STRIDE / INPUT_PIXELS)
        x, y = centers + offset_x * side, centers[:, None] + offset_y * side
        return {"score": logit.sigmoid(), "x": x, "y": y, "side": side}
