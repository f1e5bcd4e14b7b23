"""Running the application on a thread, so that the caller can consume, or feed a demo, beside it."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from streamfs.collection import Collection
from streamfs.errors import StreamfsError, Unavailable
from streamfs.store import catalog
from streamfs.web.access import Access
from streamfs.web.app import create_app
from streamfs.web.route import State

log = logging.getLogger("streamfs")
_GRACE_SECONDS = 25
_HEAD_BYTES = 1 << 20


class _Protocol(HttpToolsProtocol):
    """uvicorn's parser keeps headers of any size, and they come before the token is checked."""

    _head: int | None = None

    def on_message_begin(self) -> None:
        self._head = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head = None
        super().on_headers_complete()

    def data_received(self, data: Any) -> None:
        super().data_received(data)
        if self._head is not None:
            self._head += len(data)
            if self._head > _HEAD_BYTES:
                self.send_400_response("the headers are too large")


@contextmanager
def serving(
    default: Collection, access: Access, host: str, port: int, stop: threading.Event
) -> Iterator[str]:
    """Serve every collection on the server of ``default``, and give the URL.

    At the end of the block, requests that are under way are answered first, and ``stop`` is set.
    """
    access.check_address(host)
    try:
        catalog.names(default.server)  # A wrong URL or password is reported now.
    except Unavailable as error:
        log.warning("%s; serving anyway, and not ready until it answers", error)
    state = State(default, stop)
    config = uvicorn.Config(
        create_app(state, access),
        http=_Protocol,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than that of common proxies, which then close first
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    config.load()
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"

        def run() -> None:
            try:
                server.run([listener])
            finally:
                stop.set()

        thread = threading.Thread(target=run, name="streamfs-http", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            stop.set()
            server.should_exit = True
            thread.join()
            state.catalogue.close()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None) or 0
        reason = os.strerror(code) if code > 0 else str(error).partition(" (while")[0]
        raise StreamfsError(
            f"cannot listen on {host}:{port}: {reason}: give another --host or --port"
        ) from error
