"""A service, the bridge and another ROS node, with DDS on a network that has only loopback."""

import math
from collections import defaultdict

import numpy as np
import zmq
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tests.deploy.tools import CHECKOUT
from tests.live.rig import PATIENCE, Rig, eventually

PYTHON = CHECKOUT / ".venv-ros/bin/python"
IS_BUILT = (CHECKOUT / ".venv-ros/built").exists()
PACKAGES, LAYER = CHECKOUT / "clients/ros2", CHECKOUT / "clients/nav2"
# DDS also meets in shared memory, so that is private too.
ISOLATED = (
    *("unshare", "--map-root-user", "--net", "--mount", "sh", "-c"),
    'ip link set lo up && mount -t tmpfs dds /dev/shm && exec "$0" "$@"',
)
KINDS = {
    "scan": "sensor_msgs/msg/LaserScan",
    "rear_scan": "sensor_msgs/msg/LaserScan",
    "tf": "tf2_msgs/msg/TFMessage",
    "tf_static": "tf2_msgs/msg/TFMessage",
    "map": "nav_msgs/msg/OccupancyGrid",
    "clock": "rosgraph_msgs/msg/Clock",
    "diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
    "people": "people_msgs/msg/People",
    "trodden/floor": "std_msgs/msg/String",
    "trodden/people": "trodden_msgs/msg/People",
    "trodden/poses": "geometry_msgs/msg/PoseArray",
    "trodden/forecasts": "trodden_msgs/msg/Forecasts",
    "trodden/markers": "visualization_msgs/msg/MarkerArray",
    "trodden/occupancy": "nav_msgs/msg/OccupancyGrid",
    "trodden/people_cost": "nav_msgs/msg/OccupancyGrid",
    "trodden/traffic": "nav_msgs/msg/OccupancyGrid",
}
QOS = {
    "scan": "best effort",
    "tf_static": "latched",
    "map": "latched",
    "trodden/floor": "latched",
    "trodden/traffic": "latched",
    "trodden/occupancy": "latched",
    "trodden/people_cost": "latched",
}


def _types():
    store, texts = get_typestore(Stores.ROS2_JAZZY), {}
    for package in (PACKAGES / "trodden_msgs", CHECKOUT / "tests/ros2/stand_ins/people_msgs"):
        for path in package.glob("*/*.[ms][sr][gv]"):
            halves = ["Request", "Response"] if path.suffix == ".srv" else [""]
            for half, text in zip(halves, path.read_text().split("---\n"), strict=True):
                texts |= get_types_from_msg(text, f"{package.name}/msg/{path.stem}{half}")
    store.register(texts)
    return store


TYPES = _types()


def make(kind, *fields):
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def stamp(t):
    return make("builtin_interfaces/Time", *divmod(round(t * 1e9), 10**9))


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def header(t, frame):
    return make("std_msgs/Header", stamp(t), frame)


def turn(yaw=0.0, roll=0.0):
    (cy, sy), (cr, sr) = ((math.cos(angle / 2), math.sin(angle / 2)) for angle in (yaw, roll))
    return make("geometry_msgs/Quaternion", cy * sr, sy * sr, sy * cr, cy * cr)


def pose(x, y):
    return make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0), turn())


def transform(t, parent, child, x=0.0, y=0.0, yaw=0.0, roll=0.0):
    place = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", x, y, 0), turn(yaw, roll))
    entry = make("geometry_msgs/TransformStamped", header(t, parent), child, place)
    return make("tf2_msgs/TFMessage", [entry])


def laser_scan(t, frame, scan):
    ranges, none = np.frombuffer(scan.ranges, "<f4"), np.zeros(0, np.float32)
    angles = scan.angle_min, scan.angle_min + scan.angle_step * (len(ranges) - 1), scan.angle_step
    return make("sensor_msgs/LaserScan", header(t, frame), *angles, 0, 0, 0.1, 30, ranges, none)


def path(rows, frame="map"):
    poses = [make("geometry_msgs/PoseStamped", header(t, frame), pose(x, y)) for t, x, y in rows]
    return make("nav_msgs/Path", header(0, frame), poses)


