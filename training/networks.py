"""The tracker's three networks in PyTorch. Each gives the cross-entropy of a random batch."""

import math
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, relu

from training.examples import Examples, Sequences
from trodden.motion.detection import detector
from trodden.motion.detection.cutouts import CHANNELS, SAMPLES
from trodden.motion.detection.trails import NODES
from trodden.motion.tracking import association, evidence
from trodden.motion.tracking.track import UNITS

BATCH = 1024
UNTRAINED = -4.0  # the log-odds of everything, before any fitting


class DetectorNetwork(nn.Module):
    """The same as `detector.score`. It gives the log-odds by everything, and by shape alone.

    Without its dropout and noise it would learn each piece of furniture by heart.
    """

    WINDOWS = (6, 3)  # of the convolutions
    MISSING = 0.04  # of the examples, that lack each kind of input
    NOISE = 0.3

    def __init__(self) -> None:
        super().__init__()
        places = SAMPLES
        for window, stride in zip(self.WINDOWS, detector.STRIDES, strict=True):
            places = (places - window) // stride + 1
        self.narrow = nn.Linear(self.WINDOWS[0] * CHANNELS, 48)
        self.wide = nn.Linear(self.WINDOWS[1] * 48, 32)
        self.outline, self.shape = nn.Linear(places * 32, 64), nn.Linear(64, 1)
        self.context = nn.Linear(detector.INPUTS - detector.TRAIL, 96)
        self.setting, self.joint = nn.Linear(96, 64), nn.Linear(128, 64)
        self.score = nn.Linear(64, 1)
        nn.init.constant_(self.score.bias, UNTRAINED)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        outline, context = self._outline_of(inputs), inputs[:, detector.TRAIL :].contiguous()
        shape, history = self.shape(outline), detector.HISTORY - detector.TRAIL
        if self.training:
            kept = (torch.rand(len(inputs), 3) >= self.MISSING).to(outline.dtype)
            context[:, :history] *= kept[:, :1] * (1 + self.NOISE * _noise(context[:, :history]))
            context[:, history : detector.PLACE - detector.TRAIL] *= kept[:, 1:2]
            outline = outline * kept[:, 2:]
        both = torch.cat([outline, relu(self.setting(relu(self.context(context))))], 1)
        if self.training:
            both = both * (_noise(both) > -0.67) / 0.75  # a quarter are dropped
        return self.score(relu(self.joint(both))), shape

    def loss(self, examples: Examples, snapshots: Examples) -> Tensor:
        (inputs, labels), (cutouts, shapes) = _batch(examples), _batch(snapshots)
        if torch.rand(()) < 0.5:
            inputs, cutouts = _mirrored(inputs), _mirrored(cutouts)
        score, shape = self(inputs)
        by_shape = _cross_entropy(self.shape(self._outline_of(cutouts)), shapes)
        return _cross_entropy(score, labels) + 0.3 * _cross_entropy(shape, labels) + by_shape

    def _outline_of(self, inputs: Tensor) -> Tensor:
        cutouts, shift = inputs[:, : detector.TRAIL], detector.STRIDES[0] * CHANNELS
        narrow = relu(self.narrow(cutouts.unfold(1, self.narrow.in_features, shift).contiguous()))
        wide = relu(self.wide(narrow.view(len(inputs), -1, self.wide.in_features)))  # no overlap
        return relu(self.outline(wide.flatten(1)))


