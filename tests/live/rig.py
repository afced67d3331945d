"""Real Trodden processes in a scratch folder, on ipc endpoints of their own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import msgpack
import zmq

from trodden.client import Client, ServiceError

PATIENCE = 150  # s; a cold start compiles the kernels, perhaps on a busy machine
OTHER = os.environ.get("TRODDEN_PROGRAM")  # so that a benchmark can measure another installation
TRODDEN = (OTHER,) if OTHER else (sys.executable, "-m", "trodden")


def eventually(probe):
    """The first true result of `probe`, which may also raise ServiceError meanwhile."""
    deadline, last = time.monotonic() + PATIENCE, None
    while time.monotonic() < deadline:
        try:
            if result := probe():
                return result
        except ServiceError as error:
            last = error
        time.sleep(0.05)
    raise TimeoutError(f"it never happened (last refusal: {last})")


def codes(status):
    return {problem["code"] for problem in status["problems"]}


class Rig(ExitStack):
    def __init__(self):
        super().__init__()
        # pytest's own folders are too deep for an ipc path.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="trodden-")))
        self.port, self.model = self.folder / "lms", self.folder / "model.db"
        self.config, self.log = self.folder / "trodden.toml", self.folder / "log"
        self.poses, self.scans, self.query, self.publish = (
            f"ipc://{self.folder}/{name}" for name in ("poses", "scans", "query", "publish")
        )
        self.client = self.enter_context(self.another_client(timeout=10))
        self.callback(lambda: self.log.exists() and print(self.log.read_text()))
        self.configure()

    def configure(self, **changes):
        """Write the configuration: a fixed pose and a serial scanner, unless `changes` differ.

        A list of tables, as for several scanners, is written as an array.
        """
        sections = {
            "scanner": {"port": str(self.port), "endpoint": self.scans},
            "localisation": {"source": "fixed", "endpoint": self.poses},
            "model": {"path": str(self.model)},
            "clients": {"query": self.query, "publish": self.publish},
        }
        lines = []
        for name in sections | changes:
            change = changes.get(name, {})
            is_array = isinstance(change, list)
            for table in change if is_array else [change]:
                lines.append(f"[[{name}]]\n" if is_array else f"[{name}]\n")
                keys = sections.get(name, {}) | table
                lines += [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
        self.config.write_text("".join(lines))

    def spawn(self, *arguments, program=TRODDEN, env=None, **options):
        process = subprocess.Popen(
            [*program, *map(str, arguments)],
            stderr=self.enter_context(self.log.open("a")),
            env=self._environment(env),
            **options,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def call(self, *arguments):
        command = [*TRODDEN, *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=PATIENCE, env=self._environment()
        )

    def start(self, **options):
        """Run the whole service, and wait until it is ready."""
        service = self.spawn("run", "--config", self.config, **options)
        eventually(lambda: service.poll() is not None or self.client.status())
        assert service.poll() is None, self.log.read_text()
        return service

    def wait_for_every_part(self):
        """Until all have been up for a whole heartbeat, and so have found each other."""
        up = 0
        for _, health in self.listen("health"):
            states = {actor["state"] for actor in health["actors"].values()}
            up = up + 1 if states <= {"ok", "degraded"} else 0
            if up == 2:
                return

    def another_client(self, timeout=2):
        return Client(self.query, self.publish, timeout=timeout)

    def refusal(self, ask, **fields):
        """The ServiceError that a query raises, if any."""
        try:
            ask(**fields)
        except ServiceError as error:
            return error
        return None

    def socket(self, kind, endpoint, **options):
        socket = self.enter_context(zmq.Context.instance().socket(kind))
        for name, value in (options | {"linger": 0}).items():
            setattr(socket, name, value)
        socket.connect(endpoint)
        return socket

    def sender(self, endpoint):
        """A function that sends a topic and a map, given once the service is listening."""
        socket = self.socket(zmq.XPUB, endpoint)
        assert socket.poll(1000 * PATIENCE), f"nothing subscribed at {endpoint}"
        return lambda topic, body: socket.send_multipart([topic.encode(), msgpack.packb(body)])

    def listen(self, *topics):
        """Published topics and messages, from the moment that the subscription has taken hold."""
        messages = self.client.subscribe(*topics, "health", timeout=PATIENCE)
        self.callback(messages.close)
        next(messages)
        return (heard for heard in messages if heard[0] in topics)

    def _environment(self, changes=None):
        return os.environ | {"RUNTIME_DIRECTORY": str(self.folder)} | (changes or {})