def serialised(message):
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


class RosRig(Rig):
    """Topics are named as the bridge knows them; all but the global ones are in `namespace`."""

    def __init__(self, namespace="", checks_types=True):
        super().__init__()
        self._namespace, self._advertised, self._heard = namespace, set(), defaultdict(list)
        self.configure(scanner={"source": "zmq"}, localisation={"source": "tf"})
        self._environment_of_ros = {
            "PYTHONPATH": str(PACKAGES / "trodden_ros"),  # which may be newer than the build
            "ROS_HOME": str(self.folder / "ros"),
            "ROS_PYTHON_CHECK_FIELDS": str(int(checks_types)),  # as Humble always does
        }
        commands, heard = (f"ipc://{self.folder}/{name}" for name in ("commands", "heard"))
        program = (*ISOLATED, PYTHON, CHECKOUT / "tests/ros2/peer.py")
        self._peer = self.spawn(commands, heard, program=program, env=self._environment_of_ros)
        self._commands = self.socket(zmq.REQ, commands, rcvtimeo=1000 * PATIENCE)
        self._messages = self.socket(zmq.PULL, heard)
        self.subscribe("diagnostics")

    def start_bridge(self, **parameters):
        parameters |= {"query": self.query, "publish": self.publish, "scan_endpoint": self.scans}
        options = [word for item in parameters.items() for word in ("-p", "{}:={}".format(*item))]
        inside = ("nsenter", f"--target={self._peer.pid}", "--user", "--net", "--mount")
        return self.spawn(
            *("--ros-args", "-r", f"__ns:={self._namespace or '/'}", *options),
            program=(*inside, "--preserve-credentials", PYTHON, "-m", "trodden_ros"),
            env=self._environment_of_ros,
        )

    def advertise(self, *topics):
        for topic in set(topics) - self._advertised:
            self._ask("advertise", self._full(topic), KINDS[topic], QOS.get(topic, "reliable"))
            self._advertised.add(topic)

    def wait_for_listeners(self, *topics):
        self.advertise(*topics)
        eventually(lambda: all(self._ask("listeners", self._full(topic)) for topic in topics))

    def send(self, topic, message):
        """Returns when it was published, on the monotonic clock."""
        self.advertise(topic)
        return self._ask("publish", self._full(topic), serialised(message))

    def subscribe(self, *topics):
        for topic in topics:
            self._ask("subscribe", self._full(topic), KINDS[topic], QOS.get(topic, "reliable"))

    def arrivals(self, topic):
        """When each message came since this was last asked, and the message."""
        while self._messages.poll(0):
            name, *arrival = self._messages.recv_pyobj()
            self._heard[name].append(arrival)
        heard = self._heard.pop(self._full(topic), [])
        return [(when, TYPES.deserialize_cdr(data, KINDS[topic])) for when, data in heard]

    def heard(self, topic):
        return [message for _, message in self.arrivals(topic)]

    def wait_for(self, topic, is_wanted=lambda _: True):
        return eventually(lambda: next(filter(is_wanted, self.heard(topic)), None))

    def wait_for_diagnostic(self, level, *codes):
        """The next with this level and at least these codes."""

        def is_wanted(array):
            (status,) = array.status
            return status.level == level and {value.key for value in status.values} >= set(codes)

        self.heard("diagnostics")
        return self.wait_for("diagnostics", is_wanted).status[0]

    def request(self, kind, *fields):
        data = serialised(make(f"trodden_msgs/{kind}Request", *fields))
        names = self._full(f"trodden/{kind.lower()}"), f"trodden_msgs/srv/{kind}"
        response = eventually(lambda: self._ask("call", *names, data))
        return TYPES.deserialize_cdr(response, f"trodden_msgs/msg/{kind}Response")

    def _full(self, topic):
        return f"/{topic}" if topic in ("clock", "diagnostics") else f"{self._namespace}/{topic}"

    def _ask(self, *command):
        self._commands.send_pyobj(command)
        return self._commands.recv_pyobj()