class AssociationNetwork(nn.Module):
    """The same as `network.log_odds_of`. Before any fitting it leaves matters to the distance."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(association.INPUTS, 48), nn.Linear(48, 24)
        self.log_odds = nn.Linear(24, 1)
        nn.init.constant_(self.log_odds.bias, 2.0)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.log_odds(relu(self.second(relu(self.first(inputs))))) - inputs[:, :1]

    def loss(self, examples: Examples) -> Tensor:
        inputs, labels = _batch(examples)
        return _cross_entropy(self(inputs), labels)


class EvidenceNetwork(nn.Module):
    """The same as `evidence.weigh`, for (track, scan, input)."""

    LENGTHS = (16, 32, 64, 128, 640)  # to which tracks are padded
    NOISE = 0.035
    BIAS = 0.06  # in a track's scores throughout, as in a place unlike any that was learnt
    UNFAMILIAR = 0.2  # of the tracks, whose scores say nothing once they have travelled
    CLOSE = 3.0  # the weight of someone who stands by a parked robot, and is worst to miss
    DISPLACED = 0.15  # of the tracks, that get surroundings from elsewhere

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(evidence.INPUTS, 64)
        self.gates, self.log_odds = nn.LSTM(64, UNITS, batch_first=True), nn.Linear(UNITS, 1)
        nn.init.constant_(self.log_odds.bias, UNTRAINED)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.training:
            scores, is_hit = inputs[..., : evidence.SIGHTING], inputs[..., evidence.SIGHTING, None]
            scores += self.BIAS * _noise(scores[:, :1]) * is_hit
            has_travelled = inputs[..., evidence.STATE, None].cummax(1).values > evidence.FOOTSTEP
            is_odd = has_travelled & (torch.rand(len(inputs), 1, 1) < self.UNFAMILIAR)
            vague = (0.25 * _noise(scores[:, :1]) + 0.15 * _noise(scores)) * is_hit
            scores[:] = torch.where(is_odd, vague, scores)
            inputs = inputs + self.NOISE * _noise(inputs)
        return self.log_odds(self.gates(relu(self.encoder(inputs)))[0])

    def loss(self, tracks: Sequences) -> Tensor:
        inputs, labels, known, lengths = map(torch.from_numpy, tracks)
        starts, drawn = lengths.cumsum(0) - lengths, torch.randint(len(lengths), (BATCH // 4,))
        groups, losses = torch.bucketize(lengths[drawn], torch.tensor(self.LENGTHS[:-1])), []
        for group in groups.unique():
            rows, steps = drawn[groups == group, None], torch.arange(self.LENGTHS[group])
            at = starts[rows] + torch.minimum(steps, lengths[rows] - 1)
            counts = known[at] & (steps < lengths[rows])
            batch = inputs.index_select(0, at.flatten()).view(*at.shape, -1).float()
            self._displace(batch[..., evidence.SURROUNDINGS :])
            is_close = labels[at] & _stands_by(batch)
            errors = _cross_entropy(self(batch)[counts], labels[at][counts], "none")
            losses.append(errors * torch.where(is_close, self.CLOSE, 1.0)[counts])
        return torch.cat(losses).sum() / (len(drawn) * lengths.float().mean())

    def _displace(self, surroundings: Tensor) -> None:
        """They may sway the odds, but an unusual place must not hide a plain walker."""
        chosen = torch.rand(len(surroundings)) < self.DISPLACED
        others = surroundings[torch.randint(len(surroundings), (int(chosen.sum()),))]
        surroundings[chosen] = others * 1.5 * torch.rand(len(others), 1, others.shape[2])


def _stands_by(inputs: Tensor) -> Tensor:
    """Within 1 m of the scanner, and at under 0.1 m/s relative to it, by `describe_states`."""
    is_near = inputs[..., evidence.RANGE] < math.log(1 / 3)
    return is_near & (inputs[..., evidence.SPEED_ON_ROBOT] < math.log(0.1 + 0.05) / 2)


def _batch(examples: Examples) -> tuple[Tensor, Tensor]:
    rows = torch.randint(len(examples.labels), (BATCH,))
    inputs, labels = (torch.from_numpy(part).index_select(0, rows) for part in examples)
    return inputs.bfloat16() if torch.is_autocast_enabled("cpu") else inputs.float(), labels


def _cross_entropy(log_odds: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
    return binary_cross_entropy_with_logits(
        log_odds[:, 0].float(), labels.float(), reduction=reduction
    )


def _mirrored(inputs: Tensor) -> Tensor:
    """The detector's inputs, or a cutout alone, with left and right changed over."""
    cutouts = inputs[:, : detector.TRAIL].view(-1, SAMPLES, CHANNELS).flip(1)
    cutouts[..., 2] = -cutouts[..., 2].roll(1, 1)  # the change from the sample before
    if inputs.shape[1] == detector.TRAIL:
        return cutouts.flatten(1)
    grids = inputs[:, detector.TRAIL : detector.HISTORY].unflatten(1, (-1, NODES, NODES)).flip(2)
    return torch.cat([cutouts.flatten(1), grids.flatten(1), inputs[:, detector.HISTORY :]], 1)


def _noise(like: Tensor) -> Tensor:
    """Standard normal. Drawing it anew would take longer than the rest of a step."""
    pool = _noise_pool(like.dtype)
    start = int(torch.randint(len(pool) - like.numel(), ()))
    return pool[start : start + like.numel()].view(like.shape)


@cache
def _noise_pool(dtype: torch.dtype) -> Tensor:
    return torch.randn(1 << 23, generator=torch.Generator().manual_seed(0)).to(dtype)
