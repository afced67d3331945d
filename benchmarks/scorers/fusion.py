"""The scenes of `driving`, with a scanner, with a simulated camera's detections, and with both.

The camera sees 90° and 7 m, and is blocked by whatever blocks the scanner. It finds 85% of those in
view, with errors of 8% of their range in depth and 1.5% across, half of which last for a second.
One message in 20 has a false detection, and each is recorded 0.3 s late. `ids` are all those given.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.scorers import driving
from benchmarks.scorers.bags import START, new_bag

FIELD, REACH, LATE = np.radians(90), 7.0, 0.3


def add_options(parser) -> None:
    parser.add_argument("names", nargs="*", default=driving.DRIVES, help="files of DATA/drives")
    parser.add_argument("--minutes", type=float, default=6)


def camera(drive, truth, rng) -> Iterator[list[complex]]:
    kept, lasting = np.exp(-drive.t[1]), {}
    for ranges, there in zip(drive.ranges, truth, strict=True):
        found = [rng.uniform(1, REACH) * np.exp(0.5j * FIELD * rng.uniform(-1, 1))]
        found = found[: int(rng.random() < 0.05)]
        for i, at, _ in there:
            news = rng.normal(size=2)
            lasting[i] = kept * lasting.get(i, news) + np.sqrt(1 - kept**2) * news
            error = (lasting[i] + rng.normal(size=2)) / np.sqrt(2) @ [0.08, 0.015j]
            beam = min(np.searchsorted(drive.angles, np.angle(at)), len(ranges) - 1)
            in_view = abs(np.angle(at)) < FIELD / 2 and abs(at) < min(REACH, ranges[beam] + 0.5)
            found += [at * (1 + error)] * int(in_view and rng.random() < 0.85)
        yield found


def score(name, product, folder, args) -> Iterator[dict]:
    rng = np.random.default_rng(args.seed)
    drive = driving.hurried(args.data / f"drives/{name}.npz", 60 * args.minutes)
    people = driving.crowd(drive, rng)
    truth, beams = driving.draw(drive, people, rng), driving.beams_of(drive).values()
    detections = list(camera(drive, truth, rng))
    for sensors in ("scanner", "camera", "both"):
        with new_bag(bag := folder / f"{sensors}.bag") as writer:
            for k, t in enumerate(START + drive.t):
                writer.transform(t, "odom", "laser", drive.odometry[k])
                if sensors != "camera":
                    writer.scan(t, drive.ranges[k], *beams)
                places = [(z.real, z.imag) for z in detections[k]]
                writer.people(t, places, frame="laser", late=LATE)
        tracked = product.track(bag, *["--detections", "/people"] * (sensors != "scanner"))
        figures = driving.figures_of(tracked, drive, people, truth)
        yield {"name": f"{name}, {sensors}", **figures, "ids": len(set(tracked.rows["id"]))}
