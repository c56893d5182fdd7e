"""The link to a worker on this machine, through the sockets in its folder."""

import zmq

from appliance.client.link import Feed, Result, decode_result, exchange
from appliance.errors import WorkerUnavailableError
from appliance.wire.decision import Judged
from appliance.wire.messages import Reply, Request, decode, encode
from appliance.wire.sockets import ACCEPTED, DECISION, STATUS, RunDir, Socket, Subscription, new_socket

_QUEUED = {ACCEPTED: 8, DECISION: 1000, STATUS: 1}


class LocalLink:
    def __init__(self, run_dir: RunDir) -> None:
        self._run_dir = run_dir
        self._requests: Socket | None = None

    def feed(self, topic: bytes) -> Feed:
        return _LocalFeed(Subscription(self._run_dir, *{topic, STATUS}, capacity=_QUEUED[topic]))

    def ask(self, request: Request) -> Reply | None:
        if self._requests is None:
            self._requests = new_socket(zmq.DEALER, capacity=1)
            self._requests.immediate = 1  # nothing queues up for a worker that is away
            self._requests.connect(self._run_dir.address("requests"))
        data = exchange(self._requests, [encode(request)], request.deadline)
        return None if data is None else decode(data, Reply)

    def silence(self, seconds: float) -> WorkerUnavailableError:
        return WorkerUnavailableError(
            f"no answer from the worker at {self._run_dir.path} in {seconds:g} s",
            "Check that `irispad worker` is running",
        )

    def close(self) -> None:
        if self._requests:
            self._requests.close()
            self._requests = None


class _LocalFeed:
    def __init__(self, results: Subscription) -> None:
        self._results = results
        self._newest: dict[str, Judged] = {}

    def receive(self, timeout: float) -> Result | None:
        while message := self._results.receive(0 if self._newest else timeout):
            if not isinstance(result := decode_result(*message), Judged):
                return result
            self._newest[result.decision.source] = result
        return self._newest.pop(next(iter(self._newest))) if self._newest else None

    def close(self) -> None:
        self._results.close()
