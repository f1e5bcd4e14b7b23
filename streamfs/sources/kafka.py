"""Kafka topics, read through a consumer group.

An offset is handed to librdkafka only once its message is counted, and librdkafka commits what it was handed:
in the background, before a rebalance, and on closing. What a rebalance catches between the two is delivered
again to the partition's next owner, and the ledger counts it once.
"""

import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from streamfs import clock
from streamfs.errors import InvalidDocument, InvalidOption, MissingExtra, StreamfsError, Unavailable
from streamfs.message import Message
from streamfs.sources.address import Address
from streamfs.sources.field_map import FieldMap
from streamfs.sources.source import BATCH_BYTES, BATCH_MESSAGES, Delivery

try:
    from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
except ImportError as error:
    raise MissingExtra("reading from Kafka", "kafka") from error

log = logging.getLogger("streamfs")
_TIMEOUT = 10.0
_TLS = {"cafile": "ssl.ca.location", "certfile": "ssl.certificate.location", "keyfile": "ssl.key.location"}
_FIXED = {"enable.auto.commit": True, "enable.auto.offset.store": False, "enable.partition.eof": True}
_DENIED = (
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
)
# To read on past one of these would skip messages.
_UNREADABLE = (KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED)


def configuration(address: Address, group: str) -> dict[str, Any]:
    """librdkafka's settings. An option with a dot in its name is one of them."""
    options = address.options
    config: dict[str, Any] = {
        "bootstrap.servers": address.hosts,
        "group.id": options.pop("group", "") or group,
        "client.id": "streamfs",
        "auto.offset.reset": address.choice("start", "earliest", "latest"),
        "auto.commit.interval.ms": 200,
        "fetch.queue.backoff.ms": 10,  # By default a full prefetch queue stops fetching for a second.
        "security.protocol": ("sasl_" if address.user else "") + ("ssl" if address.tls else "plaintext"),
        **{_TLS[name]: path for name, path in address.tls_files.items()},
    }
    if options.get("group.protocol") != "consumer":  # Under that protocol the broker sets these.
        config |= {"session.timeout.ms": 10_000, "heartbeat.interval.ms": 1000}
    if address.user:
        config |= {"sasl.username": address.user, "sasl.password": address.password}
        if "sasl.mechanisms" not in options:  # PLAIN sends the password itself.
            config["sasl.mechanism"] = "PLAIN" if address.tls else "SCRAM-SHA-512"
    for name in options:
        if name in _FIXED:
            raise InvalidOption(f"{name} cannot be set: offsets must follow the counts")
        if "." not in name:
            raise InvalidOption(
                f"a Kafka source has no option {name!r}: it has group, start, key_as_id, cafile, certfile, "
                "keyfile, and librdkafka's own"
            )
    return config | options | _FIXED


