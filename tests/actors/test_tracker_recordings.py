"""The tracker on real recordings."""

import itertools

import numpy as np
import pytest

from tests.actors.tracking import Heard
from trodden.drivers.lms2xx.scan_data import VARIANTS
from trodden.drivers.recordings import open_recording
from trodden.drivers.simulation.playback import RecordedWorld, resample
from trodden.motion.se2 import SE2
from trodden.runtime.protocol.messages import Pose, Scan, Tracks

PEOPLE = {
    "count_1": 1,
    "count_2": 3,
    "count_3": 2,
    "count_4": 1,
    "count_6": 2,
    "count_7": 5,
    "hall_01": 1,
    "hall_02": 1,
    "hall_09": 5,
    "hall_08-03": 0,
    "hall_08-06": 2,
    "lms200_passer_by.log.gz": 1,
    "lms291_still.log.gz": 0,
}


def walkers(heard):
    paths = (heard.tracks["position"][heard.tracks["id"] == i] @ [1, 1j] for i in heard.ids)
    return sum(abs(path - path[0]).max() > 1.5 for path in paths)


def replayed(path):
    recording = open_recording(path)
    messages = list(recording.messages())
    heard = Heard(messages, own_frame=recording.own_frame)
    heard.scans = sum(isinstance(message, Scan) for message in messages)
    return heard


@pytest.mark.parametrize(("name", "people"), PEOPLE.items())
def test_still_scanners_give_one_id_for_each_walker(shared, name, people):
    heard = replayed(shared / "data/scans" / name)
    assert (walkers(heard), len(heard.times), heard.has_moved) == (people, heard.scans, False)
    assert len(set(heard.steps["id"])) == people
    assert set(heard.tracks["id"]) == set(heard.tracks["id"][heard.tracks["seen"]])


@pytest.mark.parametrize("name", ["hokuyo_no_poses.bag", "depth_camera.bag"])
def test_robots_in_empty_rooms_learn_nothing(shared, name):
    heard = replayed(shared / "data/scans/robots" / name)
    assert (len(heard.steps), len(heard.times), heard.has_moved) == (0, heard.scans, True)


@pytest.mark.parametrize("name", ["neato_follows.db3", "turtlebot_follows.bag"])
def test_someone_who_is_followed_keeps_one_id_for_most_of_the_time(shared, name):
    heard = replayed(shared / "data/scans/robots" / name)
    assert len(heard.times) > 0.9 * heard.scans
    assert np.bincount(heard.tracks["id"][heard.tracks["seen"]]).max() > heard.scans / 2


def test_someone_who_is_followed_closely_is_found_at_once_and_teaches(shared):
    heard = replayed(shared / "data/scans/robots/turtlebot_close.bag")
    seen = heard.tracks[heard.tracks["seen"]]
    followed = seen[seen["id"] == np.bincount(seen["id"]).argmax()]
    assert followed["t"][0] < heard.times[0] + 2
    assert len(followed) > 0.8 * heard.scans
    assert followed["id"][0] in heard.steps["id"]


def test_a_real_drive_without_its_poses_drifts_little(shared):
    log = open_recording(shared / "data/scans/freiburg_079.log.gz")
    messages = list(itertools.islice(log.messages(), 3000))
    found = [SE2.of(*m.scanner_pose) for m in Heard(messages[1::2], own_frame=True).of(Tracks)]
    true = [SE2.of(pose.x, pose.y, pose.heading) for pose in messages[::2]]
    way = np.cumsum(abs(np.diff([pose.position for pose in true], prepend=true[0].position)))
    pairs = [(i, j) for i, j in enumerate(way.searchsorted(way + 10)) if j < len(way)]
    drift = [abs(found[i].to(found[j]).position - true[i].to(true[j]).position) for i, j in pairs]
    assert (np.quantile(drift, [0.5, 0.9]) < [0.12, 0.3]).all()


def test_three_real_people_who_weave_for_two_minutes_get_few_ids(shared):
    heard = Heard(open_recording(shared / "data/scans/legs_three_people.bag").messages())
    assert 3 <= walkers(heard) <= 5
    assert len(heard.steps) > 2000


@pytest.mark.parametrize(("step", "baud"), [(0.5, 38400), (0.5, 500000), (1.0, 500000)])
def test_a_real_scanner_that_wobbles_sees_only_the_passer_by_at_any_rate(shared, step, baud):
    recorded = RecordedWorld(open_recording(shared / "data/scans/lms200_passer_by.log.gz").messages)
    variant = VARIANTS[180, step]
    scans = [
        Scan(t, variant.angle_min, variant.angle_step, ranges.round(2).astype("<f4").tobytes())
        for t in np.arange(0, 15, variant.period(baud))
        for ranges in [resample(recorded.scan(t), variant)]
    ]
    assert walkers(Heard([Pose(0.0, 0.0, 0.0, 0.0, fixed=True), *scans])) == 1
