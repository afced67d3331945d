"""Check configuration, port, scanner, poses and model, and say what to do about each fault.

Where the service is running it is asked instead. The exit status is 0 only if nothing is wrong.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from trodden.cli import checks
from trodden.client import Client, ServiceError
from trodden.client.connection import Body
from trodden.runtime.config import Config, load_config
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.floors import floors_of
from trodden.runtime.storage.models import load_model

SERVICE_WAIT = 2.0  # s


class Finding(NamedTuple):
    subject: str
    is_fine: bool
    text: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        type=Path,
        required=True,
        metavar="FILE",
        help="the service's configuration, in TOML",
    )


def run(arguments: argparse.Namespace) -> int:
    is_fine = True
    for finding in _examine(arguments.config):
        verdict = "ok" if finding.is_fine else "FAULT"
        print(f"{verdict:7}{finding.subject:14} {finding.text}", flush=True)
        is_fine &= finding.is_fine
    return 0 if is_fine else 1


def _examine(path: Path) -> Iterator[Finding]:
    config = load_config(path)
    status = _ask_service(config)
    yield Finding("configuration", True, f"{path} is valid")
    if status and _is_of_another(status, config):
        cause = f"the one at {config.clients.query} was started with other settings"
        yield Finding("service", False, f"{cause}; restart it with these, or stop it to try them")
    elif status:
        yield from _from_service(status)
        if not status["own_frame"]:
            site = Path(config.model.path)
            yield from map(_check_file, ({None: site} | floors_of(site)).values())
    else:
        yield from _from_checks(config)


def _ask_service(config: Config) -> Body:
    """Its status, even while it starts; empty if there is none."""
    with Client.from_config(config, timeout=SERVICE_WAIT) as client:
        try:
            return client.status()
        except ServiceError as error:
            return error.reply


def _is_of_another(status: Body, config: Config) -> bool:
    """Whether it plainly has another configuration. A sound service has made its model's file."""
    lacks_model = not config.own_frame and not Path(config.model.path).exists()
    differs = any(status.get(field) != value for field, value in config.set_up.items())
    return differs or (lacks_model and status["state"] == "ok")


def _from_service(status: Body) -> Iterator[Finding]:
    where = f" on floor {status['floor']}" if status.get("floor") else ""
    state = status["state"]
    yield Finding("service", state == "ok", f"it is running{where}, and is {state}")
    for name, actor in status["actors"].items():
        faults = [problem["message"] for problem in status["problems"] if problem["actor"] == name]
        yield Finding(name, not faults, "; ".join(faults) or actor["state"])
    at_fault = {problem.get("scanner") for problem in status["problems"]}
    for name, figures in status["actors"]["lms"]["figures"].get("scanners", {}).items():
        yield Finding(f"scanner {name}", name not in at_fault, f"{figures['scans']:,} scans so far")


def _check_file(model: Path) -> Finding:
    """The service works from memory, so it would not notice the disk losing a bit."""
    try:
        load_model(model)
    except TroddenError as error:
        return Finding("model", False, str(error))
    return Finding("model", True, f"{model} is sound")


def _from_checks(config: Config) -> Iterator[Finding]:
    yield _try("endpoints", partial(checks.endpoints, config))
    for scanner in config.scanners:
        yield _try(f"port {scanner.name}", partial(checks.port, scanner))
        yield _try(f"scanner {scanner.name}", partial(checks.scanner, config, scanner))
    yield _try("poses", partial(checks.poses, config))
    yield _try("model", partial(checks.model, config))
    for floor in () if config.own_frame else filter(None, floors_of(Path(config.model.path))):
        yield _try(f"floor {floor}", partial(checks.model, config, floor))


def _try(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except TroddenError as error:
        return Finding(subject, False, str(error))