class Kafka:
    def __init__(self, address: Address, group: str, field_map: FieldMap) -> None:
        self._address, self._field_map = address, field_map
        self._topics = [topic for topic in address.path.rstrip("/").split(",") if topic]
        if not self._topics:
            raise InvalidOption("the source does not name its topic: the form is kafka://host:9092/topic")
        self._key_as_id = address.choice("key_as_id", "false", "true") == "true"
        self._errors: list[KafkaError] = []
        self._subscribed = self._warned = False
        config = configuration(address, group) | {"error_cb": self._errors.append, "log_level": 0}
        try:
            self._consumer = Consumer(config)
        except KafkaException as error:
            raise InvalidOption(f"the source's options: {address.scrub(error.args[0].str())}") from None
        try:
            self._cluster = self._connect()
        except StreamfsError:
            self._consumer.close()
            raise

    def read(self, wait: float) -> Delivery:
        messages: list[Message] = []
        offsets: dict[tuple[str, int], int] = {}
        size, more = 0, False
        with self._translated():
            if not self._subscribed:
                self._consumer.subscribe(self._topics)
                self._subscribed = True
            first = self._consumer.poll(wait)
        records: list[Any] = [] if first is None else [first]
        while records:
            for record in records:
                if (error := record.error()) is None:
                    messages.append(self._message(record))
                    offsets[record.topic(), record.partition()] = record.offset() + 1
                    size += len(record)
                elif error.code() == KafkaError._PARTITION_EOF:  # It lies past any transaction markers.
                    offsets[record.topic(), record.partition()] = record.offset()
                else:
                    self._errors.append(error)
            if more := len(messages) >= BATCH_MESSAGES or size >= BATCH_BYTES:
                break
            room = min(BATCH_MESSAGES - len(messages), 8 * len(messages) + 8, 250)
            try:
                records = self._consumer.consume(room, 0)
            except KafkaException as failure:  # What is already taken must still be delivered.
                self._errors.append(failure.args[0])
                break
        self._warned &= not offsets
        self._report_errors()
        return Delivery(messages, offsets, more)

    def acknowledge(self, delivery: Delivery) -> None:
        for (topic, partition), offset in delivery.receipt.items():
            with suppress(KafkaException):  # The partition is no longer ours.
                self._consumer.store_offsets(offsets=[TopicPartition(topic, partition, offset)])

    def idle(self) -> bool:
        """Whether the group's committed offsets have reached the end of every partition."""
        consumer = self._consumer
        with self._translated():
            for topic in self._topics:
                numbers = consumer.list_topics(topic, _TIMEOUT).topics[topic].partitions
                if not numbers:
                    return False
                for partition in consumer.committed([TopicPartition(topic, n) for n in numbers], _TIMEOUT):
                    ends = consumer.get_watermark_offsets(partition, _TIMEOUT)
                    if ends is None or max(ends[0], partition.offset) < ends[1]:
                        return False
        return True

    def close(self) -> None:
        with suppress(KafkaException):
            self._consumer.close()

    def _connect(self) -> int:
        """Check the brokers and the topics, and return a checksum of the cluster's id."""
        for _ in range(round(_TIMEOUT)):
            with suppress(KafkaException):
                found = [self._consumer.list_topics(topic, 1) for topic in self._topics]
                break
            self._consumer.poll(0)  # to hear why
            if any(error.code() in (*_DENIED, KafkaError._SSL) for error in self._errors):
                raise self._failure()
        else:
            raise self._failure()
        for topic, metadata in zip(self._topics, found, strict=True):
            if (error := metadata.topics[topic].error) and error.code() != KafkaError.LEADER_NOT_AVAILABLE:
                raise StreamfsError(f"cannot read {topic!r} at {self._address.hosts}: {error.str()}")
        self._errors.clear()
        return zlib.crc32(str(found[0].cluster_id).encode())

    def _message(self, record: Any) -> Message:
        value, offset, millisecond = record.value(), record.offset(), record.timestamp()[1]
        # Offsets start again in a topic that is created again, and repeat in another cluster.
        check = zlib.crc32(value or b"", (self._cluster ^ millisecond) & 0xFFFFFFFF)
        origin = f"{record.topic()}/{record.partition()}/{offset}#{check:08x}"
        arrival = min(millisecond * 1000, 1 << 62) if millisecond > 0 else clock.now()
        key = record.key() if self._key_as_id else None
        imposed = {"id": key.decode(errors="backslashreplace")} if key else {}
        if value is not None:
            return self._field_map.apply(Message(value, origin, arrival, offset), **imposed)
        if imposed:
            return Message({**imposed, "delete": True}, origin, arrival, offset)
        reason = "a tombstone deletes only if it has a key, and the source has key_as_id=true"
        return Message(InvalidDocument(reason), origin, arrival, offset)

    def _report_errors(self) -> None:
        """librdkafka recovers from most errors by itself, so those are only mentioned, once an outage."""
        for error in self._errors:
            if error.fatal() or error.code() in _DENIED + _UNREADABLE:
                raise StreamfsError(self._describe(error))
        if self._errors and not self._warned:
            log.warning("%s; waiting", self._describe(self._errors[0]))
            self._warned = True
        self._errors.clear()

    def _failure(self) -> StreamfsError:
        causes = [error for error in self._errors if error.code() != KafkaError._ALL_BROKERS_DOWN]
        return self._translation(causes[-1] if causes else KafkaError(KafkaError._TIMED_OUT))

    def _translation(self, error: KafkaError) -> StreamfsError:
        lasting = error.fatal() or error.code() in _DENIED
        return (StreamfsError if lasting else Unavailable)(self._describe(error))

    def _describe(self, error: KafkaError) -> str:
        return f"cannot use {self._address.name}: {self._address.scrub(error.str())}"

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self._translation(error.args[0]) from error
