"""The contract between a queue and the worker."""

from typing import Any, NamedTuple, Protocol

from streamfs.message import Message

BATCH_MESSAGES = 1000
BATCH_BYTES = 4 << 20


class Delivery(NamedTuple):
    """Messages taken from a queue together."""

    messages: list[Message]
    receipt: Any = None
    """Whatever the source needs to acknowledge them."""
    more: bool = False
    """The batch was cut short by its size, so more is probably waiting."""


class Source(Protocol):
    """An at-least-once queue. One thread calls it. A method raises Unavailable when a retry may help."""

    def read(self, wait: float) -> Delivery:
        """Take what is already waiting, up to about a batch; if nothing is, wait this many seconds."""

    def acknowledge(self, delivery: Delivery) -> None:
        """Release a delivery whose counts are stored. Deliveries are released in the order they were read."""

    def idle(self) -> bool:
        """Whether nothing is waiting, and nothing is held unacknowledged by any worker."""

    def close(self) -> None:
        """Hand back what was not acknowledged, and disconnect."""
