"""Runs in ROS's Python: a real node that does what a test asks. Messages pass as CDR bytes."""

import importlib
import sys
import threading
import time

import rclpy
import zmq
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message

QOS = {
    "reliable": QoSProfile(depth=1000),
    "best effort": QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT),
    "latched": QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


def named(kind):
    package, _, name = kind.rpartition("/")
    return getattr(importlib.import_module(package.replace("/", ".")), name)


class Peer:
    def __init__(self, heard):
        self._node, self._heard, self._publishers = rclpy.create_node("peer"), heard, {}
        threading.Thread(target=rclpy.spin, args=[self._node], daemon=True).start()

    def advertise(self, topic, kind, qos):
        self._publishers[topic] = self._node.create_publisher(named(kind), topic, QOS[qos])

    def listeners(self, topic):
        return self._publishers[topic].get_subscription_count()

    def publish(self, topic, data):
        sent = time.monotonic()
        self._publishers[topic].publish(data)
        return sent

    def subscribe(self, topic, kind, qos):
        def hear(data):
            self._heard.send_pyobj((topic, time.monotonic(), data))

        self._node.create_subscription(named(kind), topic, hear, QOS[qos], raw=True)

    def call(self, service, kind, data):
        """None if there is no answer, as when DDS has matched only one end."""
        client = self._node.create_client(named(kind), service)
        client.wait_for_service(timeout_sec=10)
        answered = threading.Event()
        future = client.call_async(deserialize_message(data, named(kind).Request))
        future.add_done_callback(lambda _: answered.set())
        return serialize_message(future.result()) if answered.wait(10) else None


if __name__ == "__main__":
    rclpy.init()
    commands, heard = (zmq.Context.instance().socket(kind) for kind in (zmq.REP, zmq.PUSH))
    commands.bind(sys.argv[1])
    heard.sndhwm = 0
    heard.bind(sys.argv[2])
    peer = Peer(heard)
    while True:
        method, *arguments = commands.recv_pyobj()
        commands.send_pyobj(getattr(peer, method)(*arguments))
