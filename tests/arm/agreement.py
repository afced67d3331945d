"""Trodden on an emulated aarch64 processor gives what it gives here. `make test-arm` runs this."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest

from benchmarks.scorers.bags import rows_of
from benchmarks.scorers.clouds import write_drive
from tests.drivers.recordings.builders import BagBuilder
from tests.live.rig import TRODDEN, Rig, eventually
from tests.motion.models import contents
from tests.motion.traffic.places import HALL, route
from training.clouds.scenes import FurnishedHall
from training.clouds.sensors import SENSORS
from trodden.client import as_array
from trodden.drivers.simulation.scene import Scene, Walker
from trodden.runtime.storage.models import load_model

ENV = Path(__file__).resolve().parents[2] / ".venv-arm"
ARM_PYTHON = ENV / "bin/python"
PROGRAMS = {"host": TRODDEN, "arm": (ARM_PYTHON, "-m", "trodden")}
OTHER = {"host": "arm", "arm": "host"}
AGREEMENT = 0.01  # m
SECONDS, RATE = 30, 10
WAYS = [(0, 1.5), (10, 1.5)], [(10, -1.5), (5, -1.5), (5, -4.5)]
DRIVE = Scene(
    HALL,
    walkers=[Walker.along(WAYS[k % 2], 2.5 * k, 1 + k / 30) for k in range(12)],
    robot=route,
)
HISTORY = [[0.4 * k, 1 + 0.5 * k, 1.5] for k in range(5)]
BOUNDS = (-1, -5, 11, 6)


def call(computer, *arguments):
    done = subprocess.run([*PROGRAMS[computer], *map(str, arguments)], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def write_scans(folder, with_poses=True):
    with BagBuilder(folder) as bag:
        for t in np.arange(0, SECONDS, 1 / RATE):
            if with_poses:
                bag.tf(t, "map", "laser", *route(t))
            bag.scan(t, DRIVE.scan(t).distances)
    return bag.path


def write_scans_alone(folder):
    return write_scans(folder, with_poses=False)


def write_clouds(folder):
    hall = FurnishedHall(0, 15, lanes=True)
    hall.ceiling = 3.0
    write_drive(folder / "clouds.bag", hall, SENSORS["rings_16"], 6)
    return folder / "clouds.bag"


def assert_agree(places, host_places):
    """Rows of x and y."""
    assert len(places) == len(host_places) > 0
    gap = np.linalg.norm(np.subtract(places, host_places), axis=1).max()
    print(f"{len(places)} places differ by at most {gap:.2g} m")
    assert gap <= AGREEMENT


def places_of(rows):
    return [(row["x"], row["y"]) for row in rows]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """What each computer learns from the same bag."""
    folder = tmp_path_factory.mktemp("models")
    bag = write_scans(folder)
    for computer in PROGRAMS:
        call(computer, "learn", bag, "--model", folder / f"{computer}.db")
    return {computer: folder / f"{computer}.db" for computer in PROGRAMS}


def test_it_is_aarch64():
    program = "import llvmlite.binding as llvm; print(llvm.get_process_triple())"
    assert subprocess.check_output([ARM_PYTHON, "-c", program]).startswith(b"aarch64")


def test_every_kernel_has_compiled():
    kernels = [
        (source, name)
        for source in (ENV / "source").rglob("*.py")
        for name in re.findall(r"^@kernel\w*\ndef (\w+)", source.read_text(), re.MULTILINE)
    ]
    missing = [
        f"{source.stem}.{name}"
        for source, name in kernels
        if not any(source.parent.glob(f"__pycache__/{source.stem}.{name}-*.nbc"))
    ]
    assert kernels
    assert not missing


@pytest.mark.parametrize("write", [write_scans, write_scans_alone, write_clouds])
def test_the_same_people_are_tracked(write, tmp_path):
    bag = write(tmp_path)
    for computer in PROGRAMS:
        call(computer, "track", bag, "--out", tmp_path / f"{computer}.csv")
    arm, host = rows_of(tmp_path / "arm.csv"), rows_of(tmp_path / "host.csv")
    assert arm[["t", "id"]].tolist() == host[["t", "id"]].tolist()
    assert_agree(places_of(arm), places_of(host))


def test_the_same_walks_are_learnt(models):
    arm, host = (load_model(models[computer]).hmm.samples.motions() for computer in OTHER.values())
    assert_agree(arm[:, :2], host[:, :2])


@pytest.mark.parametrize("maker", PROGRAMS)
def test_a_model_passes_whole_to_the_other_computer_and_back(maker, models, tmp_path):
    program = "import sys, trodden; trodden.Model.load(sys.argv[1]).save(sys.argv[2])"
    python, copy = PROGRAMS[OTHER[maker]][0], tmp_path / "copy.db"
    subprocess.run([python, "-c", program, models[maker], copy], check=True)
    assert contents(load_model(copy)) == contents(load_model(models[maker]))
    call(maker, "model", "check", "--model", copy)


def serve(computer, model):
    """What a service says of a stored model, and then of a drive that it is sent."""
    with Rig() as rig:
        shutil.copy(model, rig.model)
        rig.configure(scanner={"source": "zmq"}, localisation={"source": "zmq"})
        service, client = rig.start(program=PROGRAMS[computer]), rig.client
        said = {
            "snapshot": client.snapshot(),
            "predict": client.predict(HISTORY),
            "match": client.match(HISTORY),
            "traffic": client.traffic(BOUNDS),
            "week": client.week(BOUNDS),
            "place": client.place(BOUNDS),
            "cost": client.cost(HISTORY, live=False),
        }
        play = player(rig, start := time.time())
        said["people"] = [person for _ in range(8 * RATE) for person in play()]
        standing = [[start + t, 5, 0] for t in (0, SECONDS)]
        # Queries about live people are refused unless a scan is fresh.
        eventually(lambda: play() and client.predict(track="all")["people"])
        eventually(lambda: play() and as_array(client.occupancy()["probability"]).any())
        eventually(lambda: play() and client.cost(standing, radius=2)["live"])
        service.terminate()
        assert service.wait() == 0
        said["saved"] = load_model(rig.model)
    return said


def player(rig, start):
    """Each call sends the drive's next pose and scan, and returns who is tracked."""
    send_scan, send_pose = rig.sender(rig.scans), rig.sender(rig.poses)
    tracks, poses, times = rig.listen("tracks"), rig.listen("pose"), iter(range(SECONDS * RATE))
    rig.wait_for_every_part()

    def play():
        t = next(times) / RATE
        stamp = {"t": start + t}
        send_pose("pose", msgspec.structs.asdict(DRIVE.pose(t)) | stamp)
        next(poses)
        send_scan("scan", msgspec.structs.asdict(DRIVE.scan(t)) | stamp)
        return next(tracks)[1]["tracks"]

    return play


def test_each_serves_the_others_model_with_the_same_answers(models):
    arm, host = serve("arm", models["host"]), serve("host", models["arm"])
    assert arm["predict"]["known"]
    assert_agree(*(places_of(said["predict"]["path"]) for said in (arm, host)))
    assert_agree(*(places_of(said["people"]) for said in (arm, host)))
    assert_agree(*([s["mean"][:2] for s in said["snapshot"]["states"]] for said in (arm, host)))
    for query, figure in ("match", "score"), ("cost", "encounters"):
        assert arm[query][figure] == pytest.approx(host[query][figure], rel=0.01)
    for query, grid in ("traffic", "people_per_hour"), ("week", "watched_s"), ("place", "free"):
        np.testing.assert_allclose(as_array(arm[query][grid]), as_array(host[query][grid]), 0.01)
    assert not arm["saved"].is_empty
