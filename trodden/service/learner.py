"""The part that learns, saves the model and answers queries."""

import secrets
from functools import partial

from trodden.runtime.supervision.host import Host
from trodden.runtime.supervision.supervisor import in_own_thread
from trodden.runtime.transport.rpc import QueryServer
from trodden.service.part import ID_BITS, Part, Setting

LEARNER_PAUSE = 0.05  # s; waking for every scan, it would contend with the tracker for the GIL


def build_learner(host: Host, setting: Setting) -> Part:
    from trodden.actors.learner import Learner
    from trodden.motion.warm_up import warm_up_model
    from trodden.runtime.storage.persistence import Persistence

    config = setting.config.model
    persistence = Persistence(config, setting.held)
    queries = QueryServer(setting.bus)

    async def run() -> None:
        async with persistence.lend() as model:
            learner = Learner(model, config.frame, epoch=secrets.randbits(ID_BITS))
            answer = partial(queries.serve, learner.answer, host.catch_up)
            jobs = answer, persistence.keep_saved
            await host.run(learner, *jobs, problems=persistence.problems, pause=LEARNER_PAUSE)

    def warm_up() -> None:
        persistence.claim()
        warm_up_model()

    return Part(partial(in_own_thread, run), warm_up)
