"""Runs LiteRT models. No other module imports LiteRT."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_name("weights")
MEDIAPIPE = WEIGHTS / "mediapipe"
_STDERR_LOCK = threading.Lock()


class Network:
    """A model that runs on one core. Each thread gets its own interpreter on first use."""

    def __init__(self, model: Path | bytes) -> None:
        self._model = model
        self._local = threading.local()

    def __call__(self, batch: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        """`batch` is cast to the input's type while it is copied."""
        if not hasattr(self._local, "interpreter"):
            self._create_interpreter()
        local = self._local
        local.get_input()[...] = batch
        local.interpreter.invoke()
        return [local.interpreter.get_tensor(index) for index in local.outputs]

    def _create_interpreter(self) -> None:
        content = self._model if isinstance(self._model, bytes) else self._model.read_bytes()
        interpreter = Interpreter(model_content=content, num_threads=1)
        with _suppress_stderr():
            interpreter.allocate_tensors()
        self._local.get_input = interpreter.tensor(interpreter.get_input_details()[0]["index"])
        self._local.outputs = [output["index"] for output in interpreter.get_output_details()]
        self._local.interpreter = interpreter


@contextmanager
def _suppress_stderr() -> Iterator[None]:
    """LiteRT logs its CPU backend on standard error, and has no setting to stop it."""
    with _STDERR_LOCK, Path(os.devnull).open("wb") as null_device:
        stderr = os.dup(2)
        os.dup2(null_device.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def prune_outputs(model: bytes, shapes: Sequence[list[int]]) -> bytes:
    """The model with only the outputs of these shapes, and only the operators that compute them."""
    import flatbuffers  # slow to import, and only the paper's method needs them
    from ai_edge_litert.schema_py_generated import ModelT

    parsed = ModelT.InitFromPackedBuf(model, 0)
    graph = parsed.subgraphs[0]
    by_shape = {tuple(graph.tensors[index].shape): index for index in graph.outputs}
    graph.outputs = [by_shape[tuple(shape)] for shape in shapes]
    required_tensors, operators = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if required_tensors.intersection(operator.outputs):
            required_tensors.update(operator.inputs)
            operators.append(operator)
    graph.operators = operators[::-1]
    builder = flatbuffers.Builder(len(model))
    builder.Finish(parsed.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def sigmoid(logit: float) -> float:
    return float(0.5 + 0.5 * np.tanh(logit / 2))
