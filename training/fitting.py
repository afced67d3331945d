"""The three networks in PyTorch, fitted by Adam on the cross-entropy."""

import io
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, relu

from training.examples import Examples
from trodden.motion.detection import detector
from trodden.motion.detection.cutouts import CHANNELS, SAMPLES
from trodden.motion.tracking import association, evidence
from trodden.motion.tracking.track import (
    CHANCE,
    LEAST_SCORE,
    MEMORIES,
    MISSES,
    SCORE,
    SHAPE,
    TRAITS,
)

MILEAGE = evidence.STATE + 9  # its place among the evidence's inputs
BATCH = 384
RATE = 4e-3
DECAY = 0.05
MISSING = 0.04  # of the examples, that lack each kind of input
NOISE = 0.06  # in the evidence's inputs, or it would know each still thing by heart
UNFAMILIAR = 0.35  # of the tracks that travel, whose scores are replaced by ones that say nothing
UNTRAINED = -4.0  # the log-odds of everything, before any fitting


class DetectorNetwork(nn.Module):
    """The same as `detector.score`. It gives the log-odds by everything, and by shape alone."""

    WINDOWS = (6, 3)  # of the convolutions

    def __init__(self) -> None:
        super().__init__()
        places = SAMPLES
        for window, stride in zip(self.WINDOWS, detector.STRIDES, strict=True):
            places = (places - window) // stride + 1
        self.narrow = nn.Linear(self.WINDOWS[0] * CHANNELS, 32)
        self.wide = nn.Linear(self.WINDOWS[1] * 32, 32)
        self.outline, self.shape = nn.Linear(places * 32, 64), nn.Linear(64, 1)
        self.context = nn.Linear(detector.INPUTS - detector.TRAIL, 64)
        self.joint, self.score = nn.Linear(128, 64), nn.Linear(64, 1)
        nn.init.constant_(self.score.bias, UNTRAINED)

    def forward(self, inputs: Tensor) -> Tensor:
        outline = self.outline_of(inputs[:, : detector.TRAIL])
        shape, kept = self.shape(outline), torch.rand(len(inputs), 3) >= MISSING * self.training
        inputs[:, detector.TRAIL : detector.HISTORY] *= kept[:, :1]
        inputs[:, detector.HISTORY : detector.PLACE] *= kept[:, 1:2]
        context = relu(self.context(inputs[:, detector.TRAIL :].clone()))
        joint = relu(self.joint(torch.cat([outline * kept[:, 2:], context], 1)))
        return torch.cat([self.score(joint), shape], 1)

    def outline_of(self, values: Tensor) -> Tensor:
        windows = values.unfold(1, self.narrow.in_features, detector.STRIDES[0] * CHANNELS)
        narrow = relu(self.narrow(windows.contiguous()))
        wide = relu(self.wide(narrow.view(len(values), -1, self.wide.in_features)))  # no overlap
        return relu(self.outline(wide.flatten(1)))


class PerceptronNetwork(nn.Module):
    """The same as `network.log_odds_of`."""

    def __init__(self, inputs: int, units: int, bias: float) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, units), nn.Linear(units, 32)
        self.log_odds = nn.Linear(32, 1)
        nn.init.constant_(self.log_odds.bias, bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.log_odds(relu(self.second(relu(self.first(inputs)))))


class AssociationNetwork(PerceptronNetwork):
    """Before any fitting it leaves matters to the distance."""

    def __init__(self) -> None:
        super().__init__(association.INPUTS, 32, 2.0)

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs) - inputs[:, :1]


class EvidenceNetwork(PerceptronNetwork):
    """Real people can look like nobody that was drawn, so travelling must be evidence enough."""

    def __init__(self) -> None:
        super().__init__(evidence.INPUTS, 96, UNTRAINED)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.training:
            has_travelled = inputs[:, MILEAGE] > evidence.FOOTSTEP
            rows = torch.nonzero(has_travelled & (torch.rand(len(inputs)) < UNFAMILIAR))
            scores = torch.randn(len(rows), 1) * 0.25 + torch.randn(len(rows), len(MEMORIES)) * 0.1
            firsts = torch.arange(len(MEMORIES)) * (TRAITS + MISSES)
            for trait in (SCORE, LEAST_SCORE):
                inputs[rows, firsts + trait] = scores
            inputs[rows, firsts + CHANCE] = torch.sigmoid(2.5 * scores)
            inputs[rows, firsts + SHAPE] = torch.randn(len(rows), 1) * 0.25
            inputs = inputs + NOISE * torch.randn_like(inputs)
        return super().forward(inputs)


def untrained() -> dict[str, nn.Module]:
    return {
        "detector": DetectorNetwork(),
        "association": AssociationNetwork(),
        "evidence": EvidenceNetwork(),
    }


def fit(network: nn.Module, examples: Examples, steps: int, snapshots: Examples) -> float:
    """Returns the loss of the first output over the last tenth of the steps."""
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    history = []
    for _ in range(steps):
        losses = _losses(network, examples)
        if isinstance(network, DetectorNetwork):
            by_shape = _losses(
                lambda cutouts: network.shape(network.outline_of(cutouts)), snapshots
            )
            losses = torch.cat([losses * torch.tensor([1, 0.3]), by_shape])
        optimiser.zero_grad()
        losses.sum().backward()
        optimiser.step()
        schedule.step()
        history.append(losses[0].item())
    return float(np.mean(history[-steps // 10 :]))


def _losses(network: Callable[[Tensor], Tensor], examples: Examples) -> Tensor:
    """Of each output, over a random batch."""
    batch = torch.randint(len(examples.labels), (BATCH,))
    inputs, labels = (torch.from_numpy(part).index_select(0, batch).float() for part in examples)
    outputs = network(inputs)
    wanted = labels[:, None].expand_as(outputs)
    return binary_cross_entropy_with_logits(outputs, wanted, reduction="none").mean(0)


def stored(networks: dict[str, nn.Module]) -> bytes:
    """As a file that `Weights.read` takes."""
    layers = {
        f"{name}.{part}": torch.vstack([layer.weight.T, layer.bias]).detach().half().numpy()
        for name, network in networks.items()
        for part, layer in network.named_children()
    }
    np.savez(file := io.BytesIO(), **layers)
    return file.getvalue()
