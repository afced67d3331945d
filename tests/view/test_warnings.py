"""What goes wrong in a replay reaches both the page and the terminal."""

import asyncio
from itertools import islice

import numpy as np

from tests.live.rig import eventually
from tests.view.corner import LENGTH
from tests.view.viewing import Served
from trodden.api.replay import Replay
from trodden.drivers.recordings import open_recording
from trodden.drivers.ros_map import FREE, OCCUPIED, RosMap
from trodden.runtime.errors import TroddenError
from trodden.view.replay import ReplaySource


def test_a_recordings_warnings_name_it(rig, damaged_log):
    [note] = Served(rig, damaged_log).read_through()["notes"]
    assert note.startswith("damaged.log: ")
    assert rig.log.read_text() == f"warning: {note}\n"


def test_a_failure_midway_keeps_the_scans_and_the_warnings_before_it(damaged_log):
    class Breaking(Replay):
        def messages(self):
            yield from islice(super().messages(), 60)
            raise TroddenError("the disk has gone")

    async def read():
        await source.open()
        await asyncio.to_thread(eventually, lambda: source.status()["timeline"]["is_read"])

    warned = []
    replay = Breaking(open_recording(damaged_log))
    source = ReplaySource("damaged.log", lambda: replay, None, None, warned.append)
    asyncio.run(read())
    status = source.status()
    [note], timeline = status["notes"], status["timeline"]
    assert timeline["end"] > 1
    assert timeline["failure"].endswith("the disk has gone")
    assert warned == [note, timeline["failure"]]


def test_a_map_that_the_replay_rules_out_is_reported_once(rig, log):
    values = np.full((300, 300), FREE, np.uint8)
    values[::20] = OCCUPIED
    ground = RosMap(values, 0.1, (-10.0, -10.5))
    (rig.folder / "map.pgm").write_bytes(ground.as_pgm())
    (rig.folder / "map.yaml").write_text(ground.as_yaml("map.pgm"))
    served = Served(rig, log, "--map", rig.folder / "map.yaml")
    assert served.read_through()["problems"] == []
    for at in (LENGTH, 0, LENGTH):
        served.data("hmm", at=at)
    [problem] = served.data("status")["problems"]
    assert problem["code"] == "wrong_map"
    assert rig.log.read_text() == f"warning: {problem['message']}\n"
