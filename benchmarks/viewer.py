"""What the viewer costs with a crowd on the ATC model, and over an hour's recording.

TRODDEN_PROGRAM names another `trodden` to measure, such as an earlier release's.
"""

import argparse
import math
import os
import time
from pathlib import Path

import msgspec
import numpy as np

from tests.drivers.recordings.builders import T0, flaser
from tests.live.rig import Rig
from tests.view.corner import CORNER, STARTS
from tests.view.viewing import Served, chromium
from trodden.drivers.simulation.scene import Beams, Scene, Walker, box

RATE = 15.0  # scans a second
HALL = (-12.0, 2.0, 0.0)  # the middle of ATC's


def crowd() -> Scene:
    """People who circle the scanner, so many that about 100 are tracked at once."""
    rng, walkers = np.random.default_rng(0), []
    for radius in np.sqrt(rng.uniform(3**2, 17**2, 120)):
        angles = rng.uniform(0, math.tau) + rng.choice([-1, 1]) * np.arange(300) / radius
        walkers.append(Walker.along(HALL[:2] + radius * np.c_[np.cos(angles), np.sin(angles)], 2))
    beams = Beams(1440, -math.pi, math.tau / 1440)
    return Scene(box(-31, -17, 7, 21), walkers=walkers, robot=HALL, beams=beams)


def cpu_seconds(process) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def mebibytes(process) -> float:
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def live(rig: Rig, tracks: Path | None, span: float) -> None:
    """Each state settles for `span` seconds, and is measured for as long again."""
    if tracks:
        rig.call("learn", tracks, "--model", rig.model).check_returncode()
    rig.configure(scanner={"source": "zmq"}, localisation={"pose": HALL})
    scene = crowd()
    scans = (scene.scan(t) for t in np.arange(0, 4 * span, 1 / RATE).tolist())
    bodies = iter([msgspec.structs.asdict(scan) for scan in scans])
    service = rig.start()
    served, send = Served(rig, "--config", rig.config), rig.sender(rig.scans)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        tools, frames, start = page.context.new_cdp_session(page), [], time.time()
        services = []
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def play(seconds: float) -> np.ndarray:
            for _, body in zip(range(int(seconds * RATE)), bodies, strict=False):
                time.sleep(max(start + body["t"] - time.time(), 0))
                send("scan", body | {"t": start + body["t"]})
            metrics = {
                m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]
            }
            return np.array([*map(cpu_seconds, (service, served.process)), metrics["TaskDuration"]])

        for state in ("no page", "one page"):
            if state == "one page":
                page.on("request", lambda request: frames.append("/frame" in request.url))
                page.goto(served.url)
            before = play(span)
            frames.clear()
            shares = (play(span) - before) / span
            print("{}: service {:.1%}, viewer {:.0%}, page's thread {:.0%}".format(state, *shares))
            services.append(shares[0])
        print(f"  so the page costs the service {services[1] - services[0]:.1%} of a core")
        print(
            f"  {page.inner_text('#count')}, {sum(frames) / span:.1f} frames a second "
            f"of {RATE:g}; the viewer holds {mebibytes(served.process):.0f} MiB"
        )


def recording(rig: Rig, lengths: list[int]) -> None:
    log, period = rig.folder / "hour.log", 10 * (STARTS[-1] + 10)
    scans = [CORNER.scan(tenth / 10).distances for tenth in range(period)]
    for minutes in lengths:
        with log.open("w") as file:
            file.writelines(flaser(T0 + n / 10, scans[n % period]) for n in range(600 * minutes))
        began = time.monotonic()
        served = Served(rig, log)
        while served.data("frame")["outage"]:
            time.sleep(0.05)
        first = time.monotonic() - began
        while not (timeline := served.data("status")["timeline"])["is_read"]:
            time.sleep(1)
        before = cpu_seconds(served.process)
        served.data("hmm", at=timeline["end"])
        print(
            f"{minutes} minutes: first frame after {first:.1f} s, {mebibytes(served.process):.0f} "
            f"MiB, {cpu_seconds(served.process) - before:.1f} s of CPU to learn it all again"
        )
        served.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default="../shared", metavar="FOLDER")
    parser.add_argument("--brief", action="store_true", help="only check that it runs")
    parser.add_argument("--live", action="store_true", help="leave out the recording")
    arguments = parser.parse_args()
    tracks = None if arguments.brief else arguments.folder / "data/tracks/atc.csv"
    with Rig() as rig:
        live(rig, tracks, 1.0 if arguments.brief else 15.0)
    if not arguments.live:
        with Rig() as rig:
            recording(rig, [1] if arguments.brief else [5, 60])


if __name__ == "__main__":
    main()
