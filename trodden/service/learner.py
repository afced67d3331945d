"""The part that learns, saves the model and answers queries."""

import secrets
from functools import partial

from trodden.runtime.supervision.host import Host, Job
from trodden.runtime.supervision.supervisor import in_own_thread
from trodden.runtime.transport.rpc import QueryServer
from trodden.service.part import ID_BITS, Part, Setting

LEARNER_PAUSE = 0.2  # s; waking for every scan, it would contend with the tracker for the GIL


def build_learner(host: Host, setting: Setting) -> Part:
    return (_build_without_a_map if setting.config.own_frame else _build_for_floors)(host, setting)


def _build_for_floors(host: Host, setting: Setting) -> Part:
    from trodden.motion.warm_up import warm_up_model
    from trodden.service.floors import Floors

    floors = Floors(setting.config, host)
    setting.held.callback(floors.close)
    answer = partial(QueryServer(setting.bus).serve, floors.learner.prepare, floors.catch_up)

    async def serve(*jobs: Job) -> None:
        await host.run(floors.learner, answer, *jobs, problems=floors.problems, pause=LEARNER_PAUSE)

    def warm_up() -> None:
        floors.claim()
        warm_up_model()

    return Part(partial(in_own_thread, partial(floors.run, serve)), warm_up)


def _build_without_a_map(host: Host, setting: Setting) -> Part:
    """A frame that ends with the run is no place to learn about."""
    from trodden.actors.learner import Learner
    from trodden.motion.model import SiteModel
    from trodden.motion.warm_up import warm_up_model

    config, queries = setting.config, QueryServer(setting.bus)

    async def run() -> None:
        model = SiteModel(time_zone=config.model.time_zone, frame=config.frame)
        learner = Learner(model, secrets.randbits(ID_BITS), learns=False)
        answer = partial(queries.serve, learner.prepare, host.catch_up)
        await host.run(learner, answer, pause=LEARNER_PAUSE)

    return Part(partial(in_own_thread, run), warm_up_model)
