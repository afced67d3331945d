"""Fits the network that finds people in point clouds, to simulated ones alone."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, relu, smooth_l1_loss

from training.clouds.scenes import FurnishedHall
from training.clouds.sensors import Sensor, mid_360, pinhole, rings
from training.fitting import stored
from trodden.motion.clouds import bodies
from trodden.motion.clouds.relief import ReliefMaker
from trodden.motion.detection.network import Singles
from trodden.motion.se2 import SE2

OUT = Path(__file__).parents[2] / "motion/clouds/weights.npz"
STEPS = (1, 3, 18)  # of fitting in each round, for each hall that a round adds
VIEWS = 3  # of each hall
ON_PERSON, OFF_PERSON = 0.3, 0.5  # m from their middle; a candidate in between teaches nothing
FEWEST_POINTS = 8  # on a person, for them to count
KEPT = 0.04  # of the negatives that the network already gets right; each then counts for more
BATCH, RATE, DECAY, NOISE = 512, 3e-3, 0.03, 0.05
LOG_ODDS, AWAY, ASIDE, WEIGHT = range(-4, 0)  # the columns of an example after its inputs


class BodyNetwork(nn.Module):
    """The same as in `bodies.py`."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(bodies.INPUTS, 128), nn.Linear(128, 64)
        self.log_odds, self.away, self.aside = (nn.Linear(64, 1) for _ in range(3))
        nn.init.constant_(self.log_odds.bias, -5.0)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = relu(self.second(relu(self.first(inputs))))
        return torch.cat([self.log_odds(hidden), self.away(hidden), self.aside(hidden)], 1)


def any_sensor(random: Random, ceiling: float) -> Sensor:
    vary, kind = random.uniform, random.random()
    is_high = random.random() < 0.15
    height = min(vary(2, 3.5) if is_high else vary(0.25, 1.5), ceiling - 0.15)
    pitch = vary(0.2, 0.8) if is_high else random.choice([0, 0, vary(-0.15, 0.35)])
    if kind < 0.25:
        columns = random.randrange(100, 240)
        pattern = pinhole(columns, columns * 2 // 3, vary(58, 100))
        return Sensor(pattern, height, pitch, 0, vary(4, 10), vary(0.002, 0.018), is_camera=True)
    if kind < 0.5:
        return Sensor(mid_360, height, pitch, math.pi * (height > vary(0.8, 2)), 30, vary(0, 0.03))
    count, degrees = random.choice([(16, 15), (16, 15), (16, 15), (32, 22), (32, 45), (64, 17)])
    pattern = rings(count, degrees, random.randrange(11_000, 30_000) // count * (1 + count // 64))
    return Sensor(pattern, height, pitch, 0, 30, vary(0, 0.03))


def examples_of(seed: int, reliefs: ReliefMaker) -> Iterator[Singles]:
    """Of each view of one hall: a row for each candidate."""
    random = Random(seed)
    hall = FurnishedHall(seed, random.uniform(6, 24), lanes=False)
    solids = hall.solids(0.0)
    for view in range(VIEWS):
        if not (hall.figures and (pose := hall.viewpoint())):
            return
        sensor = any_sensor(random, hall.ceiling)
        points, _, owners = sensor.measure(solids, hall.ceiling, seed, (pose, pose), seed + view)
        # Dark things lose some of their returns, and the floor is never quite right.
        draws, loss = np.random.default_rng(seed), random.choice([0, 0, 0.3, 0.7])
        kept = draws.random(len(owners)) > loss * draws.random(len(hall.figures) + 1)[owners]
        height = sensor.height + random.gauss(0, random.choice([0.02, 0.02, 0.1]))
        none, axes = np.zeros(0, np.float32), np.ascontiguousarray(sensor.attitude)
        relief = reliefs.make(points[kept].astype(np.float32), none, axes, height, SE2())
        places = bodies.candidates(relief)
        gaps = (hall.places(0.0) - pose.position) / pose.rotation - places[:, None]
        nearest = abs(gaps).argmin(axis=1)
        gaps = gaps[np.arange(len(places)), nearest] * abs(places) / places
        counts = np.bincount(owners[kept] + 1, minlength=len(hall.figures) + 1)[1:]
        is_person = (abs(gaps) < ON_PERSON) & (counts[nearest] >= FEWEST_POINTS)
        wanted = is_person, gaps.real * is_person, gaps.imag * is_person, np.ones(len(places))
        rows = np.column_stack([bodies.describe(relief, places), *wanted]).astype(np.float32)
        yield rows[is_person | (abs(gaps) > OFF_PERSON)]


def thinned(rows: Tensor, network: BodyNetwork) -> Tensor:
    with torch.no_grad():
        is_hard = (network(rows[:, :LOG_ODDS])[:, 0] > -4.5) | (rows[:, LOG_ODDS] > 0)
    rows[~is_hard, WEIGHT] = 1 / KEPT
    return rows[is_hard | (torch.rand(len(rows)) < KEPT)].half()


def fit(network: BodyNetwork, examples: Tensor, steps: int) -> float:
    """Returns the loss over the last tenth of the steps."""
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    noise, history = NOISE * torch.randn(64 * BATCH, bodies.INPUTS), []
    for _ in range(steps):
        rows = examples[torch.randint(len(examples), (BATCH,))].float()
        inputs, is_person = rows[:, :LOG_ODDS], rows[:, LOG_ODDS]
        outputs = network(inputs + noise[torch.randint(len(noise), (BATCH,))] * inputs.sign())
        loss = binary_cross_entropy_with_logits(outputs[:, 0], is_person, rows[:, WEIGHT])
        errors = smooth_l1_loss(outputs[:, 1:], rows[:, AWAY:WEIGHT], reduction="none", beta=0.05)
        optimiser.zero_grad()
        (loss + (errors.sum(1) * is_person).mean()).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
        history.append(loss.item())
    return float(np.mean(history[-steps // 10 :]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--halls", type=int, default=4000, help="in each round")
    parser.add_argument("--out", type=Path, default=OUT)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network, reliefs, examples = BodyNetwork(), ReliefMaker(), []
    for round_ in range(len(STEPS)):
        for seed in range(arguments.halls * round_, arguments.halls * (round_ + 1)):
            views = examples_of(10**6 + seed, reliefs)
            examples += [thinned(torch.from_numpy(rows), network) for rows in views]
        examples = [torch.cat(examples)]
        loss = fit(network, examples[0], arguments.halls * STEPS[round_])
        print(f"round {round_ + 1}: {len(examples[0]):,} examples, loss {loss:.4f}", flush=True)
        arguments.out.write_bytes(stored({"body": network}))


if __name__ == "__main__":
    main()
