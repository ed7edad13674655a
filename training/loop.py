"""The training loop. It runs on a GPU if there is one, and resumes from its last checkpoint."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

Sample = dict[str, np.ndarray]
Batch = dict[str, Tensor]
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
CHECKPOINT_SECONDS = 300
WARMUP_STEPS, WEIGHT_DECAY, MAX_GRADIENT_NORM = 200, 0.05, 3


@dataclass(frozen=True)
class Schedule:
    step_count: int
    batch_size: int
    learning_rate: float

    def get_learning_rate(self, step: int) -> float:
        """A warm-up, a plateau, and a linear decay over the last three quarters."""
        decay = (1 - step / self.step_count) / 0.75 + 0.003
        return self.learning_rate * min(step / WARMUP_STEPS, 1, decay)


def collate(samples: list[Sample]) -> Batch:
    return {name: torch.from_numpy(np.stack([s[name] for s in samples])) for name in samples[0]}


def call_in_float32(module: nn.Module, x: Tensor) -> Tensor:
    if not torch.is_autocast_enabled(x.device.type):  # the exporter cannot trace an autocast block
        return module(x)
    with torch.autocast(x.device.type, enabled=False):
        return module(x.float())


@dataclass(frozen=True)
class _Batches(Dataset):
    """Each step's batch depends on the step alone, so a resumed run sees the same data."""

    create_sample: Callable[[np.random.Generator], Sample]
    batch_size: int

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng(step)
        return collate([self.create_sample(rng) for _ in range(self.batch_size)])


def train_network(
    network: nn.Module,
    schedule: Schedule,
    output: Path,
    *,
    create_sample: Callable[[np.random.Generator], Sample],
    compute_loss: Callable[[nn.Module, Batch], Tensor],
    describe_errors: Callable[[nn.Module, Batch], str],
    validation: dict[str, Batch],
) -> None:
    """Train `network`, and write its final weights to `output`."""
    cv2.setNumThreads(0)
    torch.backends.cudnn.benchmark = True
    network.to(DEVICE, memory_format=torch.channels_last)
    parameters = [
        parameter for parameter in network.train().parameters() if parameter.requires_grad
    ]
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    checkpoint, completed_steps = output.with_suffix(".checkpoint"), 0
    if checkpoint.exists():
        state = torch.load(checkpoint, DEVICE)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        completed_steps = state["step"]

    steps = range(completed_steps + 1, schedule.step_count + 1)
    batches = DataLoader(
        _Batches(create_sample, schedule.batch_size),
        batch_size=None,
        sampler=steps,
        num_workers=max(1, os.cpu_count() - 1),
        multiprocessing_context="fork",  # the workers share the examples' memory
        pin_memory=DEVICE.type == "cuda",
    )
    start_time = checkpoint_time = time.monotonic()
    for step, batch in zip(steps, batches, strict=True):
        for group in optimizer.param_groups:
            group["lr"] = schedule.get_learning_rate(step)
        with torch.autocast("cuda", torch.bfloat16, enabled=DEVICE.type == "cuda"):
            loss = compute_loss(network, _to_device(batch))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM, foreach=True)
        optimizer.step()

        if time.monotonic() - checkpoint_time > CHECKPOINT_SECONDS or step == schedule.step_count:
            checkpoint_time = time.monotonic()
            print(f"step {step}, {checkpoint_time - start_time:.0f} s, loss {loss.item():.3f}")
            network.eval()
            with torch.no_grad():
                for name, samples in validation.items():
                    print(f"  {name}: {describe_errors(network, _to_device(samples))}", flush=True)
            network.train()
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            _save_atomically(state | {"step": step}, checkpoint)
    _save_atomically(network.cpu().state_dict(), output)


def _to_device(batch: Batch) -> Batch:
    return {name: tensor.to(DEVICE, non_blocking=True) for name, tensor in batch.items()}


def _save_atomically(state: dict, path: Path) -> None:
    torch.save(state, path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)
