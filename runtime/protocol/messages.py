"""Everything that actors say to each other. docs/protocol.md has what clients see."""

from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from trodden.motion.records import Cluster, Estimate, Ints, Position

TOPICS = ("scan", "pose", "tracks", "forecasts", "model", "health")  # that clients can hear
MAX_BEAMS = 16_384
MAX_NAME_LENGTH = 200
FLOOR_NAME = r"[A-Za-z0-9_-]{1,64}"  # it becomes part of a file's name

Angle = Annotated[float, Meta(ge=-1e6, le=1e6)]
Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Floor: TypeAlias = str | None  # its name; None is the unnamed floor


class Message(Struct, frozen=True, omit_defaults=True):
    topic: ClassVar[str]


class Scan(Message, frozen=True):
    """One sweep of one scanner. The step is negative if the scanner is upside down.

    A cloud's virtual scan has `people` too. A detector's message has them, and no ranges.
    """

    topic = "scan"
    t: float
    angle_min: float
    angle_step: float
    ranges: bytes  # little-endian float32; +inf for no echo, NaN for a fault
    scanner: str = ""  # its name, where a robot has several
    beam_period: float = 0.0  # s between beams
    mount: tuple[float, float, float] = (0.0, 0.0, 0.0)  # x, y and heading on the robot
    stamped_at_start: bool = False  # `t` is the first beam's time, as in a bag, not the middle's
    delay: float = 0.0  # s from `t` to the moment that a cloud was straightened to
    people: bytes | None = None  # float32 rows of x, y, sigma (0 if unknown) and log-odds
    field: float = 0.0  # rad that a detector watches, about straight ahead; 0 if not stated
    reach: float = 0.0  # m, likewise
    turned_over: bool = False  # a cloud's floor has proved to be elsewhere than in earlier scans

    @property
    def distances(self) -> NDArray[np.float64]:
        return np.frombuffer(self.ranges, "<f4").astype(np.float64)


class Pose(Message, frozen=True):
    """Where the robot is. In a recording that is its first scanner, whose mount is then zero."""

    topic = "pose"
    t: float
    x: float
    y: float
    heading: float
    frame: str | None = None
    sigma: float = 0.0  # m; the localiser's own uncertainty
    valid: bool = True  # false: no scan may be placed until a valid pose follows
    fixed: bool = False  # assumed, not measured: it holds at all times
    floor: Floor = None


class Positions(Message, frozen=True):
    """A batch of POSITION rows from a track file, in time order."""

    topic = "positions"
    rows: NDArray[Position]


class Tracks(Message, frozen=True):
    """An ESTIMATE row for everyone tracked in one scan. An unplaced scan gives no message."""

    topic = "tracks"
    t: float
    rows: NDArray[Estimate]
    scanner: str = ""  # the one whose scan this is
    scanner_pose: tuple[float, float, float] = (0.0, 0.0, 0.0)  # at `t`, in the tracks' frame
    floor: Floor = None


class Steps(Message, frozen=True):
    """The ESTIMATE rows that are valid for learning, with a newly confirmed track's earlier ones.

    `timebase` changes whenever time does not run on from the last message: at a start, a new file
    or a step of the clock. Ids in `ended` have no rows after this message.
    """

    topic = "steps"
    timebase: int
    rows: NDArray[Estimate]
    ended: Ints
    floor: Floor = None


class Clusters(Message, frozen=True):
    """CLUSTER rows to learn from. `timebase` and `ended` are as in `Steps`."""

    topic = "clusters"
    timebase: int
    rows: NDArray[Cluster]
    ended: Ints
    floor: Floor = None


class View(Message, frozen=True):
    """The floor on which people could be learnt from, for the `duration` that ends at `t`."""

    topic = "view"
    t: float
    duration: float
    x: float  # of the scanner
    y: float
    angle_min: float  # in the map frame
    angle_step: float
    clear: NDArray[np.float64]  # how far along each beam a person would have been seen
    walls: NDArray[np.float64]  # x, y of the returns from things that stay put
    floor: Floor = None


class Surroundings(Message, frozen=True):
    """What the model knows of the place about the robot, for the tracker."""

    topic = "surroundings"
    x: float  # of the least corner of `counts`
    y: float
    counts: NDArray[np.uint8]  # how often each 10 cm cell was seen free, and full
    means: NDArray[np.float64]  # x, y, heading and speed of each of the HMM's states
    successors: Ints  # for each state, rows of `means`, or -1
    probabilities: NDArray[np.float64]  # of those
    floor: Floor = None


class Whereabouts(Message, frozen=True):
    """The tracker's word on where the robot is, whether or not there are scans."""

    topic = "whereabouts"
    floor: Floor
    is_named: bool  # by the robot, so that maps do not decide
    is_mismounted: bool  # its scans have proved to be turned or mirrored


class MapFloor(Message, frozen=True):
    """The floor whose map the robot has loaded, as the learner makes it out."""

    topic = "map_floor"
    floor: Floor


class ModelUpdate(Message, frozen=True, omit_defaults=False):
    topic = "model"
    epoch: int
    seq: int
    states: list[dict[str, Any]]
    transitions: list[dict[str, Any]]
    removed: dict[str, list[Any]]
    floor: Floor = None


class Problem(Struct, frozen=True, omit_defaults=True):
    code: str
    message: str  # the cause and the remedy
    scanner: str = ""  # the name of the one at fault, where a robot has several


class Report(Struct, frozen=True):
    """How a handler says it is doing."""

    problems: list[Problem] = []
    figures: dict[str, Any] = {}


class Heartbeat(Message, frozen=True):
    """One actor's share of `health`."""

    topic = "heartbeat"
    actor: str
    report: Report
    rates: dict[str, float]  # messages sent per second, by topic
    dropped: dict[str, int]  # messages that never arrived or were skipped, by topic
    restarts: int


# The rest never cross a socket: an actor's host or its driver hands them over.


class Tick(Message, frozen=True):
    """Time has passed."""

    topic = "tick"
    t: float


class Lost(Message, frozen=True):
    """Messages on `missed` were lost, or their sender has restarted."""

    topic = "lost"
    missed: str


class Rejected(Message, frozen=True):
    """Another program sent something that is not a valid message."""

    topic = "rejected"
    reason: str


class Received(Message, frozen=True):
    """What came in at a serial port or an endpoint."""

    topic = "received"
    address: str
    content: Message


class ScannerStatus(Message, frozen=True):
    """What the serial driver knows about the device, sent whenever that changes."""

    topic = "scanner"
    report: Report
