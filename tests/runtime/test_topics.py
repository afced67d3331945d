import msgpack
import pytest
import zmq

from tests.live.rig import eventually
from trodden.runtime.config import SecurityConfig
from trodden.runtime.transport.sockets import Sockets
from trodden.runtime.transport.topics import Topics


@pytest.mark.parametrize("prefix", ["tracks", "tr", ""])
def test_a_topic_is_made_only_while_someone_listens(prefix):
    with Sockets(SecurityConfig()) as sockets:
        topics = Topics(sockets, "inproc://topics")
        topics.publish("tracks", lambda: pytest.fail("nobody is listening"))
        leaver, stayer = sockets.open(zmq.SUB), sockets.open(zmq.SUB)
        for listener in (leaver, stayer):
            listener.subscribe(prefix)
            listener.connect("inproc://topics")
        eventually(lambda: topics.is_wanted("tracks"))
        assert topics.is_wanted("scan") == (not prefix)

        leaver.unsubscribe(prefix)
        topics.note_subscriptions()
        topics.publish("tracks", lambda: {"t": 1})
        assert msgpack.unpackb(stayer.recv_multipart()[1]) == {"t": 1, "version": 1}

        stayer.close()
        eventually(lambda: topics.note_subscriptions() or not topics.is_wanted("tracks"))
