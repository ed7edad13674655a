"""Removes the channels of a trained network that its other channels can predict."""

import scipy.linalg
import torch
from torch import Tensor, nn

from training.face.network import FaceNetwork

STEM_CHANNELS, FIRST_STAGE_CHANNELS = 16, 64
EXPANSION_CHANNELS = {192: 128, 384: 192, 512: 192, 576: 256}  # of a bottleneck: before and after


def prune_network(network: FaceNetwork, pixels: Tensor) -> None:
    """Narrow the backbone in place. The batch `pixels` supplies the activations."""
    backbone = network.eval().trunk.backbone
    chains = [(backbone.stem[:2], STEM_CHANNELS), (backbone.stages[0], FIRST_STAGE_CHANNELS)]
    for block in (*backbone.stages[1], *backbone.stages[2]):
        layers = list(block)[block[0][0].groups > 1 :]  # from the expansion on
        chains.append((layers, EXPANSION_CHANNELS[layers[0][0].out_channels]))
    for layers, channel_count in chains:
        _prune_chain(list(layers), _record_inputs(network, layers[-1], pixels), channel_count)


@torch.no_grad()
def _record_inputs(network: nn.Module, layer: nn.Module, pixels: Tensor) -> Tensor:
    """(position, channel): what `layer` receives."""
    inputs = []
    with layer.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0])):
        network(pixels)
    return inputs[0].permute(0, 2, 3, 1).flatten(0, 2)


@torch.no_grad()
def _prune_chain(layers: list[nn.Sequential], inputs: Tensor, channel_count: int) -> None:
    """Keep `channel_count` of the last layer's `inputs`, which the other layers produce.

    A pivoted QR decomposition selects them, and the last layer absorbs their least-squares
    prediction of the rest.
    """
    *producers, (consumer, consumer_norm, *_) = layers
    inputs = inputs[:: max(1, len(inputs) // 8000) | 1].double()
    mean = inputs.mean(0)
    gains = consumer_norm.weight / (consumer_norm.running_var + consumer_norm.eps).sqrt()
    importance = (consumer.weight * gains[:, None, None, None]).square().sum((0, 2, 3)).sqrt()
    _, order = scipy.linalg.qr(((inputs - mean) * importance).numpy(), mode="r", pivoting=True)
    kept = torch.from_numpy(order[:channel_count]).long().sort().values
    mixing = torch.linalg.lstsq((inputs - mean)[:, kept], inputs - mean, driver="gelsd").solution
    offsets = (mean - mean[kept] @ mixing).float()
    consumer_norm.running_mean -= consumer.weight.sum((2, 3)) @ offsets
    consumer.weight = nn.Parameter(torch.einsum("oihw,ki->okhw", consumer.weight, mixing.float()))
    consumer.in_channels = channel_count
    for convolution, norm, *_ in producers:
        convolution.weight = nn.Parameter(convolution.weight[kept])
        convolution.out_channels = norm.num_features = channel_count
        if convolution.groups > 1:
            convolution.groups = convolution.in_channels = channel_count
        norm.weight, norm.bias = nn.Parameter(norm.weight[kept]), nn.Parameter(norm.bias[kept])
        norm.running_mean, norm.running_var = norm.running_mean[kept], norm.running_var[kept]
