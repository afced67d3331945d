"""What `learn` takes for another place, on real recordings and within one."""

import itertools
from functools import cache

import pytest
from msgspec.structs import replace

from tests.motion.models import contents
from tests.motion.traffic.places import HALL, UPSTAIRS, drive, having_seen
from tests.motion.traffic.walking import NO_WALLS
from trodden.api.intake import Intake
from trodden.api.replay import Replay
from trodden.drivers.recordings import open_recording
from trodden.drivers.simulation.scene import box
from trodden.motion.model import SiteModel
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Scan, View

# By building. A recording with no poses is in its scanner's own frame.
STILL = {
    "count": ["count_1", "count_2", "count_3", "count_4", "count_6", "count_7"],
    "hall": ["hall_01", "hall_02", "hall_07", "hall_08-03", "hall_08-06", "hall_09"],
    "legs": ["legs_three_people.bag", "legs_return_trips.bag"],
    "atlas": ["lms200_passer_by.log.gz"],
    "unsw": ["lms291_still.log.gz"],
    "chest": ["robots/body_height.bag"],
}
DRIVES = ["freiburg_079.log.gz", "intel_lab.log"]


def learn(model, views, check="same_map"):
    """A scan stands before each view, as it is by those that an input is known."""
    intake = Intake(model, "the recording")
    scans = (Scan(view.t, 0.0, 0.0, view.clear.tobytes()) for view in views)
    intake.learn_recording(itertools.chain(*zip(scans, views, strict=True)), check)
    return intake.notes


def is_refused(model, views, check):
    try:
        learn(model.copy(), views, check)
    except TroddenError as error:
        return "wrong_place" in str(error)
    return False


@cache
def views_of(path):
    messages = Replay(open_recording(path), for_learning=True).messages()
    return [message for message in messages if isinstance(message, View)]


def test_a_recording_is_cut_where_it_leaves_its_floor():
    stretches = list(drive(HALL, 1.8e9, seconds=96)), list(drive(UPSTAIRS, 1.8e9 + 96))
    (note,) = learn(model := SiteModel(), [*stretches[0], *stretches[1]])
    assert "(wrong_place): 24 seconds" in note
    assert contents(model.traffic.wall_grid) == contents(
        having_seen(stretches[0]).traffic.wall_grid
    )


def test_another_floor_is_refused_unless_the_frame_is_given():
    model, upstairs = having_seen(drive(HALL)).copy(), list(drive(UPSTAIRS, 1.8e9))
    assert is_refused(model, upstairs, "same_map")
    assert learn(model, upstairs, "none") == []
    assert model.traffic.walls()[:, 0].max() > 13


@pytest.mark.parametrize("pause", [0, 3600])
def test_a_part_that_carries_on_from_the_last_may_drift_as_the_whole_may(pause):
    learn(model := SiteModel(), list(drive(HALL, 1.8e9)))
    # It drives round a new wing, and then on until its poses are metres out at the hall.
    start, wing = 1.8e9 + 24 + pause, box(99, -5, 111, 6)
    away = list(drive(wing, start, seconds=96, shift=100))
    nothing = {"clear": 0 * away[-1].clear, "walls": NO_WALLS}
    back = [replace(away[-1], t=start + 96 + n, x=100.0 - 4 * n, **nothing) for n in range(25)]
    part = [*away, *back, *drive(UPSTAIRS, start + 121)]
    assert is_refused(model, part, "same_map") == bool(pause)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*itertools.chain(*STILL.values()), *DRIVES, "olin_drive"])
def test_no_real_recording_learnt_in_halves_is_taken_for_another_place(shared, name):
    views, model = views_of(shared / "data/scans" / name), SiteModel()
    check = "same_map" if name in (*DRIVES, "olin_drive") else "same_spot"
    for half in (views[: len(views) // 2], views[len(views) // 2 :]):
        assert learn(model, half, check) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("buildings", "check"),
    [(list(STILL.values()), "same_spot"), ([[name] for name in DRIVES], "same_map")],
)
def test_every_real_pair_from_different_buildings_is_refused(shared, buildings, check):
    views = {name: views_of(shared / "data/scans" / name) for x in buildings for name in x}
    models = {name: having_seen(seen) for name, seen in views.items()}
    pairs = [
        pair for two in itertools.permutations(buildings, 2) for pair in itertools.product(*two)
    ]
    assert [(a, b) for a, b in pairs if not is_refused(models[a], views[b][:300], check)] == []
