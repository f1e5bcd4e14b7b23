"""A RabbitMQ queue. pika's own thread receives messages and keeps the heartbeat going during long work."""

import os
import ssl
import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from streamfs import clock
from streamfs.errors import InvalidOption, MissingExtra, StreamfsError, Unavailable
from streamfs.message import Message
from streamfs.sources.address import Address
from streamfs.sources.field_map import FieldMap
from streamfs.sources.source import BATCH_BYTES, BATCH_MESSAGES, Delivery

try:
    import pika
    from pika import exceptions as faults
    from pika.adapters.utils.connection_workflow import AMQPConnectorException
except ImportError as error:
    raise MissingExtra("reading from RabbitMQ", "rabbitmq") from error

PREFETCH = 10_000
"""Enough to keep counting while a second's acknowledgements wait for the disk."""
_QUIET_SECONDS = 0.2
_PROBE_SECONDS = 5.0
_FAULTS = (faults.AMQPError, AMQPConnectorException, OSError)


class Connection(pika.Connection):  # type: ignore[misc]
    """pika's, closing the sockets of its event loop as well. Left alone, they pile up during an outage."""

    def __init__(self, parameters: Any) -> None:
        try:
            super().__init__(parameters, work_queue_maxsize=0)  # The prefetch bounds it.
        except _FAULTS:
            self._close_loop()
            raise

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._close_loop()

    def _close_loop(self) -> None:
        with suppress(AttributeError):  # These are not pika's public names.
            self._ioloop_thread.join(1)
            if not self._ioloop_thread.is_alive():
                self._connection.ioloop.close()


class _Link:
    """One connection and what came on it. Delivery tags mean nothing on another."""

    def __init__(self, parameters: Any) -> None:
        self.connection = Connection(parameters)
        self.channel: Any = None
        self.received: deque[tuple[int, Any, bytes, int]] = deque()
        self.arrived = threading.Event()
        self.consuming = self.cancelled = False
        self.heard_at = time.monotonic()

    def receive(self, _: object, method: Any, properties: Any, body: bytes) -> None:
        self.received.append((method.delivery_tag, properties, body, clock.now()))
        if not self.arrived.is_set():
            self.arrived.set()

    def cancel(self, *_: object) -> None:
        self.cancelled = True

    def wait(self, seconds: float) -> bool:
        self.arrived.clear()
        return bool(self.received) or self.arrived.wait(seconds)

    @property
    def alive(self) -> bool:
        return bool(self.connection.is_open and self.channel.is_open and not self.cancelled)


