"""Publishes the worker's results: on its socket, and to the stages on other machines."""

from msgspec import Struct

from appliance.service.stages import Stages
from appliance.wire.decision import Decision, Judged
from appliance.wire.messages import encode
from appliance.wire.sockets import ACCEPTED, DECISION, JUDGED, REQUEST_DECISION, REQUEST_JUDGED, Socket


class Results:
    """It keeps track of the subscriptions, so that pixels which nobody wants are not encoded."""

    def __init__(self, socket: Socket, stages: Stages | None) -> None:
        self._socket, self._stages = socket, stages
        self._topics: set[bytes] = set()

    def publish(self, topic: bytes, message: Struct) -> None:
        self._hear_subscriptions()
        self._send(topic, encode(message))

    def publish_judged(self, judged: Judged, asked: bool) -> None:
        """Publishes a judged frame. One that was `asked` about has its own topics: only the asker may act."""
        self._hear_subscriptions()
        decision = judged.decision
        topics = [REQUEST_JUDGED] if asked else [ACCEPTED, JUDGED] if decision.accepted else [JUDGED]
        topics = [topic for topic in topics if self._is_wanted(topic, decision)]
        data = encode(judged) if topics else b""
        if ACCEPTED in topics:
            self._send(ACCEPTED, data, decision)
            topics.remove(ACCEPTED)
        self._send(REQUEST_DECISION if asked else DECISION, encode(decision), decision)
        for topic in topics:
            self._send(topic, data, decision)

    def _is_wanted(self, topic: bytes, about: Decision) -> bool:
        return topic.startswith(tuple(self._topics)) or bool(self._stages and self._stages.want(topic, about))

    def _send(self, topic: bytes, data: bytes, about: Decision | None = None) -> None:
        self._socket.send_multipart([topic, data], copy=False)
        if self._stages:
            self._stages.publish(topic, data, about)

    def _hear_subscriptions(self) -> None:
        while self._socket.poll(0):
            change = self._socket.recv()
            if change[:1] == b"\1":
                self._topics.add(change[1:])
            elif change[:1] == b"\0":
                self._topics.discard(change[1:])
