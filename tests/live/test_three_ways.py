"""In line, in one process, or in a process each: the same scans give the same model."""

import signal

import msgspec
import pytest

from tests.live.crowd import RATE, room
from tests.live.rig import eventually
from tests.motion.models import contents
from trodden.actors.learner import Learner
from trodden.actors.sampler import Sampler
from trodden.actors.tracker import Tracker
from trodden.motion.model import SiteModel
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Pose
from trodden.runtime.storage.models import load_model
from trodden.runtime.supervision.handler import run_inline
from trodden.runtime.transport.bus import PARTS

SCANS = [room(walks=3).scan(number / RATE) for number in range(int(30 * RATE))]


@pytest.fixture(scope="module")
def in_line():
    model = SiteModel({})
    handlers = [Tracker(TrackerConfig()), Sampler(), Learner(model)]
    list(run_inline(handlers, [Pose(0, 0, 0, 0, fixed=True), *SCANS]))
    assert model.hmm.state_count > 10
    model.end_tracks()
    return model


@pytest.mark.parametrize("ways", [[()], [("--actor", part) for part in PARTS]], ids=["one", "each"])
def test_the_service_learns_what_learning_in_line_does(rig, in_line, ways):
    rig.configure(scanner={"source": "zmq"})
    processes = [rig.spawn("run", "--config", rig.config, *way) for way in ways]
    send, tracks = rig.sender(rig.scans), rig.listen("tracks")
    rig.wait_for_every_part()
    for scan in SCANS:
        send("scan", msgspec.structs.asdict(scan))
        assert next(tracks)[1]["t"] == scan.t
        rig.client.predict([[0, 2.5, -3], [1, 2.5, -2]])  # asking changes nothing

    eventually(lambda: rig.client.snapshot()["states"] == in_line.hmm.page(0, 500)[0])
    for process in processes:
        process.send_signal(signal.SIGTERM)
    assert [process.wait() for process in processes] == [0] * len(ways)
    assert contents(load_model(rig.model)) == contents(in_line)
