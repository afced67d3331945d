"""What the bridge asks the service for at intervals: forecasts, grids and markers."""

import time
from collections import deque
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from trodden_msgs.msg import Forecasts
from trodden_ros import costs, grids, markers
from trodden_ros.conversions import as_array, header_of, place_of, to_forecast
from trodden_ros.grids import Canvas
from trodden_ros.inputs import LATCHED, Inputs
from trodden_ros.outputs import DEPTH, Outputs
from trodden_ros.service import Body, Refusal, Service

LIFETIME = 1  # s of a person's markers
TRAFFIC_PERIOD = 15  # s
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
CLOCK_SET = 978_307_200  # s; a stamp from before 2001, as a simulator's, has no day or hour


class Views:
    """Each method is called over and over. Only traffic is asked for while nobody listens."""

    def __init__(
        self, node: Node, service: Service, inputs: Inputs, outputs: Outputs, settings: Body
    ) -> None:
        self._node, self._service, self._inputs, self._outputs = node, service, inputs, outputs
        self._forecast = {"horizon": settings["horizon"], "step": settings["step"]}
        self._markers = markers.Markers(node)
        self._forecasts = node.create_publisher(Forecasts, "trodden/forecasts", DEPTH)
        self._occupancy = node.create_publisher(OccupancyGrid, "trodden/occupancy", LATCHED)
        self._traffic = node.create_publisher(OccupancyGrid, "trodden/traffic", LATCHED)
        self._people_cost = node.create_publisher(OccupancyGrid, "trodden/people_cost", LATCHED)
        self._robot_frame = settings["robot_frame"].lstrip("/")
        self._robot = costs.SteeredRobot(0j, settings["robot_speed"], settings["robot_radius"])
        self._has_people_cost, self._last_people_cost = True, 0.0  # so it starts with a blank
        self._blank_on: OccupancyGrid | None = None  # the map, while occupancy is all unknown
        self._last_occupancy = 0.0  # its stamp
        self._traffic_for: tuple = ()
        self._was_traffic_refused = False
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
        """Without tracking it turns unknown under its last stamp, so that no ghost is latched."""
        if not (ground := self._inputs.map):
            return
        replies, tracks = [], self._outputs.tracks
        if tracks and self._ground() and self._occupancy.get_subscription_count():
            places = [tracks["scanner_pose"][:2], *((x["x"], x["y"]) for x in tracks["tracks"])]
            asked = (self._ask("occupancy", **query) for query in costs.occupancy_queries(places))
            replies = list(takewhile(bool, asked))
        if replies or self._blank_on is not ground:
            canvas, self._blank_on = Canvas(ground), None if replies else ground
            for reply in replies:
                percents = costs.occupancy_costs(grids.presence_of(reply, tracks))
                canvas.paint(reply, grids.unless_unseen(reply, percents), costs.RIM)
                self._last_occupancy = reply["last_scan"]
            header = header_of(self._last_occupancy, ground.header.frame_id)
            self._occupancy.publish(canvas.to_message(header))

    def people_cost(self) -> None:
        """It needs no map, and turns unknown as `occupancy` does."""
        reply, tracks, frame = {}, self._outputs.tracks, self._outputs.frame
        if tracks and self._people_cost.get_subscription_count():
            place = place_of(self._robot_frame, frame, self._inputs.latest)
            scanner = complex(*tracks["scanner_pose"][:2])
            robot = replace(self._robot, place=scanner if place is None else place)
            reply = self._ask("occupancy", **robot.occupancy_query())
        self._last_people_cost = reply.get("last_scan", self._last_people_cost)
        header = header_of(self._last_people_cost, frame or "map")
        if reply:
            percents = robot.people_costs(grids.presence_of(reply, tracks))
            self._people_cost.publish(
                grids.window(header, reply, grids.unless_unseen(reply, percents))
            )
        elif self._has_people_cost:
            self._people_cost.publish(grids.unknown_window(header))
        self._has_people_cost = bool(reply)

    def traffic(self) -> None:
        ground, health = self._ground(), self._outputs.health
        viewers = self._markers.publisher.get_subscription_count()
        model = health.get("epoch"), health.get("floor"), self._outputs.tracks.get("floor")
        turn = time.monotonic() // TRAFFIC_PERIOD
        wanted = id(self._inputs.map), bool(ground), model, viewers, turn
        is_shown, self._traffic_for, replies = wanted == self._traffic_for, wanted, []
        is_due = self._was_traffic_refused or not is_shown  # it is refused while a floor loads
        if is_due and health.get("epoch") is not None and (ground or viewers):
            tiles = Canvas(ground).tiles() if ground else [None]
            replies = [reply for bounds in tiles if (reply := self._ask("traffic", bounds=bounds))]
            self._was_traffic_refused = not replies
        if is_shown and not replies:
            return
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
            when = {}
            if now >= CLOCK_SET:
                local = datetime.fromtimestamp(now, ZoneInfo(all_day[0]["time_zone"]))
                when = {"day": DAYS[local.weekday()], "hour": local.hour}
            rates = [as_array(reply["people_per_hour"]).ravel() for reply in all_day]
            busy = costs.busy_rate(np.concatenate(rates))
            for bounds in canvas.tiles():
                if reply := self._ask("traffic", bounds=bounds, **when):
                    canvas.paint(
                        reply, costs.traffic_costs(as_array(reply["people_per_hour"]), busy)
                    )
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
