"""Runs the bridge. It keeps time by the wall clock, so it still reports while ROS's is paused."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

import rclpy
import zmq
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from trodden_ros import costs
from trodden_ros.diagnostics import Diagnostics
from trodden_ros.inputs import Inputs
from trodden_ros.outputs import Outputs
from trodden_ros.queries import Queries
from trodden_ros.service import Service
from trodden_ros.views import Views

PARAMETERS = {
    "scan_topics": (["scan"], "the LaserScan topic, or a list of them"),
    "cloud_topics": (["auto"], "PointCloud2 or Livox topics; `auto` finds them, and '' is none"),
    "detection_topics": ([""], "topics on which other programs name people"),
    "query": ("tcp://127.0.0.1:7471", "the service's clients.query"),
    "publish": ("tcp://127.0.0.1:7470", "the service's clients.publish"),
    "scan_endpoint": ("tcp://127.0.0.1:7473", "the service's scanner.endpoint"),
    "server_key": ("", "the service's public key file, if it has keys"),
    "secret_key": ("", "the bridge's secret key file, likewise"),
    "horizon": (4.8, "seconds that trodden/forecasts looks ahead"),
    "step": (0.4, "seconds between its steps"),
    "robot_frame": ("base_link", "the middle of trodden/people_cost; if tf lacks it, the scanner"),
    "robot_speed": (0.5, "the robot's top speed in m/s, as Nav2 has it"),
    "robot_radius": (0.22, "its radius in metres, likewise"),
}
BAD_SETTINGS = (OSError, ValueError, zmq.ZMQError, ParameterException, NameValidationException)
GIL_TURN = 0.0005  # s for which drawing can keep a scan waiting; Python's own is 0.005


def main() -> None:
    sys.setswitchinterval(GIL_TURN)
    rclpy.init()
    node = Node("trodden")
    try:
        jobs = _build(node)
    except BAD_SETTINGS as error:
        sys.exit(f"trodden_ros: {error}; correct the parameter that gives it")
    for job, period in jobs:
        threading.Thread(target=_repeat, args=(job, period), daemon=True).start()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
    os._exit(0)  # the other threads are waiting inside ZeroMQ and DDS, and hold nothing to save


def _build(node: Node) -> list[tuple[Callable[[], None], float]]:
    """Each job, and the seconds between its turns."""
    settings = {
        name: node.declare_parameter(
            name,
            default,
            ParameterDescriptor(
                description=meaning, read_only=True, dynamic_typing=name.endswith("_topics")
            ),
        ).value
        for name, (default, meaning) in PARAMETERS.items()
    }
    for name, value in settings.items():
        if name.endswith("_topics") and not isinstance(value, list):
            settings[name] = [str(value)]
    service = Service(settings["query"], settings["server_key"], settings["secret_key"])
    inputs = Inputs(node, service, settings)
    outputs = Outputs(node, service, inputs, settings["publish"])
    views = Views(node, service, inputs, outputs, settings)
    Queries(node, service, outputs)
    return [
        (inputs.listen, 0.0),
        (inputs.find_sensors, 1.0),
        (outputs.relay, 0.0),
        (Diagnostics(node, inputs, outputs, settings).publish, 1.0),
        (views.keep_service_supplied, 1.0),
        (views.people, 1 / 8),
        (views.forecasts, 1 / 3),
        (views.occupancy, 0.5),
        (views.people_cost, costs.PERIOD),
        (views.traffic, 1.0),
    ]


def _repeat(job: Callable[[], None], period: float) -> None:
    """A job that fails ends the bridge, which must not look healthy with a part missing."""
    try:
        while rclpy.ok():
            job()
            if period:
                time.sleep(period - time.monotonic() % period)
    except Exception:
        if rclpy.ok():
            traceback.print_exc()
            os._exit(1)


if __name__ == "__main__":
    main()
