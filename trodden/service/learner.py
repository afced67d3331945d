"""The part that learns, saves the model and answers queries."""

import secrets
from functools import partial

from trodden.runtime.protocol.messages import Problem
from trodden.runtime.supervision.host import Host, Job
from trodden.runtime.supervision.supervisor import in_own_thread
from trodden.runtime.transport.rpc import QueryServer
from trodden.service.part import ID_BITS, Part, Setting

LEARNER_PAUSE = 0.05  # s; waking for every scan, it would contend with the tracker for the GIL


def build_learner(host: Host, setting: Setting) -> Part:
    from trodden.actors.learner import Learner
    from trodden.motion.model import Model
    from trodden.motion.warm_up import warm_up_model
    from trodden.runtime.storage.persistence import Persistence

    config = setting.config
    persistence = None if config.own_frame else Persistence(config.model, setting.held)
    queries = QueryServer(setting.bus)

    async def serve(model: Model, *jobs: Job) -> None:
        learner = Learner(model, secrets.randbits(ID_BITS), learns=persistence is not None)
        answer = partial(queries.serve, learner.prepare, host.catch_up)
        await host.run(learner, answer, *jobs, problems=problems, pause=LEARNER_PAUSE)

    def problems() -> list[Problem]:
        return persistence.problems() if persistence else []

    async def run() -> None:
        if persistence:
            async with persistence.lend() as model:
                await serve(model, persistence.keep_saved)
        else:  # a frame that ends with the run is no place to learn about
            await serve(Model(time_zone=config.model.time_zone, frame=config.frame))

    def warm_up() -> None:
        if persistence:
            persistence.claim()
        warm_up_model()

    return Part(partial(in_own_thread, run), warm_up)
