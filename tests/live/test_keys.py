"""Who may reach the service."""

import socket
import stat

import msgpack
import pytest
import zmq
import zmq.auth
from zmq.utils.monitor import recv_monitor_message

from tests.live.rig import PATIENCE, eventually
from trodden.cli.main import main
from trodden.client import Client
from trodden.runtime.config import SecurityConfig, load_config
from trodden.runtime.errors import TroddenError
from trodden.runtime.transport.sockets import Sockets


def free_endpoints(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return [f"tcp://127.0.0.1:{port}" for port in ports]


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "[::]"])
def test_without_keys_only_loopback_is_bound(host):
    with Sockets(SecurityConfig()) as sockets, pytest.raises(TroddenError, match="keygen"):
        sockets.bind(zmq.PUB, f"tcp://{host}:0", "clients.publish")


def test_a_port_in_use_is_refused():
    (endpoint,) = free_endpoints(1)
    with Sockets(SecurityConfig()) as sockets:
        sockets.bind(zmq.PUB, endpoint, "clients.publish")
        with pytest.raises(TroddenError, match=r"clients\.query\) is in use"):
            sockets.bind(zmq.ROUTER, endpoint, "clients.query")


def test_keygen_keeps_the_secret_private_and_overwrites_nothing(tmp_path):
    assert main(["keygen", str(tmp_path / "robot.1")]) == 0
    secret = tmp_path / "robot.1.key_secret"
    key = zmq.auth.load_certificate(secret)
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert main(["keygen", str(tmp_path / "robot.1")]) == 1
    assert zmq.auth.load_certificate(secret) == key


def test_only_a_listed_key_gets_through(rig):
    for name in ("robot", "planner", "stranger"):
        main(["keygen", str(rig.folder / name)])
    query, publish, poses = free_endpoints(3)
    rig.configure(
        clients={"query": query, "publish": publish},
        localisation={"source": "zmq", "endpoint": poses},
        security={"secret_key": "robot.key_secret", "allowed_keys": ["planner.key"]},
    )
    rig.client = rig.enter_context(Client.from_config(load_config(rig.config), timeout=2))
    rig.start()

    def keys(name):
        public, secret = zmq.auth.load_certificate(rig.folder / f"{name}.key_secret")
        server, _ = zmq.auth.load_certificate(rig.folder / "robot.key")
        return {"curve_publickey": public, "curve_secretkey": secret, "curve_serverkey": server}

    def is_admitted(kind, endpoint, options):
        with zmq.Context.instance().socket(kind) as client:
            for name, value in options.items():
                setattr(client, name, value)
            outcomes = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
            with client.get_monitor_socket(outcomes) as monitor:
                client.connect(endpoint)
                assert monitor.poll(1000 * PATIENCE)
                admitted = recv_monitor_message(monitor)["event"] != zmq.EVENT_DISCONNECTED
                client.disable_monitor()
        return admitted

    for kind, endpoint in ((zmq.DEALER, query), (zmq.SUB, publish), (zmq.PUB, poses)):
        options = (keys("planner"), keys("stranger"), {})
        assert [is_admitted(kind, endpoint, o) for o in options] == [True, False, False]

    localiser = rig.socket(zmq.XPUB, poses, **keys("planner"))
    assert localiser.poll(1000 * PATIENCE)
    localiser.send_multipart([b"pose", msgpack.packb({"t": 0, "x": 0, "y": 0, "heading": 0})])
    files = {
        "secret_key": rig.folder / "planner.key_secret",
        "server_key": rig.folder / "robot.key",
    }
    with Client(query, publish, **files) as planner:
        eventually(lambda: planner.status()["actors"]["localisation"]["figures"].get("poses"))
