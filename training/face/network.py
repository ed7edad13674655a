"""The face network: a MobileNet, a feature pyramid at stride 8, and small heads."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from squareon.models.face import FACE_PIXELS, FacePoints
from training.backbone import MobileNet, Normalizer, Residual, create_convolution

POINT_COUNT = len(FacePoints._fields)
ATTRIBUTES = ("glasses", "head_covering", "expression")
GAP_UNIT = 0.05  # eye-to-chin distances per raw output
WIDTH = 64
IRIS_UNIT = 0.04  # eye distances per raw output
CELL_PIXELS = 8
MAP_ROWS = FACE_PIXELS // CELL_PIXELS
MAP_COLUMNS = slice(2, MAP_ROWS - 2)  # the others are beside the face, and the network skips them
QUANTIZED_SCOPE = "^(?!.*stem).*trunk"  # the stem is faster in floats


class RawOutput(NamedTuple):
    points: Tensor  # (batch, point, 2): from the crop's centre, in crop sides
    heatmaps: Tensor  # (batch, point, cell): logits
    gaps: Tensor  # (batch, 3): right lids, left lids, lips
    iris_offsets: Tensor  # (batch, 2, 2), in eye distances: an auxiliary task, not exported
    eye_closure: Tensor  # (batch, 2): logits
    eye_occlusion: Tensor  # (batch, 2): logits
    maps: Tensor  # (batch, 3, cell): logits of face, lower face and occluder
    attributes: Tensor  # (batch, attribute): logits
    log_blur: Tensor  # (batch, 1)


def _create_cell_centers() -> Tensor:
    """(cell, 2): x and y from the crop's centre, in crop sides."""
    steps = (torch.arange(MAP_ROWS) + 0.5) / MAP_ROWS - 0.5
    return torch.stack(torch.meshgrid(steps[MAP_COLUMNS], steps, indexing="xy"), dim=-1).reshape(
        -1, 2
    )


class Trunk(nn.Module):
    """The layers that run in 8 bits."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.backbone = MobileNet(weights)
        self.backbone.stages[2] = self.backbone.stages[2][:3]  # the rest adds little but time
        del self.backbone.expansion
        self.laterals = nn.ModuleList(
            create_convolution(channels, WIDTH, 1, relu=False) for channels in MobileNet.CHANNELS
        )
        self.refinement = Residual(
            create_convolution(WIDTH, WIDTH, 3, groups=WIDTH),
            create_convolution(WIDTH, WIDTH, 1, relu=False),
        )
        self.dense = create_convolution(WIDTH, WIDTH, 1)
        self.coarse = create_convolution(MobileNet.CHANNELS[2], 2 * WIDTH, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.backbone(x)
        fine, middle, coarse = (layer(m) for layer, m in zip(self.laterals, maps, strict=True))
        merged = fine + _upsample(middle + _upsample(coarse))
        return self.dense(self.refinement(merged)), self.coarse(maps[2])


def _upsample(x: Tensor) -> Tensor:
    return nn.functional.interpolate(x, scale_factor=2, mode="bilinear")


class FaceNetwork(nn.Module):
    """Takes (batch, height, width, 3) pixels in [0, 255].

    Each point is the mean of the cells' votes, weighted by its heatmap. The eyes' and the
    mouth's states are read from the features under their heatmaps.
    """

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.normalizer, self.trunk = Normalizer(), Trunk(weights)
        self.cell_head = nn.Conv2d(WIDTH, 3 * POINT_COUNT + 3, 1)
        self.eye_head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 3))
        self.mouth_head = nn.Linear(WIDTH, 1)
        self.global_head = nn.Linear(4 * WIDTH, len(ATTRIBUTES) + 1)
        self.iris_head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2))
        self.register_buffer("cell_centers", _create_cell_centers())

    def train(self, mode: bool = True) -> "FaceNetwork":
        """The first layer stays frozen: its backward pass is slow, and it only finds edges."""
        super().train(mode)
        self.trunk.backbone.stem[0].requires_grad_(False).eval()
        return self

    def forward(self, pixels: Tensor) -> RawOutput:
        pixels = pixels[:, :, CELL_PIXELS * MAP_COLUMNS.start : CELL_PIXELS * MAP_COLUMNS.stop]
        dense, coarse = self.trunk(self.normalizer(pixels))
        cells = self.cell_head(dense).flatten(2)
        heatmaps, offsets_x, offsets_y, maps = cells.split([POINT_COUNT] * 3 + [3], dim=1)
        weights = heatmaps.softmax(dim=2)
        offsets = torch.stack([(weights * o).sum(dim=2) for o in (offsets_x, offsets_y)], dim=2)
        points = weights @ self.cell_centers + offsets / MAP_ROWS
        local = weights[:, :3] @ dense.flatten(2).transpose(1, 2)
        eyes, mouth = self.eye_head(local[:, :2]), local[:, 2]
        gaps = (torch.cat([eyes[..., 0], self.mouth_head(mouth)], dim=1) + 1) * GAP_UNIT
        pooled = torch.cat([coarse.mean((2, 3)), dense.mean((2, 3)), mouth], dim=1)
        attributes, log_blur = self.global_head(pooled).split([len(ATTRIBUTES), 1], dim=1)
        closure, occlusion = eyes[..., 1], eyes[..., 2]
        irises = self.iris_head(local[:, :2]) * IRIS_UNIT
        return RawOutput(
            points, heatmaps, gaps, irises, closure, occlusion, maps, attributes, log_blur
        )

    def compute_named_outputs(self, pixels: Tensor) -> dict[str, Tensor]:
        """The fields of `squareon.models.face.FacePrediction`."""
        raw = self(pixels)
        _, lower_face, occluder = raw.maps.sigmoid().unbind(dim=1)
        gaps = raw.gaps.relu()
        return {
            "points": raw.points,
            "lid_gaps": gaps[:, :2] * (1 - raw.eye_closure.sigmoid()),
            "eye_occlusions": raw.eye_occlusion.sigmoid(),
            "lip_gap": gaps[:, 2],
            "lower_face_occlusion": (lower_face * occluder).sum(1) / (lower_face.sum(1) + 1e-3),
            **dict(zip(ATTRIBUTES, raw.attributes.sigmoid().unbind(dim=1), strict=True)),
            "blur": raw.log_blur.exp(),
        }
