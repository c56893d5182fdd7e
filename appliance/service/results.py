"""The socket that the worker publishes on."""

from msgspec import Struct

from appliance.wire.decision import Judged
from appliance.wire.messages import encode
from appliance.wire.sockets import ACCEPTED, DECISION, JUDGED, REQUEST_DECISION, REQUEST_JUDGED, Socket


class Results:
    """It keeps track of the subscriptions, so that pixels which nobody wants are not encoded."""

    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        self._topics: set[bytes] = set()

    def publish(self, topic: bytes, message: Struct) -> None:
        self._hear_subscriptions()
        self._socket.send_multipart([topic, encode(message)])

    def publish_judged(self, judged: Judged, asked: bool) -> None:
        """An eye that was `asked` about is the asker's to act on, so it has topics of its own."""
        self._hear_subscriptions()
        topics = [REQUEST_JUDGED] if asked else [ACCEPTED, JUDGED] if judged.decision.accepted else [JUDGED]
        topics = [topic for topic in topics if topic.startswith(tuple(self._topics))]
        data = encode(judged) if topics else b""
        if ACCEPTED in topics:
            self._socket.send_multipart([ACCEPTED, data], copy=False)
            topics.remove(ACCEPTED)
        self._socket.send_multipart([REQUEST_DECISION if asked else DECISION, encode(judged.decision)])
        for topic in topics:
            self._socket.send_multipart([topic, data], copy=False)

    def _hear_subscriptions(self) -> None:
        while self._socket.poll(0):
            change = self._socket.recv()
            if change[:1] == b"\1":
                self._topics.add(change[1:])
            elif change[:1] == b"\0":
                self._topics.discard(change[1:])
