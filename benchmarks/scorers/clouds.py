"""Tracks from simulated 3D sensors, on a robot that weaves at 1 m/s through furnished halls.

The halls are of the kind that the network was fitted to, with other seeds. tf gives the odometry,
but not the sensor's height or tilt. Someone counts in a cloud if they are within 8 m and 15 points
hit them, with their middle in a camera's view. A
match is within 0.75 m. A ghost is a row within 8 m that is on nobody.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.scorers.bags import START, new_bag
from benchmarks.scorers.clear_mot import GATE
from training.clouds.scenes import SPEED, FurnishedHall
from training.clouds.sensors import PERIOD, SENSORS

CAMERA_FIELD = np.radians(87)
COUNTED, FEWEST_POINTS = 8.0, 15


def add_options(parser) -> None:
    parser.add_argument("names", nargs="*", default=list(SENSORS), help="sensors")
    parser.add_argument("--halls", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=25, help="in each hall")
    parser.add_argument("--mount", nargs=3, type=float, metavar=("HEIGHT", "PITCH", "ROLL"))


def write_drive(path, hall, sensor, seconds) -> list[tuple]:
    """Returns each cloud's time, everyone's place from the robot, and how many points hit them."""
    truth = []
    with new_bag(path) as bag:
        for k, t in enumerate(np.arange(0, seconds, PERIOD)):
            poses = robot, _ = hall.robot(t), hall.robot(t + PERIOD)
            points, delays, owners = sensor.measure(hall.solids(t), hall.ceiling, t, poses, k)
            bag.transform(START + t, "odom", "lidar", robot.xyh)
            bag.cloud(START + t, points if sensor.is_camera else np.column_stack([points, delays]))
            hits = np.bincount(owners + 1, minlength=len(hall.figures) + 1)[1:]
            places = (hall.places(t) - robot.position) / robot.rotation
            if sensor.is_camera:
                hits *= (abs(places) < sensor.reach - 0.3) & (
                    abs(np.angle(places)) < CAMERA_FIELD / 2
                )
            truth.append((START + t, places, hits))
    return truth


def score(name, product, folder, args) -> Iterator[dict]:
    sensor, found, ghosts, clouds = SENSORS[name], defaultdict(list), 0, 0
    if args.mount:
        sensor = replace(sensor, height=args.mount[0], pitch=args.mount[1], roll=args.mount[2])
    for seed in range(args.seed * args.halls, (args.seed + 1) * args.halls):
        hall = FurnishedHall(seed, SPEED * args.seconds + 5, lanes=True)
        hall.ceiling = max(hall.ceiling, sensor.height + 0.3)
        truth = write_drive(bag := folder / f"{seed}.bag", hall, sensor, args.seconds)
        tracked, clouds = product.track(bag), clouds + len(truth)
        if not args.keep:
            bag.unlink()
        for t, places, hits in truth:
            told = list(tracked.from_scanner(t)[1])
            gaps = abs(places[:, None] - np.array(told)).min(axis=1, initial=np.inf)
            for i in gaps.argsort():
                figure = hall.figures[i]
                nearest = min(told, key=lambda z: abs(z - places[i]), default=np.inf)
                if hit := abs(nearest - places[i]) < GATE:
                    told.remove(nearest)
                if hits[i] >= FEWEST_POINTS and abs(places[i]) < COUNTED:
                    pose = "walking" if figure.speed else "sitting" if figure.seat else "standing"
                    found[pose].append(hit)
            ghosts += int(sum(abs(z) < COUNTED for z in told))
    recalls = {
        pose: float(np.mean(found[pose] or np.nan)) for pose in ("walking", "standing", "sitting")
    }
    yield {"name": name, **recalls, "ghosts": ghosts / clouds}
