"""Writes a trained network as a LiteRT file with one output vector, and its manifest."""

import itertools
import json
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from training.litert import convert_to_litert


class _Flattened(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        outputs = self.network.compute_named_outputs(pixels).values()
        return torch.cat([output.reshape(1, -1) for output in outputs], dim=1)


def export_network(
    network: nn.Module, inputs: np.ndarray, quantized_scope: str, path: Path
) -> None:
    """Write the weights to `path`, and the manifest beside them. See `convert_to_litert`."""
    path.write_bytes(convert_to_litert(_Flattened(network), inputs, quantized_scope))
    outputs = network.compute_named_outputs(torch.from_numpy(inputs[:1]).float())
    offsets = itertools.accumulate((output.numel() for output in outputs.values()), initial=0)
    slices = dict(zip(outputs, itertools.pairwise(offsets), strict=True))
    update_manifest(path, input_pixels=inputs.shape[1], outputs=slices)


def update_manifest(weights_path: Path, **fields: object) -> None:
    path = weights_path.with_suffix(".json")
    manifest = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(manifest | msgspec.to_builtins(fields), indent=2) + "\n")
