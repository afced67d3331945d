"""The ROS services `predict` and `cost`."""

import math

import numpy as np
from nav_msgs.msg import Path
from rclpy.node import Node

from trodden_msgs.srv import Cost, Predict
from trodden_ros.conversions import seconds, to_forecast
from trodden_ros.outputs import Outputs
from trodden_ros.service import Refusal, Service

MAX_ROWS = 5000  # the service's limit; a longer path is thinned
MAX_SPEED = 10.0  # m/s; stamps that imply more only say when each pose was made
COSTS = ("encounters", "usual", "against_flow", "unknown", "length")


class Queries:
    def __init__(self, node: Node, service: Service, outputs: Outputs) -> None:
        self._clock, self._service, self._outputs = node.get_clock(), service, outputs
        node.create_service(Predict, "trodden/predict", self._predict)
        node.create_service(Cost, "trodden/cost", self._cost)

    def _predict(self, request: Predict.Request, response: Predict.Response) -> Predict.Response:
        try:
            subject = {"track": request.id or "all"}
            if request.history.poses:
                subject = {"history": self._rows(request.history).tolist()}
            times = {"horizon": request.horizon, "step": request.step}
            reply = self._service.ask("predict", **subject, **times)
        except Refusal as refusal:
            response.message = str(refusal)
            return response
        forecasts = reply.get("people", [reply | {"id": request.id}])
        return Predict.Response(success=True, forecasts=list(map(to_forecast, forecasts)))

    def _cost(self, request: Cost.Request, response: Cost.Response) -> Cost.Response:
        try:
            path = self._timed(self._rows(request.path), request.speed).tolist()
            reply = self._service.ask("cost", path=path, radius=request.radius, live=request.live)
        except Refusal as refusal:
            response.message = str(refusal)
            return response
        live = reply["live"] if request.live else math.nan
        return Cost.Response(success=True, live=live, **{x: float(reply[x]) for x in COSTS})

    def _rows(self, path: Path) -> np.ndarray:
        """t, x and y."""
        frame = path.header.frame_id.lstrip("/")
        # A query can come before the service has been heard.
        own = self._outputs.frame or self._service.ask("status")["frame"].lstrip("/")
        if frame and frame != own:
            raise Refusal(f"the path is in `{frame}`; transform it into `{own}`")
        if not path.poses:
            raise Refusal("the path has no poses")
        rows = [(seconds(p.header.stamp), p.pose.position.x, p.pose.position.y) for p in path.poses]
        kept = np.linspace(0, len(rows) - 1, min(len(rows), MAX_ROWS)).round().astype(int)
        return np.array(rows)[kept]

    def _timed(self, rows: np.ndarray, speed: float) -> np.ndarray:
        steps = np.hypot(*np.diff(rows[:, 1:], axis=0, prepend=rows[:1, 1:]).T)
        if (np.diff(rows[:, 0]) > 0).all() and steps.sum() <= MAX_SPEED * np.ptp(rows[:, 0]):
            return rows
        if not speed > 0:
            raise Refusal("`speed` must be above 0, unless the stamps of the poses increase")
        now = self._outputs.tracks.get("t", self._clock.now().nanoseconds / 1e9)
        times, distinct = np.unique(now + steps.cumsum() / speed, return_index=True)
        return np.column_stack([times, rows[distinct, 1:]])
