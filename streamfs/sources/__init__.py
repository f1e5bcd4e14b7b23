"""Where messages come from: queues and files."""

from typing import TYPE_CHECKING, Any

from streamfs.errors import InvalidOption

if TYPE_CHECKING:
    from streamfs.sources.source import Source


def open_source(url: str, collection: str = "default", **fields: Any) -> "Source":
    """Connect to the Kafka topic, RabbitMQ queue or Redis stream that a URL names.

    Parameters
    ----------
    collection
        Names the default consumer group, so that two collections each get every message.
    fields
        Those of ``FieldMap``, such as ``text="body"``, for messages that are not in streamfs's own form.
    """
    from streamfs.sources.address import Address
    from streamfs.sources.field_map import PARTS, FieldMap

    if unknown := fields.keys() - PARTS:
        raise InvalidOption(f"{min(unknown)!r} is not a part to map: those are {', '.join(PARTS)}")
    address, field_map, group = Address(url), FieldMap(**fields), f"streamfs-{collection}"
    if address.kind == "kafka":
        from streamfs.sources.kafka import Kafka

        return Kafka(address, group, field_map)
    if address.kind == "amqp":
        from streamfs.sources.rabbitmq import RabbitMQ

        return RabbitMQ(address, field_map)
    from streamfs.sources.foreign_stream import ForeignStream

    return ForeignStream(address, group, field_map)
