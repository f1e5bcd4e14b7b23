"""What is fixed when a collection is created."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from streamfs import clock
from streamfs.errors import InvalidOption
from streamfs.text.analyser import Analyser, StopWords

MAX_SHARDS = 4096


@dataclass(frozen=True)
class Settings:
    """Durations are in microseconds. ``Settings.create`` takes them as users write them."""

    analyser: Analyser = field(default_factory=Analyser.create)
    shards: int = 1
    bucket: int = 86_400 * clock.SECOND
    retention: int | None = None
    hierarchy: str | None = None

    def __post_init__(self) -> None:
        if type(self.shards) is not int or not 1 <= self.shards <= MAX_SHARDS:
            raise InvalidOption(f"shards is {self.shards!r}: give a whole number from 1 to {MAX_SHARDS}")
        if self.bucket < clock.SECOND:
            raise InvalidOption("the bucket must be at least 1s")
        if self.retention is not None and self.retention < self.bucket:
            raise InvalidOption(
                f"the retention must be at least a bucket ({clock.format_duration(self.bucket)})"
            )
        if self.hierarchy == "":
            raise InvalidOption("hierarchy is the text between the levels of a label, such as /")

    @classmethod
    def create(
        cls,
        *,
        shards: int = 1,
        bucket: clock.Duration = "1d",
        retention: clock.Duration | None = None,
        hierarchy: str | None = None,
        stop_words: StopWords = "en,zh",
        stem: str | None = None,
        ngrams: int = 1,
    ) -> "Settings":
        return cls(
            Analyser.create(stop_words, stem, ngrams),
            shards,
            clock.parse_duration(bucket, "bucket"),
            None if retention is None else clock.parse_duration(retention, "retention"),
            hierarchy,
        )

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Settings":
        return cls(**{**stored, "analyser": Analyser.from_dict(stored["analyser"])})

    def to_dict(self) -> dict[str, Any]:
        return {**{f.name: getattr(self, f.name) for f in fields(self)}, "analyser": self.analyser.to_dict()}

    def difference(self, other: "Settings", names: Iterable[str]) -> str:
        """In words, how the named settings differ from another's. It is empty if they do not."""
        mine, theirs = self.describe(), other.describe()
        same_words = self.analyser.stop_words == other.analyser.stop_words
        return "; ".join(
            "other stop words" if name == "stop_words" else f"{name} is {mine[name]}, not {theirs[name]}"
            for name in sorted(names)
            if (not same_words if name == "stop_words" else mine[name] != theirs[name])
        )

    def describe(self) -> dict[str, Any]:
        """The settings under the names that ``create`` takes, with the number of stop words for the list."""
        return {
            "shards": self.shards,
            "bucket": clock.format_duration(self.bucket),
            "retention": self.retention and clock.format_duration(self.retention),
            "hierarchy": self.hierarchy,
            "stop_words": len(self.analyser.stop_words),
            "stem": self.analyser.stem,
            "ngrams": self.analyser.ngrams,
        }
