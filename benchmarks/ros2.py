"""What the ROS bridge costs: its share of a core, and the delay that it adds to a scan."""

import time
from dataclasses import dataclass

import msgpack
import numpy as np
import zmq

from benchmarks import live
from tests.ros2.drive import OLD, ros_map
from tests.ros2.ros import RosRig, laser_scan, seconds, transform
from trodden.runtime.protocol.messages import Scan

RATE = 40.0  # scans per second
SETTLE, MEASURE = 5.0, 20.0  # s
PEOPLE = ("trodden/poses", "trodden/people")
EVERYTHING = (
    *PEOPLE,
    "trodden/forecasts",
    "trodden/markers",
    "trodden/occupancy",
    "trodden/people_cost",
)


@dataclass
class Overhead:
    core_share: float
    added_delay: float  # s, at the median
    people: float  # tracked, on average


def overhead(topics: tuple[str, ...], duration: float = MEASURE) -> Overhead:
    """With a subscriber to each of `topics`, and a transform before each scan.

    The delay is from publishing a LaserScan to hearing its PoseArray, less the time that the same
    service takes when the same scans are sent to it directly.
    """
    scene, settled = live.crowd(), round(SETTLE * RATE)
    scans = [scene.scan(number / RATE) for number in range(round((SETTLE + duration) * RATE))]
    with RosRig(checks_types=False) as ros:
        ros.start()
        ros.subscribe(*topics)
        bridge = ros.start_bridge()
        ros.wait_for_listeners("scan", "tf", "tf_static", "map")
        corners = scene.segments(0)[:, :2]
        ros.send("map", ros_map((*corners.min(0), *corners.max(0))))
        ros.send("tf_static", transform(0, "base_link", "laser"))
        ros.wait_for_diagnostic(2, "no_scans")
        for scan in scans[:settled]:
            _through_ros(ros, scan)
        cpu, started = live.cpu_seconds(bridge.pid), time.monotonic()
        sent = {round(scan.t, 3): _through_ros(ros, scan) for scan in scans[settled:]}
        share = (live.cpu_seconds(bridge.pid) - cpu) / (time.monotonic() - started)
        heard = [(when, round(seconds(x) - OLD, 3), x) for when, x in ros.arrivals(PEOPLE[0])]
        delays = [when - sent[t] for when, t, _ in heard if t in sent]
        people = np.mean([len(array.poses) for _, t, array in heard if t in sent])
        bridge.terminate()
        alone = _directly(ros, scans)[settled:]
    return Overhead(share, float(np.median(delays) - np.median(alone)), float(people))


def _through_ros(ros: RosRig, scan: Scan) -> float:
    """When the scan was published."""
    _wait_for_turn(0.5)
    ros.send("tf", transform(OLD + scan.t, "map", "base_link", *live.SCANNER))
    _wait_for_turn(0.0)
    return ros.send("scan", laser_scan(OLD + scan.t, "laser", scan))


def _directly(ros: RosRig, scans: list[Scan]) -> list[float]:
    """Seconds from sending each scan to hearing its tracks, with no ROS in between."""
    send, tracks = ros.sender(ros.scans), ros.socket(zmq.SUB, ros.publish, subscribe=b"tracks")
    place = transform(0, "", "", *live.SCANNER).transforms[0].transform
    shift, turn = place.translation, place.rotation
    edge = "map", "base_link", (shift.x, shift.y, 0), (0, 0, turn.z, turn.w)
    delays = []
    for scan in scans:
        t = 2 * OLD + scan.t
        _wait_for_turn(0.5)
        send("tf", {"rows": [(t, *edge)]})
        _wait_for_turn(0.0)
        started = time.monotonic()
        beams = {"angle_min": scan.angle_min, "angle_increment": scan.angle_step}
        limits = {"range_min": 0.1, "range_max": 30.0, "ranges": scan.ranges}
        send("laser_scan", {"t": t, "frame": "laser", **beams, **limits})
        while tracks.poll(500 / RATE):
            payload, delay = tracks.recv_multipart()[1], time.monotonic() - started
            if msgpack.unpackb(payload)["t"] == t:
                delays.append(delay)
                break
    return delays


def _wait_for_turn(phase: float) -> None:
    time.sleep((phase / RATE - time.monotonic()) % (1 / RATE))


if __name__ == "__main__":
    for subscribed in (PEOPLE, EVERYTHING):
        found = overhead(subscribed)
        print(
            f"{found.people:.0f} people, {len(subscribed)} topics: {found.core_share:.1%} of a "
            f"core, and {1000 * found.added_delay:.1f} ms added"
        )
