"""The service's health as a diagnostic."""

import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from trodden_ros.inputs import Inputs
from trodden_ros.outputs import AWAY_AFTER, DEPTH, Outputs
from trodden_ros.service import Body


class Diagnostics:
    """A problem is a warning while people are still tracked, and an error once they are not."""

    def __init__(self, node: Node, inputs: Inputs, outputs: Outputs, settings: Body) -> None:
        self._node, self._inputs, self._outputs, self._settings = node, inputs, outputs, settings
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        self._logged: set[str] | None = None

    def publish(self) -> None:
        problems, name = self._problems(), self._node.get_fully_qualified_name().lstrip("/")
        level = DiagnosticStatus.WARN if self._outputs.tracks else DiagnosticStatus.ERROR
        status = DiagnosticStatus(
            level=level if problems else DiagnosticStatus.OK,
            name=f"{name}: health",
            message=" | ".join(message for _, message in problems) or "ok",
            hardware_id="trodden",
            values=[KeyValue(key=code, value=message) for code, message in problems],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
        if (codes := {code for code, _ in problems}) != self._logged:
            self._logged = codes
            if problems:
                self._node.get_logger().warning(status.message)
            else:
                self._node.get_logger().info("Trodden is tracking")

    def _problems(self) -> list[tuple[str, str]]:
        if not (health := self._outputs.health):
            cause = f"no Trodden service is heard at {self._settings['publish']}"
            return [("service_away", f"{cause}; start it, or correct the parameter `publish`")]
        if health["state"] == "starting":
            return [
                ("not_started", "the service is starting; the first start compiles for a minute")
            ]
        problems = [(problem["code"], problem["message"]) for problem in health["problems"]]
        ground, frame = self._inputs.map, self._outputs.frame
        if ground and frame and ground.header.frame_id.lstrip("/") != frame:
            cause = f"the map is in `{ground.header.frame_id}` and people are in `{frame}`"
            problems.append(("map_frame", f"{cause}, so the grids stay unknown; set model.frame"))
        problems += self._inputs.sensor_problems
        if self._outputs.tracks:
            return problems
        problems = problems or [("no_tracks", "no scan has been tracked lately; check the scanner")]
        if self._inputs.own_frames:
            return problems
        if not self._inputs.connections:
            cause = f"the service takes no scans at {self._settings['scan_endpoint']}"
            problems.insert(0, ("no_endpoint", f"{cause}; correct the parameter `scan_endpoint`"))
        if time.monotonic() - self._inputs.last_scan > AWAY_AFTER:
            cause = f"no LaserScan arrives on {', '.join(self._inputs.scan_topics)}"
            cause += ", and no point cloud or detection"
            remedy = "start the scanner's driver, or correct the parameter `scan_topics`"
            problems.insert(0, ("no_ros_scans", f"{cause}; {remedy}"))
        return problems
