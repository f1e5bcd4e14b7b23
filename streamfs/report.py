"""What a write did."""

from dataclasses import dataclass, field

OUTCOMES = ("added", "replaced", "unchanged", "deleted", "stale", "expired", "unlabelled", "refused")
_MOST_ERRORS = 100


@dataclass
class Report:
    """How many documents had each outcome."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    """The same document was already counted, or a deleted id was not."""
    deleted: int = 0
    stale: int = 0
    """A newer version was already counted."""
    expired: int = 0
    """Older than the collection's retention."""
    unlabelled: int = 0
    refused: int = 0
    errors: list[tuple[str, str]] = field(default_factory=list)
    """The origin and reason of the first 100 refused documents."""

    @property
    def total(self) -> int:
        return sum(self.to_dict().values())

    def merge(self, other: "Report") -> "Report":
        for outcome in OUTCOMES:
            self.__dict__[outcome] += other.__dict__[outcome]
        self.errors += other.errors[: _MOST_ERRORS - len(self.errors)]
        return self

    def to_dict(self) -> dict[str, int]:
        return {outcome: getattr(self, outcome) for outcome in OUTCOMES}

    def __str__(self) -> str:
        return (
            ", ".join(f"{count:,} {name}" for name, count in self.to_dict().items() if count)
            or "no documents"
        )
