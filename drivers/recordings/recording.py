"""What every laser recording offers, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan

CLOCK_CHECK_SCANS = 100  # the first scans, whose stamps show whether the clock runs
READ_AHEAD = 32  # scans; the reader is much faster while it stays in the CPU's caches
MAX_SCANS_PER_STAMP = 3  # on average
MAX_TIME_OFFSET = 5.0  # s
MAX_MOUNT = 50.0  # m or rad
FROM_SCANS = "so any motion is found from the scans, in a frame of their own"


@dataclass(frozen=True)
class BagOptions:
    """Overrides for what is otherwise worked out from a bag."""

    topics: tuple[str, ...] = ()
    scanner_frame: str | None = None
    fixed_frame: str | None = None
    still: bool = False
    time_offset: float = 0.0  # s added to the stamp of every scan
    mounts: tuple[tuple[float, float, float], ...] = ()  # x, y and heading of each scanner
    for_calibration: bool = False  # every mount is zero, and odometry is preferred to a map
    detections: tuple[str, ...] = ()  # topics on which other programs name people

    def __post_init__(self) -> None:
        if not abs(self.time_offset) < MAX_TIME_OFFSET:
            raise TroddenError(
                f"--time-offset must be under {MAX_TIME_OFFSET:g} s; give it in seconds"
            )
        if self.still and self.fixed_frame:
            raise TroddenError("--still and --fixed-frame contradict each other; give one")
        if not all(abs(number) < MAX_MOUNT for mount in self.mounts for number in mount):
            raise TroddenError(
                f"each number of --mount must be under {MAX_MOUNT:g}; give metres and radians"
            )


class Recording(ABC):
    """Scans in time order, each with the pose of the first scanner at its stamp."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.frame = "map"
        self.drifts = False  # the frame is odometry, whose origin no other recording shares
        self.own_frame = False  # there are no poses, so only the scans show how the scanner moves
        self.notes: list[str] = []  # what the user should know; reading may add more
        self.progress = 0.0  # the share that `messages` has got through

    @abstractmethod
    def placed_scans(self) -> Iterator[tuple[Pose, Scan]]:
        """Stream the recording from its start. A pose is not `valid` if its scan has no place."""

    def messages(self) -> Iterator[Pose | Scan]:
        pairs = self.placed_scans()
        while batch := list(islice(pairs, READ_AHEAD)):
            for pair in batch:
                yield from pair

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def require_clock(self, stamps: Sequence[float]) -> None:
        distinct = len(set(stamps))
        if len(stamps) > MAX_SCANS_PER_STAMP * distinct:
            raise TroddenError(
                f"{self.path}: time stands still, as the first {len(stamps)} scans share "
                f"{distinct} stamp{'s' * (distinct > 1)}; record or export it again with "
                "stamps in seconds to three decimals or more"
            )
