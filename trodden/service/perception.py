"""The parts that turn scans into clusters."""

import secrets
from collections.abc import Coroutine
from functools import partial
from typing import Any

from trodden.runtime.supervision.host import Host
from trodden.service.part import ID_BITS, Part, Setting


def build_tracker(host: Host, setting: Setting) -> Part:
    from trodden.actors.floor_tracker import FloorTracker
    from trodden.actors.tracker import Tracker

    def tracker() -> Tracker:
        config = setting.config
        return Tracker(
            config.tracker,
            max_pose_age=config.localisation.max_pose_age,
            own_frame=config.own_frame,
            first_id=secrets.randbits(ID_BITS),  # new ids need neither a right clock nor a disk
        )

    def run() -> Coroutine[Any, Any, None]:
        return host.run(tracker() if setting.config.own_frame else FloorTracker(tracker))

    return Part(run, partial(tracker().warm_up, sightings=setting.config.takes_clouds))


def build_sampler(host: Host, _: Setting) -> Part:
    from trodden.actors.sampler import Sampler

    return Part(lambda: host.run(Sampler()), Sampler().warm_up)
