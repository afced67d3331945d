"""How far the localiser trusts its pose, and what may change that."""

from enum import Enum, auto


class Trust(Enum):
    LOCALISED = auto()  # people are published, and learnt from
    COASTING = auto()  # they are only published
    LOST = auto()
    MISMOUNTED = auto()  # lost, however well the poses may agree for a while


class Verdict(Enum):
    """On one scan's pose."""

    CONFIRMED = auto()
    RECOVERING = auto()  # it may be used, but there is cause for doubt
    UNCONFIRMED = auto()  # missing or contradicted, though not yet for long
    FAILED = auto()
    MOUNT_WRONG = auto()
    MOUNT_RIGHT = auto()


_ORDINARY = {
    Verdict.CONFIRMED: Trust.LOCALISED,
    Verdict.RECOVERING: Trust.COASTING,
    Verdict.FAILED: Trust.LOST,
    Verdict.MOUNT_WRONG: Trust.MISMOUNTED,
}

# A verdict that is not listed leaves the state as it is.
TRANSITIONS: dict[Trust, dict[Verdict, Trust]] = {
    Trust.LOCALISED: _ORDINARY | {Verdict.UNCONFIRMED: Trust.COASTING},
    Trust.COASTING: _ORDINARY,
    Trust.LOST: _ORDINARY,
    Trust.MISMOUNTED: {Verdict.MOUNT_RIGHT: Trust.LOST},
}
