"""The recognition stages on other machines: what each may ask, and what waits for it."""

import math
import time
from collections import Counter

import structlog

from appliance.core.limits import MAX_SOURCES
from appliance.errors import IrispadError
from appliance.service.mailbox import Mailbox
from appliance.service.network import Network, Peer
from appliance.service.pairings import Stage
from appliance.service.reporter import Reporter
from appliance.wire.decision import Decision
from appliance.wire.messages import (
    CheckRequest,
    Delivery,
    ListenRequest,
    Reply,
    StageStatus,
    decode,
    encode,
    kind_of,
)

log = structlog.get_logger()

_READ_AT_ONCE = 64  # so that a flood cannot keep the worker from judging
_MAILBOXES = 64  # for each stage
_GONE_AFTER = 10.0  # seconds


class Stages:
    """A stage may listen, and have frames checked. Every other request is refused here."""

    def __init__(self, network: Network, reporter: Reporter) -> None:
        self.network, self._reporter = network, reporter
        self._paired = network.pairings.stages()
        self._mailboxes: dict[Peer, Mailbox] = {}
        self._checks: list[tuple[Peer, CheckRequest]] = []
        self._heard_at: dict[Stage, float] = {}
        self._addresses: dict[Stage, str] = {}
        log.info("listening", address=str(network.address), stages=[stage.name for stage in self._paired])

    @property
    def waiting(self) -> Counter[Stage]:
        """How many checks each stage is waiting for."""
        return Counter(peer.stage for peer, _ in self._checks)

    def take_in(self) -> None:
        self.network.admit(self._note_handshake)
        for peer, data in self.network.receive(_READ_AT_ONCE):
            self._heard_at[peer.stage] = now = time.monotonic()
            try:
                match kind_of(data):
                    case "listen":
                        self._listen(peer, decode(data, ListenRequest), now)
                    case "check":
                        self._queue(peer, decode(data, CheckRequest))
                    case _:
                        raise IrispadError("a stage on another machine may only `listen` and `check`")
            except IrispadError as error:
                self._reporter.complain("request refused", stage=peer.stage.name, detail=str(error))
                self.reply(peer, Reply(id=None, error=str(error)))

    def next_check(self, stage: Stage) -> tuple[Peer, CheckRequest]:
        return self._checks.pop([peer.stage for peer, _ in self._checks].index(stage))

    def reply(self, peer: Peer, reply: Reply) -> None:
        self.network.send(peer, [encode(reply)])

    def want(self, topic: bytes, about: Decision) -> bool:
        return any(mailbox.wants(topic, about) for mailbox in self._mailboxes.values())

    def publish(self, topic: bytes, data: bytes, about: Decision | None) -> None:
        for peer, mailbox in self._mailboxes.items():
            if mailbox.wants(topic, about):
                mailbox.put(topic, data, about)
                self._deliver(peer, mailbox)

    def beat(self, now: float) -> None:
        """Notices what `irispad pair` and `unpair` have done, and forgets the connections that have gone."""
        before, self._paired = self._paired, self.network.pairings.stages()
        for stage in set(before) - set(self._paired):
            log.info("stage unpaired", stage=stage.name)
            self._heard_at.pop(stage, None)
            self._addresses.pop(stage, None)
        for stage in set(self._paired) - set(before):
            log.info("stage paired", stage=stage.name)
        self.network.connections.keep_only(self._paired)
        for peer, mailbox in list(self._mailboxes.items()):
            mailbox.drop_eyes(sent_before=now - _GONE_AFTER)
            if now - mailbox.asked_at > _GONE_AFTER:
                del self._mailboxes[peer]

    def statuses(self, now: float) -> list[StageStatus]:
        return [
            StageStatus(
                stage=stage.name,
                address=self._addresses.get(stage),
                silent_for=round(now - self._heard_at[stage], 3) if stage in self._heard_at else None,
            )
            for stage in self._paired
        ]

    def _note_handshake(self, stage: Stage | None, address: str) -> None:
        if stage is None:
            self._reporter.complain("unpaired key refused", address=address)
            return
        is_back = time.monotonic() - self._heard_at.get(stage, -math.inf) > _GONE_AFTER
        if is_back or address != self._addresses.get(stage):
            log.info("stage connected", stage=stage.name, address=address)
        self._heard_at[stage], self._addresses[stage] = time.monotonic(), address

    def _listen(self, peer: Peer, request: ListenRequest, now: float) -> None:
        if not request.topics:
            self.network.send(peer, [encode(Delivery(id=request.id, asked_at=now, sent_at=now))])
        elif mailbox := self._mailboxes.get(peer):
            mailbox.ask(request, now)
            self._deliver(peer, mailbox)
        else:
            if len(own := [each for each in self._mailboxes if each.stage == peer.stage]) >= _MAILBOXES:
                del self._mailboxes[min(own, key=lambda each: self._mailboxes[each].asked_at)]
            self._mailboxes[peer] = Mailbox(request, now)

    def _deliver(self, peer: Peer, mailbox: Mailbox) -> None:
        if parts := mailbox.collect(time.monotonic()):
            self.network.send(peer, parts)

    def _queue(self, peer: Peer, request: CheckRequest) -> None:
        if self.waiting[peer.stage] < MAX_SOURCES:
            self._checks.append((peer, request))
        else:
            self.reply(peer, Reply(id=request.id, error=f"at most {MAX_SOURCES} checks of a stage may wait"))
