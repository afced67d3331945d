"""What the bridge asks the service for at intervals: forecasts, grids and markers."""

import time
from collections import deque
from datetime import datetime
from zoneinfo import ZoneInfo

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from trodden_msgs.msg import Forecasts
from trodden_ros import grids, markers
from trodden_ros.conversions import header_of, to_forecast
from trodden_ros.grids import Canvas
from trodden_ros.inputs import LATCHED, Inputs
from trodden_ros.outputs import DEPTH, Outputs
from trodden_ros.service import Body, Refusal, Service

LIFETIME = 1  # s of a person's markers
TRAFFIC_PERIOD = 15  # s


class Views:
    """Each method is called over and over. Only traffic is asked for while nobody listens.

    Both grids are published on any map, if only as unknown: Nav2 would wait for them for ever.
    """

    def __init__(
        self, node: Node, service: Service, inputs: Inputs, outputs: Outputs, settings: Body
    ) -> None:
        self._node, self._service, self._inputs, self._outputs = node, service, inputs, outputs
        self._forecast = {"horizon": settings["horizon"], "step": settings["step"]}
        self._markers = markers.Markers(node)
        self._forecasts = node.create_publisher(Forecasts, "trodden/forecasts", DEPTH)
        self._occupancy = node.create_publisher(OccupancyGrid, "trodden/occupancy", LATCHED)
        self._traffic = node.create_publisher(OccupancyGrid, "trodden/traffic", LATCHED)
        self._blank_on: OccupancyGrid | None = None  # the map, while occupancy is all unknown
        self._last_occupancy = 0.0  # its stamp
        self._traffic_for: tuple = ()
        self._listeners: deque[tuple] = deque([()] * 3, 3)
        self._sent_map: OccupancyGrid | None = None

    def keep_service_supplied(self) -> None:
        """Send again what ROS sends only once, since any part of the service may have restarted."""
        self._inputs.send_static()
        self._listeners.append((self._inputs.connections, self._outputs.health.get("epoch")))
        earlier, last, now = self._listeners
        is_new = earlier != last == now  # a turn late, so that its parts have found each other
        if (ground := self._ground()) and (is_new or ground is not self._sent_map):
            self._inputs.send_map(ground)
            self._sent_map = ground

    def people(self) -> None:
        if (tracks := self._outputs.tracks) and self._is_drawn():
            header = header_of(tracks["t"], self._outputs.frame)
            self._markers.show("people", markers.of_people(header, tracks["tracks"]), LIFETIME)
        else:
            self._markers.show("people", [])

    def forecasts(self) -> None:
        is_heard, is_drawn = self._forecasts.get_subscription_count(), self._is_drawn()
        reply = {}
        if self._outputs.tracks and (is_heard or is_drawn):
            reply = self._ask("predict", track="all", **self._forecast)
        if not reply:
            self._markers.show("forecasts", [])
            return
        header, people = header_of(reply["last_scan"], self._outputs.frame), reply["people"]
        if is_heard:
            forecasts = list(map(to_forecast, people))
            self._forecasts.publish(Forecasts(header=header, forecasts=forecasts))
        if is_drawn:
            self._markers.show("forecasts", markers.of_forecasts(header, people), LIFETIME)

    def occupancy(self) -> None:
        """Without tracking it turns unknown under its last stamp, or Nav2 would keep ghosts."""
        if not (ground := self._inputs.map):
            return
        reply, tracks = {}, self._outputs.tracks
        if tracks and self._ground() and self._occupancy.get_subscription_count():
            reply = self._ask("occupancy", **grids.occupancy_query(tracks))
        if reply or self._blank_on is not ground:
            canvas, self._blank_on = Canvas(ground), None if reply else ground
            if reply:
                canvas.paint(reply, grids.occupancy_costs(reply))
                self._last_occupancy = reply["last_scan"]
            header = header_of(self._last_occupancy, ground.header.frame_id)
            self._occupancy.publish(canvas.to_message(header))

    def traffic(self) -> None:
        ground, is_up = self._ground(), self._outputs.health.get("epoch") is not None
        viewers = self._markers.publisher.get_subscription_count()
        wanted = (
            id(self._inputs.map),
            bool(ground),
            is_up,
            viewers,
            time.monotonic() // TRAFFIC_PERIOD,
        )
        if wanted == self._traffic_for:
            return
        self._traffic_for, replies = wanted, []
        if is_up and (ground or viewers):
            tiles = Canvas(ground).tiles() if ground else [None]
            replies = [reply for bounds in tiles if (reply := self._ask("traffic", bounds=bounds))]
        now = self._outputs.tracks.get("t", self._node.get_clock().now().nanoseconds / 1e9)
        header = header_of(now, self._outputs.frame)
        routes = (x for reply in replies if viewers for x in markers.of_routes(header, reply))
        self._markers.show("routes", routes, 2 * TRAFFIC_PERIOD)
        if any_map := self._inputs.map:
            canvas = self._hourly(ground, replies, now) if ground else Canvas(any_map)
            self._traffic.publish(canvas.to_message(header_of(now, any_map.header.frame_id)))

    def _hourly(self, ground: OccupancyGrid, all_day: list[Body], now: float) -> Canvas:
        """The whole day sets the scale, so that a quiet hour costs little."""
        canvas = Canvas(ground)
        if all_day:
            hour = datetime.fromtimestamp(now, ZoneInfo(all_day[0]["time_zone"])).hour
            busy = grids.busy_rate(all_day)
            for bounds in canvas.tiles():
                if reply := self._ask("traffic", bounds=bounds, hour=hour):
                    canvas.paint(reply, grids.traffic_costs(reply, busy))
        return canvas

    def _ground(self) -> OccupancyGrid | None:
        """The map, if people are tracked in its frame."""
        ground = self._inputs.map
        is_ours = ground and ground.header.frame_id.lstrip("/") == self._outputs.frame
        return ground if is_ours else None

    def _is_drawn(self) -> bool:
        return self._markers.publisher.get_subscription_count() > 0

    def _ask(self, op: str, **fields: object) -> Body:
        """Empty if it is refused."""
        try:
            return self._service.ask(op, **fields)
        except Refusal as refusal:
            self._node.get_logger().warning(f"no {op}: {refusal}", throttle_duration_sec=30)
            return {}
