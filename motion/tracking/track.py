"""What is known about one track, besides its filter."""

from trodden.motion.records import Record, layout


class Track(Record):  # type: ignore[misc]
    """Something that may be a person, in the tracker's frame."""


TRACK = layout(
    Track,
    [
        ("serial", "<i8"),  # every track has one
        ("id", "<i8"),  # 0 until it is confirmed
        ("born", "<f8"),
        ("seen_at", "<f8"),
        ("seen_by", "<i8"),  # a bit for each scanner whose latest scan showed it
        ("hidden_for", "<f8"),  # s, up to the last scan
        ("missing_for", "<f8"),  # s in which its place was plainly empty
        ("position", "<c16"),  # when last seen
        ("pace", "<c16"),  # the smoothed velocity then
        ("origin", "<c16"),
        ("origin_on_robot", "<c16"),
        ("resting_place", "<c16"),
        ("resting_since", "<f8"),
        ("looks", "<f8"),
        ("shape", "<f8"),  # this and the next six are means over its latest looks
        ("novelty", "<f8"),
        ("paired", "<f8"),
        ("size", "<f8"),
        ("residual", "<f8"),  # m
        ("misses", "<f8"),
        ("clutter", "<f8"),
        ("mileage", "<f8"),  # m lately gone from places that were then seen empty
        ("footprint", "<c16"),  # the next such place to check
        ("age", "<f8"),  # s for which it has been background
        ("log_odds", "<f8"),  # that it is a person, from all of those
        ("fixture", "<c16"),  # the landmark that it began beside
        ("was_fixture", "?"),  # whether it may be that landmark, set moving
        ("was_background", "?"),  # whether it has itself stood where nothing was ever seen empty
        ("walked", "?"),  # far enough to teach the model
        ("over", "?"),
    ],
    align=True,
)
