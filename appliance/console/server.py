"""The web server: on loopback, for whoever has its random address.

The token is the first part of every path. A cookie would also go to every other server on loopback.
"""

import re
import secrets
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import msgspec
import uvicorn
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from appliance.client import Client
from appliance.console import actions
from appliance.console.commissioning import Commissioning
from appliance.console.feed import Feed
from appliance.console.view import View
from appliance.errors import IrispadError
from appliance.simulation.clips import Stage

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # a tunnel may end at any port
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FILES = {path.name: path for path in Path(__file__).with_name("page").iterdir() if path.suffix in _TYPES}
_LONGEST_BODY = 16_384
_HEADERS = {
    "Cache-Control": "no-store",  # eyes must not reach the laptop's disk
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    def __init__(self, port: int) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise IrispadError(
                f"cannot listen on port {port}: {error.strerror}", "Give another with `port=N`"
            ) from error
        self._token = secrets.token_urlsafe(24)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/{self._token}/"

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    @contextmanager
    def serving(self, feed: Feed, commissioning: Commissioning, stage: Stage | None) -> Iterator[None]:
        """On a thread, where uvicorn leaves the signals to us."""
        config = uvicorn.Config(
            _Site(self._token, View(feed), commissioning, stage),
            ws="none",
            lifespan="off",
            log_level="critical",  # its lines would hold the token
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=([self._socket],))
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()


class _Site:
    """Browsers pull each picture, so a stalled one holds nothing up."""

    def __init__(self, token: str, view: View, commissioning: Commissioning, stage: Stage | None) -> None:
        self._token, self._view, self._commissioning, self._stage = token, view, commissioning, stage

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._answer(Request(scope, receive))
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        token, slash, name = request.scope["path"].removeprefix("/").partition("/")
        if not (_is_ours(request.headers) and secrets.compare_digest(token.encode(), self._token.encode())):
            return PlainTextResponse("Open the address that `irispad console` printed.", 403)
        match request.method, name or "index.html":
            case "GET", _ if not slash:
                return RedirectResponse(f"/{token}/")
            case "GET", "state":
                return Response(await run_in_threadpool(self._state), media_type="application/json")
            case "GET", file if file in _FILES:
                return Response(_FILES[file].read_bytes(), media_type=_TYPES[_FILES[file].suffix])
            case "POST", "action":
                return await self._act(request)
        return PlainTextResponse("There is no such page.", 404)

    def _state(self) -> bytes:
        commissioning, trial = self._commissioning.now()
        stage = self._stage and {"scene": self._stage.scene, "scenes": Stage.SCENES}
        return msgspec.json.encode(
            {**self._view.now(trial), "commissioning": commissioning, "simulator": stage}
        )

    async def _act(self, request: Request) -> Response:
        if int(request.headers.get("content-length", _LONGEST_BODY + 1)) > _LONGEST_BODY or (
            "transfer-encoding" in request.headers
        ):
            return PlainTextResponse(f"State a length of at most {_LONGEST_BODY} bytes.", 413)
        try:
            action = msgspec.json.decode(await request.body(), type=actions.Action)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, ClientDisconnect) as error:
            return PlainTextResponse(str(error), 400)
        return await run_in_threadpool(self._do, action)

    def _do(self, action: actions.Action) -> Response:
        match action:
            case actions.Show() if self._stage and action.scene in Stage.SCENES:
                self._stage.show(action.scene)
            case actions.Show():
                return PlainTextResponse("There is no such scene.", 400)
            case actions.Unlock() | actions.Light():
                try:
                    with Client() as client:
                        if isinstance(action, actions.Unlock):
                            client.unlock(action.group)
                        else:
                            client.try_light()
                except IrispadError as error:
                    return PlainTextResponse(str(error), 503)
            case _:
                self._commissioning.act(action)
        return Response(status_code=204)


def _is_ours(headers: Mapping[str, str]) -> bool:
    """Another site may point its own name at loopback, or send from its own page."""
    host = headers.get("host", "")
    return bool(_LOOPBACK.fullmatch(host)) and headers.get("origin", f"http://{host}") == f"http://{host}"
