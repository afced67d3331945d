"""Fits a network by Muon and AdamW, and stores networks as the kernels read them."""

import io
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

RATE, MUON_RATE = 4e-3, 1e-2
DECAY = 0.15
WARM_UP = 50  # steps


def fit(network: nn.Module, loss: Callable[[], Tensor], steps: int) -> float:
    """`loss` draws a new batch. Returns its mean over the last tenth of the steps."""
    hidden = [x for x in network.parameters() if x.ndim == 2 and len(x) > 16]
    others = [x for x in network.parameters() if not (x.ndim == 2 and len(x) > 16)]
    optimisers = (
        torch.optim.Muon(hidden, MUON_RATE, DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, RATE, weight_decay=DECAY, fused=True),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda k: min((k + 1) / WARM_UP, 1 - k / steps))
        for each in optimisers
    ]
    history = []
    for _ in range(steps):
        with torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False)):
            value = loss()
        network.zero_grad()
        value.backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        history.append(value.item())
    return float(np.mean(history[-steps // 10 :]))


def stored(networks: Mapping[str, nn.Module]) -> bytes:
    """As a file that `Weights.read` takes."""
    layers = {
        f"{name}.{part}": torch.vstack(_rows(layer)).detach().half().numpy()
        for name, network in networks.items()
        for part, layer in network.named_children()
    }
    np.savez(file := io.BytesIO(), **layers)
    return file.getvalue()


def _rows(layer: nn.Module) -> list[Tensor]:
    """One for each input, and then the biases. An LSTM has two of each kind of parameter."""
    weights = [x.T for x in layer.parameters() if x.ndim == 2]
    return [*weights, torch.stack([x for x in layer.parameters() if x.ndim == 1]).sum(0)]
