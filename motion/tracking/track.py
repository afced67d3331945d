"""What is known about one track, besides its filter."""

from typing import NamedTuple

from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Estimate, Floats, Record, layout
from trodden.motion.tracking.imm import Filter, Measurement, Scratch

UNITS = 48  # of the evidence's memory
MEMORIES = (4.0, 24.0)  # detections over which a track keeps running means of its traits
SHORT, LONG = range(len(MEMORIES))
TRAITS = SCORE, SHAPE, FOREGROUND, PAIRED, SIZE, WIDTH, BELIEF = tuple(
    range(7)
)  # that are so averaged


class Track(Record):  # type: ignore[misc]
    """Something that may be a person, in the tracker's frame."""


TRACK = layout(
    Track,
    [
        ("serial", "<i8"),  # every track has one
        ("id", "<i8"),  # 0 until it is confirmed
        ("born", "<f8"),
        ("seen_at", "<f8"),
        ("gap", "<f8"),  # s between its last two detections
        ("seen_by", "<i8"),  # a bit for each scanner whose latest scan showed it
        ("position", "<c16"),  # when last seen
        ("pace", "<c16"),  # the smoothed velocity then
        ("detected", "<c16"),  # where its last detection was
        ("on_robot", "<c16"),  # the same, in the robot's frame
        ("speed_on_robot", "<f8"),  # between its last two
        ("origin", "<c16"),
        ("origin_on_robot", "<c16"),
        ("furthest", "<f8"),  # m that it has been from its origin
        ("resting_place", "<c16"),
        ("resting_since", "<f8"),
        ("mileage", "<f8"),  # m lately gone from places that were then seen empty
        ("footprint", "<c16"),  # the next such place to check
        ("hits", "<f8"),
        ("traits", "<f8", (len(MEMORIES), len(TRAITS))),
        ("centres", "<c16", (len(MEMORIES),)),  # of scanners' detections, averaged likewise; or 0
        ("hidden", "<f4", (UNITS,)),  # the state of the evidence's LSTM
        ("cell", "<f4", (UNITS,)),
        ("log_odds", "<f8"),  # that a person is there
        ("credit", "<f8"),  # the sum of those, since it was last negative
        ("scanned", "<f8"),  # the log-odds by the scanners alone
        ("scanned_until", "<f8"),  # when those stop counting; 0 if no scanner has seen it
        ("testimony", "<f8"),  # the log-odds by other sensors alone
        ("testimonies", "<f8"),  # how often those have detected it
        ("testified_at", "<f8"),
        ("fixture", "<c16"),  # the landmark that it began beside
        ("is_loose", "?"),  # it has moved about relative to the robot, and so is not its load
        ("may_be_fixture", "?"),  # it may be that landmark, set moving
        ("was_there", "?"),  # it was not seen to arrive
        ("was_background", "?"),
        ("may_be_scenery", "?"),  # it has been background, or may only seem to move
        ("has_travelled", "?"),  # plainly, over floor that was seen empty before and after
        ("walked", "?"),  # far enough to learn from
        ("mirrored", "?"),  # known to be a reflection
        ("over", "?"),
    ],
    align=True,
)


class TrackTables(NamedTuple):
    """Parallel arrays, with one row for each track."""

    tracks: NDArray[Track]
    filters: NDArray[Filter]
    measurements: NDArray[Measurement]
    estimates: NDArray[Estimate]
    scratch: NDArray[Scratch]


@kernel
def position_of(mean: Floats) -> complex:
    return complex(mean[0], mean[1])


@kernel
def velocity_of(mean: Floats) -> complex:
    return complex(mean[2], mean[3])


@kernel
def frame_of(velocity: complex) -> complex:
    """What turns a vector into its parts along a walk, and across it."""
    return velocity.conjugate() / norm(velocity) if norm(velocity) > 1e-6 else 1 + 0j
