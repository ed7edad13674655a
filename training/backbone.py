"""MobileNetV4-conv-small up to stride 32, built from the shapes of its pretrained weights."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BOTTLENECK_LAYERS = {"dw_start": False, "pw_exp": True, "dw_mid": True, "pw_proj": False}  # ReLU?


def load_pretrained_weights(directory: Path) -> dict[str, Tensor]:
    """The ImageNet weights, downloaded into `directory` on first use."""
    path = directory / "model.safetensors"
    if not path.exists():
        from huggingface_hub import hf_hub_download

        hf_hub_download(REPOSITORY, path.name, local_dir=directory)
    return load_file(path)


def create_convolution(
    inputs: int, outputs: int, size: int, stride: int = 1, *, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    """Convolution, batch normalisation and an optional ReLU."""
    padding = (size - 1) // 2 if size > stride else 0
    layers = nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, groups=groups, bias=False),
        nn.BatchNorm2d(outputs, momentum=0.03),
    )
    return layers.append(nn.ReLU(inplace=True)) if relu else layers


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Normalizer(nn.Module):
    """(batch, height, width, 3) pixels in [0, 255] to standardised (batch, 3, height, width)."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN) * 255)
        self.register_buffer("gain", 1 / (torch.tensor(IMAGENET_STD) * 255))

    def forward(self, pixels: Tensor) -> Tensor:
        width = pixels.shape[2]  # LiteRT broadcasts over whole rows much faster than over pixels
        rows = (pixels.flatten(2) - self.mean.repeat(width)) * self.gain.repeat(width)
        return rows.view_as(pixels).permute(0, 3, 1, 2)


class MobileNet(nn.Module):
    """Returns the feature maps at strides 8, 16 and 32, with `CHANNELS` channels."""

    CHANNELS = 64, 96, 128

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()

        def load_layer(conv: str, norm: str, stride: int = 1, relu: bool = True) -> nn.Sequential:
            outputs, inputs, size, _ = weights[f"{conv}.weight"].shape
            groups = outputs if inputs == 1 else 1
            layer = create_convolution(
                inputs * groups, outputs, size, stride, groups=groups, relu=relu
            )
            for module, name in zip(layer, (conv, norm), strict=False):
                module.load_state_dict({k: weights[f"{name}.{k}"] for k in module.state_dict()})
            return layer

        def load_block(name: str, stride: int = 1) -> nn.Sequential:
            return load_layer(f"blocks.{name}.conv", f"blocks.{name}.bn1", stride)

        def load_bottleneck(stage: int, index: int) -> nn.Sequential:
            name = f"blocks.{stage}.{index}"
            strides = {"dw_mid": 1 if index else 2}
            layers = [
                load_layer(f"{name}.{part}.conv", f"{name}.{part}.bn", strides.get(part, 1), relu)
                for part, relu in _BOTTLENECK_LAYERS.items()
                if f"{name}.{part}.conv.weight" in weights
            ]
            return Residual(*layers) if index else nn.Sequential(*layers)

        self.stem = nn.Sequential(
            load_layer("conv_stem", "bn1", 2), load_block("0.0", 2), load_block("0.1")
        )
        self.stages = nn.ModuleList(
            [
                nn.Sequential(load_block("1.0", 2), load_block("1.1")),
                *(nn.Sequential(*(load_bottleneck(s, i) for i in range(6))) for s in (2, 3)),
            ]
        )
        self.expansion = load_block("4.0")  # 128 to 960 channels, for a pooled descriptor

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [self.stem(x)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
