"""What RViz draws: people, their ids, their forecasts, and the routes that have been learnt."""

import math
import threading
from collections.abc import Iterable

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from trodden_ros.conversions import as_array, to_point
from trodden_ros.outputs import DEPTH
from trodden_ros.service import Body

HEIGHT, WIDTH = 1.7, 0.45  # m, of a person
ID_DIGITS = 4  # the last ones are enough to tell people apart
MAX_STROKES = 3000
BLUE, ORANGE, GREEN, WHITE = (0.1, 0.5, 1.0), (1.0, 0.5, 0.0), (0.1, 0.7, 0.3), (1.0, 1.0, 1.0)


class Markers:
    """Markers are numbered within each drawing, since a person's id would overflow theirs."""

    def __init__(self, node: Node) -> None:
        self.publisher = node.create_publisher(MarkerArray, "trodden/markers", DEPTH)
        self._shown: dict[str, dict[tuple[str, int], Header]] = {}
        self._lock = threading.Lock()

    def show(self, drawing: str, markers: Iterable[Marker], lifetime: int = 0) -> None:
        """Replace a drawing. What has gone is deleted, as no lifetime ends on a paused clock."""
        markers = list(markers)
        for number, marker in enumerate(markers):
            marker.id, marker.lifetime = number, Duration(sec=lifetime)
        shown = {(marker.ns, marker.id): marker.header for marker in markers}
        with self._lock:
            before, self._shown[drawing] = self._shown.get(drawing, {}), shown
        markers += [
            Marker(header=header, ns=name, id=number, action=Marker.DELETE)
            for (name, number), header in before.items()
            if (name, number) not in shown
        ]
        if markers:
            self.publisher.publish(MarkerArray(markers=markers))


def of_people(header: Header, tracks: list[Body]) -> Iterable[Marker]:
    for track in tracks:
        opacity = (0.4 + 0.6 * track["confidence"]) * (1 if track["seen"] else 0.5)
        body = _marker(header, "people", Marker.CYLINDER, (WIDTH, WIDTH, HEIGHT), BLUE, opacity)
        body.pose.position = to_point(track, HEIGHT / 2)
        label = _marker(header, "ids", Marker.TEXT_VIEW_FACING, (0.0, 0.0, 0.35), WHITE)
        label.pose.position = to_point(track, HEIGHT + 0.3)
        label.text = str(track["id"])[-ID_DIGITS:]
        yield from (body, label)


def of_forecasts(header: Header, forecasts: list[Body]) -> Iterable[Marker]:
    """A line for each route, the wider the likelier."""
    for forecast in forecasts:
        for route in forecast["routes"] or [forecast | {"probability": 1.0}]:
            if len(route["path"]) > 1:
                width = 0.02 + 0.1 * route["probability"]
                line = _marker(header, "forecasts", Marker.LINE_STRIP, (width, 0.0, 0.0), ORANGE)
                line.points = [to_point(step, 0.05) for step in route["path"]]
                yield line


def of_routes(header: Header, traffic: Body) -> Iterable[Marker]:
    """A stroke along the flow in each walked cell, the more solid the busier."""
    rates, headings = as_array(traffic["people_per_hour"]), as_array(traffic["heading"])
    cells = np.argwhere((rates > 0) & np.isfinite(headings))
    if not len(cells):
        return
    cells = cells[np.argsort(-rates[tuple(cells.T)])[:MAX_STROKES]]
    busy, side = np.median(rates[tuple(cells.T)]) * 2, traffic["resolution"]
    strokes = _marker(header, "routes", Marker.LINE_LIST, (0.08, 0.0, 0.0), GREEN, 0.99)
    for row, column in cells.tolist():
        x, y = traffic["x"] + column * side, traffic["y"] + row * side
        heading, share = headings[row, column], min(float(rates[row, column] / busy), 1.0)
        for reach in (-0.45 * side, 0.45 * side):
            dx, dy = reach * math.cos(heading), reach * math.sin(heading)
            strokes.points.append(Point(x=x + dx, y=y + dy, z=0.02))
            strokes.colors.append(_colour(GREEN, 0.15 + 0.8 * share))
    yield strokes


def _marker(
    header: Header, name: str, shape: int, size: tuple, rgb: tuple, opacity: float = 1.0
) -> Marker:
    scale = Vector3(x=size[0], y=size[1], z=size[2])
    return Marker(header=header, ns=name, type=shape, scale=scale, color=_colour(rgb, opacity))


def _colour(rgb: tuple, opacity: float) -> ColorRGBA:
    return ColorRGBA(r=rgb[0], g=rgb[1], b=rgb[2], a=opacity)
