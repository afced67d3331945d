"""Plays the office over and over, in the viewer."""

import socket
from collections.abc import Callable
from pathlib import Path

from trodden.client import AsyncClient
from trodden.demo.office import duration, office
from trodden.demo.service import PATIENCE, PatientClock, beside_service, private_config
from trodden.drivers.simulation.device import Device
from trodden.drivers.simulation.playback import Looped
from trodden.view.live import LiveSource
from trodden.view.server import Viewer

SPEED = 2.5  # times real time


async def play_in_viewer(
    listener: socket.socket, announce: Callable[[str], None], model: Path | None
) -> None:
    scene = office()
    device = Device(Looped(scene, duration(scene)))
    with (
        private_config(model) as config,
        AsyncClient.from_config(config, timeout=PATIENCE) as client,
    ):
        viewer = Viewer(LiveSource(client, f"a simulated office, at {SPEED:g} times real time"))
        await beside_service(viewer.serve(listener, announce), config, device, PatientClock(SPEED))
