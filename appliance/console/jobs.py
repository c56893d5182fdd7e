"""Work in a child process of the lowest priority."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

from appliance.errors import IrispadError
from appliance.service.process import prepare

Send = Callable[[object], None]


class Job:
    """Runs `task(send, *arguments)`. On a thread, `heard` gets its news, and `ended` its result or error."""

    def __init__(
        self,
        task: Callable[..., object],
        arguments: tuple[object, ...],
        heard: Callable[[Any], None],
        ended: Callable[[Any], None],
    ) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would share our sockets and our locks
        ours, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_main, args=(theirs, task, arguments), daemon=True)
        self._process.start()
        theirs.close()
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, self._process.pid or 0, 19)
        self._cancelled = False
        Thread(target=self._listen, args=(ours, heard, ended), daemon=True).start()

    def cancel(self) -> None:
        self._cancelled = True
        self._process.terminate()  # a switch of models ignores this, and finishes first
        self._process.join()

    def _listen(self, pipe: Connection, heard: Callable[[Any], None], ended: Callable[[Any], None]) -> None:
        last: dict[str, Any] = {
            "outcome": IrispadError("that step died, perhaps for want of memory", "Try it again")
        }
        with pipe, suppress(EOFError, OSError):
            while "news" in (message := pipe.recv()):
                heard(message["news"])
            last = message
        if not self._cancelled:
            ended(last["outcome"])


def _main(pipe: Connection, task: Callable[..., object], arguments: tuple[object, ...]) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    prepare()
    for number in (signal.SIGINT, signal.SIGHUP):  # these are the parent's to act on
        signal.signal(number, signal.SIG_IGN)
    Thread(target=follow_parent, daemon=True).start()
    try:
        pipe.send({"outcome": task(lambda news: pipe.send({"news": news}), *arguments)})
    except (IrispadError, OSError) as error:
        pipe.send({"outcome": error})
