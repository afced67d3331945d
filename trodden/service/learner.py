"""The part that learns, saves the model and answers queries."""

import secrets
from functools import partial
from pathlib import Path

from trodden.runtime.protocol.messages import Problem
from trodden.runtime.supervision.host import Host, Job
from trodden.runtime.supervision.supervisor import in_own_thread
from trodden.runtime.transport.rpc import QueryServer
from trodden.service.part import ID_BITS, Part, Setting

LEARNER_PAUSE = 0.2  # s; waking for every scan, it would contend with the tracker for the GIL


def build_learner(host: Host, setting: Setting) -> Part:
    from trodden.actors.learner import Learner, Merged
    from trodden.drivers.ros_map import read_map
    from trodden.drivers.site_map import SiteMap
    from trodden.motion.model import SiteModel
    from trodden.motion.warm_up import warm_up_model
    from trodden.runtime.storage.fleet import Fleet
    from trodden.runtime.storage.persistence import Persistence

    config = setting.config
    persistence = None if config.own_frame else Persistence(config.model, setting.held)
    path = None if config.own_frame else config.model.map
    site = SiteMap(path, read_map(Path(path))[0]) if path else None
    queries = QueryServer(setting.bus)

    async def serve(learner: Learner, *jobs: Job, fleet: Fleet | None = None) -> None:
        def problems() -> list[Problem]:
            return [problem for part in (persistence, fleet) if part for problem in part.problems()]

        def catch_up() -> None:
            host.catch_up()
            if fleet:  # a snapshot must not run ahead of the updates, even in the midst of a merge
                host.deliver(Merged())

        if fleet:
            jobs += fleet.keep_sharing, partial(fleet.keep_taking, catch_up)
        answer = partial(queries.serve, learner.prepare, catch_up)
        await host.run(learner, answer, *jobs, problems=problems, pause=LEARNER_PAUSE)

    async def run() -> None:
        epoch, folder = secrets.randbits(ID_BITS), config.fleet.folder
        if not persistence:  # a frame that ends with the run is no place to learn about
            model = SiteModel(time_zone=config.model.time_zone, frame=config.frame)
            return await serve(Learner(model, epoch, learns=False))
        async with persistence.lend() as model:
            model.traffic.go_live()
            learner, localisation = Learner(model, epoch, site=site), config.localisation
            learner.check_start(localisation.pose if localisation.source == "fixed" else None)
            fleet = Fleet(Path(folder), Path(config.model.path), model) if folder else None
            return await serve(learner, persistence.keep_saved, fleet=fleet)

    def warm_up() -> None:
        if persistence:
            persistence.claim()
        warm_up_model()

    return Part(partial(in_own_thread, run), warm_up)
