"""A value that is fetched from Redis again and again, and outlasts an outage."""

import logging
import os
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from streamfs.errors import InvalidOption, StreamfsError

log = logging.getLogger("streamfs")
PATIENCE = 0.25
"""The seconds that a caller with a value in hand waits for a newer one."""

_Value = TypeVar("_Value")


class _Attempt(threading.Thread, Generic[_Value]):
    def __init__(self, fetch: Callable[[], _Value]) -> None:
        super().__init__(name="streamfs-follower", daemon=True)
        self.fetch, self.began, self.process = fetch, time.time(), os.getpid()
        self.outcome: _Value | Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self.outcome = self.fetch()
        except Exception as error:
            self.outcome = error
        self.ended = time.monotonic()


class Live(Generic[_Value]):
    """Fetches run in a thread, one at a time, so a server that hangs does not hang the caller."""

    def __init__(self, fetch: Callable[[], _Value], every: float, fetched: float | None = None) -> None:
        """``fetched`` is when a value that the caller already has was current."""
        if not (isinstance(every, int | float) and every >= 0):
            raise InvalidOption(f"every is {every!r}: give a number of seconds from 0")
        self.fetched = fetched
        self.error: StreamfsError | None = None
        """Why the last attempt failed, if it did."""
        self._fetch, self._every, self._due = fetch, every, 0.0
        self._attempt: _Attempt[_Value] | None = None

    @property
    def age(self) -> float:
        """Seconds since the value was last known to be current."""
        return float("inf") if self.fetched is None else max(time.time() - self.fetched, 0.0)

    @property
    def is_due(self) -> bool:
        """Whether ``poll`` has anything to do."""
        return self._attempt is not None or time.monotonic() >= self._due

    def poll(self) -> _Value | None:
        """A newer value, if one is due and is there in time. Only the first fetch raises or keeps waiting."""
        if not self.is_due:
            return None
        return self._get(0 if self._attempt or self.error else PATIENCE)

    def refresh(self) -> _Value | None:
        """The value as it is now, or None if it cannot be had. In a known outage it waits only briefly."""
        patience = PATIENCE if self.error else None
        earlier = self._get(patience) if self._attempt else None
        if self._attempt:
            return None
        newest = self._get(PATIENCE if self.error else None)
        return earlier if newest is None else newest

    def failed(self, error: StreamfsError) -> None:
        """Note an outage, and log its beginning."""
        if self.error is None:
            log.warning("keeping the last vocabulary, %.0f s old: %s", self.age, error)
        self.error = error

    def _get(self, patience: float | None) -> _Value | None:
        outcome: _Value | Exception | None
        if self.fetched is None:
            began, outcome, ended = time.time(), self._fetch(), time.monotonic()
        else:
            if self._attempt is None or self._attempt.process != os.getpid():  # A fork leaves threads behind.
                self._attempt = _Attempt(self._fetch)
            self._attempt.join(patience)
            if self._attempt.is_alive():
                return None
            began, outcome, ended = self._attempt.began, self._attempt.outcome, self._attempt.ended
            self._attempt = None
        self._due = ended + self._every
        if isinstance(outcome, StreamfsError):
            self.failed(outcome)
            self._due = max(self._due, ended + PATIENCE)
            return None
        if isinstance(outcome, Exception):
            raise outcome
        self.fetched, self.error = began, None
        return outcome
