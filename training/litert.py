"""Converts a PyTorch module to a LiteRT file with 8-bit weights and activations."""

import numpy as np
import torch
from torch import nn

_STATIC_OPERATIONS = "CONV_2D", "DEPTHWISE_CONV_2D", "PAD", "ADD"


def convert_to_litert(module: nn.Module, inputs: np.ndarray, quantized_scope: str) -> bytes:
    """The module as a flatbuffer for a batch of one.

    Args:
        inputs: a batch of representative inputs, which set the ranges of the activations.
        quantized_scope: a regular expression on layer names. Convolutions that match run in
            8 bits, and the others in floats. Linear layers get 8-bit weights.
    """
    import litert_torch  # slow to import
    from ai_edge_quantizer.quantizer import Quantizer

    module = module.cpu().eval().to(memory_format=torch.contiguous_format)
    inputs = inputs.astype(np.float32)
    converted = litert_torch.convert(module, (torch.from_numpy(inputs[:1]),))
    quantizer = Quantizer(bytearray(converted.model_content()))
    for operation in _STATIC_OPERATIONS:
        quantizer.add_static_config(quantized_scope, operation, 8, 8)
    quantizer.add_dynamic_config(".*", "FULLY_CONNECTED", 8)
    samples = {"serving_default": [{"args_0": row[None]} for row in inputs]}
    return bytes(quantizer.quantize(quantizer.calibrate(samples, num_threads=1)).quantized_model)
