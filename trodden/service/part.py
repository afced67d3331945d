"""What a part of the service is built from, and what it offers."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from trodden.runtime.clock import Clock
from trodden.runtime.config import Config
from trodden.runtime.supervision.host import Host, Job
from trodden.runtime.transport.bus import Bus

ID_BITS = 52  # JavaScript's integers are exact up to 53


@dataclass(frozen=True)
class Setting:
    config: Config
    bus: Bus
    clock: Clock
    held: ExitStack
    hosts: dict[str, Host]  # in this process


@dataclass(frozen=True)
class Part:
    run: Job
    warm_up: Callable[[], None] = lambda: None
