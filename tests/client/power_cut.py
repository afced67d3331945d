"""A stand-in for a robot, behind a TCP relay that can fall silent with no FIN or RST."""

import select
import socket
import threading
from contextlib import ExitStack, suppress

import msgpack
import zmq

POLL_PERIOD = 0.02  # s


class Robot(ExitStack):
    """Publishes `health` and `tracks`, and answers `snapshot`. Each boot has the next epoch."""

    def __init__(self):
        super().__init__()
        self.epoch, self.connections = 1, 0
        self._stop = threading.Event()
        self._routes = {}  # the service's port, by listening socket
        context = zmq.Context()
        self.callback(context.destroy, linger=0)
        self._replier, self._publisher = context.socket(zmq.ROUTER), context.socket(zmq.PUB)
        self.query, self.publish = map(self._relay, (self._replier, self._publisher))
        thread = threading.Thread(target=self._run)
        thread.start()
        self.callback(thread.join)
        self.callback(self._stop.set)

    def cut_power_and_boot(self):
        """Connections made so far stay open, but nothing more passes through them."""
        self.epoch += 1

    def _relay(self, service):
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._routes[listener] = service.bind_to_random_port("tcp://127.0.0.1")
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"

    def _run(self):
        peers, epoch = {}, self.epoch
        with ExitStack() as held:
            while not self._stop.wait(POLL_PERIOD):
                if epoch != self.epoch:
                    peers, epoch = {}, self.epoch
                for ready in select.select([*self._routes, *peers], [], [], 0)[0]:
                    if ready in self._routes:
                        near = held.enter_context(ready.accept()[0])
                        address = ("127.0.0.1", self._routes[ready])
                        far = held.enter_context(socket.create_connection(address))
                        peers |= {near: far, far: near}
                        self.connections += 1
                    elif ready in peers and not _forward(ready, peers[ready]):
                        del peers[peers.pop(ready)]
                self._serve({"version": 1, "epoch": epoch, "seq": 0})

    def _serve(self, stamp):
        for topic in b"health", b"tracks":
            self._publisher.send_multipart([topic, msgpack.packb(stamp)])
        while self._replier.poll(0):
            *envelope, _ = self._replier.recv_multipart()
            reply = stamp | {"ok": True, "frame": "map", "states": [], "transitions": []}
            self._replier.send_multipart([*envelope, msgpack.packb(reply)])


def _forward(source, target):
    with suppress(ConnectionError):
        if data := source.recv(65536):
            target.sendall(data)
            return True
    return False
