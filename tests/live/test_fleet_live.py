"""Real services that share a folder, or restart on a model."""

import math

import msgspec

from tests.live.crowd import RATE, room
from tests.live.rig import codes, eventually
from tests.motion.fleet import MORNING, people, survey
from tests.motion.traffic.places import HALL, having_seen, views
from trodden.drivers.simulation.scene import Scene
from trodden.motion.model import SiteModel
from trodden.runtime.storage.models import load_model, save_model


def play(rig, scene, seconds):
    send, tracks = rig.sender(rig.scans), rig.listen("tracks")
    rig.wait_for_every_part()
    for number in range(int(seconds * RATE)):
        send("scan", msgspec.structs.asdict(scene.scan(number / RATE)))
        next(tracks)


def test_a_running_service_takes_files_in_keeps_mirrors_right_and_shares_at_its_stop(rig):
    folder = rig.folder / "fleet"
    rig.configure(scanner={"source": "zmq"}, fleet={"folder": str(folder)})
    service = rig.start()
    play(rig, room(walks=2), 20)
    mirrors = rig.another_client(timeout=30).mirror()
    next(mirrors)

    (folder / "broken.db").write_text("half of a file")
    other = survey(SiteModel(), MORNING, 3600, people([(50, 0), (80, 0)], MORNING, 20))
    save_model(other, folder / "other.db")
    mirror = next(m for m in mirrors if any(s["mean"][0] > 70 for s in m.states.values()))
    assert list(mirror.states.values()) == rig.client.snapshot()["states"]
    assert rig.client.predict([[0, 55, 0], [1, 56.2, 0]])["known"]
    eventually(lambda: "fleet_file" in codes(rig.client.status()))

    service.terminate()
    assert service.wait() == 0
    (share,) = {path.name for path in folder.iterdir()} - {"broken.db", "other.db"}
    assert 0 < load_model(folder / share).hmm.samples.motions()[:, 0].max() < 50
    assert load_model(rig.model).hmm.samples.motions()[:, 0].max() > 70


def test_a_scanner_that_was_turned_while_the_service_was_stopped_is_noticed(rig):
    save_model(having_seen(views(HALL)), rig.model)
    before = rig.model.read_bytes()
    rig.configure(scanner={"source": "zmq"})
    service = rig.start()
    play(rig, Scene(HALL, robot=(0, 0, math.radians(30))), 15)
    eventually(lambda: "scanner_displaced" in codes(rig.client.status()))
    assert any(", 0.52" in problem["message"] for problem in rig.client.status()["problems"])
    service.terminate()
    assert (service.wait(), rig.model.read_bytes()) == (0, before)


def test_with_no_map_the_service_touches_no_model(rig):
    rig.configure(scanner={"source": "zmq"}, localisation={"source": "scans"})
    service = rig.start()
    play(rig, room(walks=2), 15)
    assert not rig.client.predict([[0, 2.5, -3], [1, 2.5, -2]])["known"]
    service.terminate()
    assert (service.wait(), rig.model.exists()) == (0, False)