class RabbitMQ:
    def __init__(self, address: Address, field_map: FieldMap) -> None:
        self._address, self._field_map = address, field_map
        self._queue, self._prefetch = address.require("queue"), address.number("prefetch", PREFETCH, 65_535)
        self._parameters = _parameters(address)
        self._link: _Link | None = None
        self._run, self._unnamed = os.urandom(8).hex(), 0
        with self._translated(opening=True):
            self._connected()

    def read(self, wait: float) -> Delivery:
        with self._translated():
            link = self._connected()
            if not link.consuming:
                link.channel.basic_qos(prefetch_count=self._prefetch)
                link.channel.add_on_cancel_callback(link.cancel)
                link.channel.basic_consume(self._queue, link.receive)
                link.consuming = True
            if link.wait(wait):
                link.heard_at = time.monotonic()
            elif time.monotonic() > link.heard_at + _PROBE_SECONDS:
                # The broker tells no consumer when it deletes a queue that it takes to be down.
                link.cancelled |= not self._state(link).consumer_count
                link.heard_at = time.monotonic()
        messages: list[Message] = []
        size = tag = 0
        while link.received and len(messages) < BATCH_MESSAGES and size < BATCH_BYTES:
            tag, properties, body, received = link.received.popleft()
            messages.append(self._field_map.apply(self._message(properties, body, received)))
            size += len(body)
        return Delivery(messages, (link, tag) if messages else None, bool(link.received))

    def acknowledge(self, delivery: Delivery) -> None:
        link, tag = delivery.receipt or (None, 0)
        if link is self._link and link is not None:  # Otherwise the broker has already taken them back.
            with self._translated():
                link.channel.basic_ack(tag, multiple=True)

    def idle(self) -> bool:
        """Whether the queue has nothing ready. AMQP does not show what other consumers hold."""
        with self._translated():
            link = self._connected()
            # The count leaves out what is on its way here, so there must also be a silence, and a recount.
            return not (self._ready(link) or link.wait(_QUIET_SECONDS) or self._ready(link) or link.received)

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            with suppress(*_FAULTS):
                link.connection.close()
            link.received.clear()

    def _connected(self) -> _Link:
        if self._link is None:
            self._link = link = _Link(self._parameters)
            link.channel = link.connection.channel()
            self._ready(link)
        elif not self._link.alive:
            raise ConnectionError("the connection was lost, or the broker ended the subscription")
        return self._link

    def _ready(self, link: _Link) -> int:
        return int(self._state(link).message_count)

    def _state(self, link: _Link) -> Any:
        return link.channel.queue_declare(self._queue, passive=True).method

    def _message(self, properties: Any, body: bytes, received: int) -> Message:
        if properties.message_id:  # with a checksum, as producers often number theirs from 1 at each start
            origin = f"{self._queue}/{properties.message_id}#{zlib.crc32(body):08x}"
        else:
            self._unnamed += 1
            origin = f"{self._queue}/{self._run}:{self._unnamed}"
        stamp = (properties.headers or {}).get("timestamp_in_ms") or properties.timestamp
        if not isinstance(stamp, int) or stamp <= 0:
            return Message(body, origin, received)
        # The end of its second or millisecond, so that a finer time in the message is not cut back to it.
        unit = 1000 if stamp >= 10**11 else clock.SECOND
        return Message(body, origin, min((stamp + 1) * unit - 1, 1 << 62), received)

    @contextmanager
    def _translated(self, opening: bool = False) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            self.close()
            name, reason = self._address.name, self._address.scrub(_reason(error))
            if isinstance(error, faults.ProbableAuthenticationError | faults.AuthenticationError):
                raise StreamfsError(f"{name} refused the user or password") from error
            # Later on, a queue that is missing may be waiting for its node, or about to be declared again.
            lasting = isinstance(error, faults.ChannelClosedByBroker | faults.ProbableAccessDeniedError)
            raise (StreamfsError if lasting and opening else Unavailable)(
                f"cannot use {name}: {reason}"
            ) from error


def _parameters(address: Address) -> Any:
    heartbeat = address.number("heartbeat", 10, 3600)
    if address.options:
        raise InvalidOption(
            f"a RabbitMQ source has no option {min(address.options)!r}: "
            "it has queue, prefetch, heartbeat, cafile, certfile and keyfile"
        )
    try:
        parameters = pika.URLParameters(address.base)
    except ValueError:
        raise InvalidOption("a RabbitMQ source has the form amqp://host:5672/vhost?queue=NAME") from None
    parameters.heartbeat, parameters.client_properties = heartbeat, {"connection_name": "streamfs"}
    if address.tls:
        files = address.tls_files
        try:
            context = ssl.create_default_context(cafile=files.get("cafile"))
            if "certfile" in files:
                context.load_cert_chain(files["certfile"], files.get("keyfile"), password="")
        except OSError as error:
            raise InvalidOption(f"the source's TLS files cannot be used: {error}") from error
        parameters.ssl_options = pika.SSLOptions(context, parameters.host)
        if "certfile" in files and not address.user:
            parameters.credentials = pika.credentials.ExternalCredentials()
    return parameters


def _reason(error: BaseException) -> str:
    """pika wraps the cause of a failure to connect several times over."""
    inner = [*getattr(error, "exceptions", ()), getattr(error, "exception", None), *error.args]
    causes = [one for one in inner if isinstance(one, BaseException)]
    return _reason(causes[-1]) if causes else getattr(error, "reply_text", "") or str(error) or repr(error)
