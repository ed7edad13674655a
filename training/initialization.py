"""Initialises a network from 8-bit weights that an earlier commit shipped."""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor, nn

_DTYPES = {
    schema.TensorType.FLOAT32: "f4",
    schema.TensorType.INT32: "i4",
    schema.TensorType.INT8: "i1",
}
# From each operator's weight layout to PyTorch's.
_WEIGHT_AXES = {
    schema.BuiltinOperator.CONV_2D: (0, 3, 1, 2),
    schema.BuiltinOperator.DEPTHWISE_CONV_2D: (3, 0, 1, 2),
    schema.BuiltinOperator.FULLY_CONNECTED: (0, 1),
}


@torch.no_grad()
def initialize_network(network: nn.Module, git_object: str, pixels: Tensor) -> None:
    """Copy the layers of the LiteRT file `git_object` (`commit:path`) into `network`.

    Each convolution and linear layer takes the first unused one of its shape, or keeps its weights.
    The file has its batch normalisation folded in, which this undoes with statistics from `pixels`.
    """
    stored, hooks = _read_layers(git_object), []
    modules = list(network.modules())
    for layer, following in zip(modules, [*modules[1:], None], strict=True):
        if not isinstance(layer, nn.Conv2d | nn.Linear):
            continue
        shapes = [weight.shape for weight, _ in stored]
        if layer.weight.shape not in shapes:
            continue
        weight, bias = stored.pop(shapes.index(layer.weight.shape))
        if isinstance(following, nn.BatchNorm2d):
            # Filters of one length make one learning rate fit all channels.
            length = layer.weight.flatten(1).norm(dim=1).median()
            gains = length / weight.flatten(1).norm(dim=1).clamp(min=1e-8)
            layer.weight.copy_(weight * gains[:, None, None, None])
            hooks.append(following.register_forward_pre_hook(partial(_unfold_norm, gains, bias)))
        else:
            layer.load_state_dict({"weight": weight, "bias": bias})
    network.eval()(pixels)
    for hook in hooks:
        hook.remove()


def _unfold_norm(gains: Tensor, bias: Tensor, norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    """Set `norm` to x / gains + bias, with the statistics of its input."""
    variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
    norm.weight.copy_((variance + norm.eps).sqrt() / gains)
    norm.bias.copy_(bias + mean / gains)


def _read_layers(git_object: str) -> list[tuple[Tensor, Tensor]]:
    """The weight and the bias of each convolution and linear layer, in execution order."""
    command = "git", "-C", Path(__file__).parent, "show", git_object
    content = subprocess.check_output(command)
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    (graph,) = model.subgraphs

    def read_tensor(index: int) -> Tensor:
        tensor = graph.tensors[index]
        buffer = model.buffers[tensor.buffer]  # a large one follows the flatbuffer
        data = content[buffer.offset :][: buffer.size] if buffer.data is None else buffer.data
        values = np.frombuffer(data, _DTYPES[tensor.type])
        values = values.reshape(tensor.shape).astype(np.float32)
        if tensor.type != schema.TensorType.FLOAT32:  # symmetric, with a scale for each channel
            np.moveaxis(values, tensor.quantization.quantizedDimension, -1)[...] *= (
                tensor.quantization.scale
            )
        return torch.from_numpy(values)

    return [
        (read_tensor(operator.inputs[1]).permute(axes), read_tensor(operator.inputs[2]))
        for operator in graph.operators
        if (axes := _WEIGHT_AXES.get(model.operatorCodes[operator.opcodeIndex].builtinCode))
        and operator.inputs[2] >= 0  # a product of two activations has no bias
    ]
