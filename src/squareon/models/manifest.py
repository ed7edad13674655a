"""The project's own networks. A JSON manifest beside each weights file names its outputs."""

import hashlib
from functools import cache, cached_property
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from squareon.models.calibration import Calibration
from squareon.models.runtime import WEIGHTS, Network


class Manifest(msgspec.Struct, frozen=True):
    input_pixels: int  # the side of the square RGB input, whose values are in [0, 255]
    outputs: dict[str, tuple[int, int]]  # each output's start and stop in the output vector
    calibration: Calibration = Calibration()


class NamedNetwork:
    """A network with named outputs. Its files are read on first use."""

    def __init__(self, path: Path) -> None:
        self._path, self._network = path, Network(path)

    @cached_property
    def manifest(self) -> Manifest:
        return msgspec.json.decode(self._path.with_suffix(".json").read_bytes(), type=Manifest)

    def predict(self, image: Image.Image) -> dict[str, NDArray[np.float32]]:
        ((vector,),) = self._network(np.asarray(image)[None])
        return {name: vector[start:stop] for name, (start, stop) in self.manifest.outputs.items()}


@cache
def get_model_hash() -> str:
    """The SHA-256 of the project's own weights and manifests, concatenated in name order."""
    digest = hashlib.sha256()
    for path in sorted([*WEIGHTS.glob("*.tflite"), *WEIGHTS.glob("*.json")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()
