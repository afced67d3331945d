"""Publishes the robot's pose, and marks as invalid any that must not place a scan."""

from collections.abc import Iterator

from msgspec.structs import replace

from trodden.runtime.config import LocalisationConfig
from trodden.runtime.protocol.messages import Message, Pose, Problem, Rejected, Report, Tick
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.supervision.input_monitor import InputMonitor


class Localisation(Handler):
    hears = (Pose, Rejected, Tick)

    def __init__(self, config: LocalisationConfig, frame: str) -> None:
        self._config, self._frame = config, frame
        silence = Problem(
            "no_poses",
            f"no poses arrive at {config.endpoint}; start the localiser, "
            "and have it send poses even while the robot stands",
        )
        self._monitor = InputMonitor(silence if config.source == "zmq" else None)

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Pose():
                if objection := self._objection(message):
                    self._monitor.refuse(objection)
                    yield replace(message, valid=False)
                else:
                    self._monitor.accept()
                    yield message
            case Rejected(reason):
                self._monitor.refuse(
                    Problem("bad_pose", f"refused a pose: {reason}; mend its sender")
                )
            case Tick(t):
                self._monitor.tick()
                if self._config.source == "fixed":
                    yield Pose(t, *self._config.pose, frame=self._frame, fixed=True)
                elif self._config.source == "scans":
                    yield Pose(t, 0.0, 0.0, 0.0, fixed=True)  # where the tracker's frame starts

    def report(self) -> Report:
        counts = {"poses": self._monitor.accepted, "refused": self._monitor.refused}
        return Report(self._monitor.problems, counts)

    def _objection(self, pose: Pose) -> Problem | None:
        if pose.frame is not None and pose.frame.lstrip("/") != self._frame.lstrip("/"):
            return Problem(
                "wrong_frame",
                f"poses are in the frame {pose.frame!r} but the model is in {self._frame!r}, "
                "so nothing is learnt; correct model.frame or the localiser",
            )
        if not pose.valid:
            return Problem("lost", "the localiser says that its pose is not valid; relocalise")
        if pose.sigma > self._config.max_sigma:
            return Problem(
                "unsure",
                f"the localiser is unsure by {pose.sigma:.2g} m, so nothing is learnt; "
                "relocalise, or raise localisation.max_sigma",
            )
        return None
