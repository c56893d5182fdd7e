"""What one connection of a remote stage has yet to collect.

The stage asks for each delivery. So nothing queues up in the network, and the time of its request tells it
how old the delivery can be.
"""

from collections import deque

from appliance.wire.decision import Decision
from appliance.wire.messages import Delivery, ListenRequest, encode
from appliance.wire.sockets import ACCEPTED, DECISION, STATUS

_DECISIONS_KEPT = 256


class Mailbox:
    """It keeps the newest status, the newest eye of each source, and the last decisions."""

    def __init__(self, request: ListenRequest, now: float) -> None:
        self._status: bytes | None = None
        self._eyes: dict[str, tuple[float, bytes]] = {}
        self._decisions: deque[bytes] = deque(maxlen=_DECISIONS_KEPT)
        self.ask(request, now)

    def ask(self, request: ListenRequest, now: float) -> None:
        self._request, self.asked_at, self._is_answered = request, now, False

    def wants(self, topic: bytes, about: Decision | None) -> bool:
        return topic.decode() in self._request.topics and (
            about is None or about.is_of(self._request.source, self._request.group)
        )

    def put(self, topic: bytes, data: bytes, about: Decision | None) -> None:
        if topic == STATUS:
            self._status = data
        elif topic == DECISION:
            self._decisions.append(data)
        elif topic == ACCEPTED and about:
            self._eyes[about.source] = about.sent_at or 0.0, data

    def drop_eyes(self, sent_before: float) -> None:
        self._eyes = {source: eye for source, eye in self._eyes.items() if eye[0] >= sent_before}

    def collect(self, now: float) -> list[bytes] | None:
        """The parts of a delivery, if one was asked for and there is news."""
        if self._is_answered or not (self._status or self._eyes or self._decisions):
            return None
        parts = [encode(Delivery(id=self._request.id, asked_at=self.asked_at, sent_at=now))]
        parts += [STATUS, self._status] if self._status else []
        parts += [part for _, data in self._eyes.values() for part in (ACCEPTED, data)]
        parts += [part for data in self._decisions for part in (DECISION, data)]
        self._status, self._eyes, self._is_answered = None, {}, True
        self._decisions.clear()
        return parts
