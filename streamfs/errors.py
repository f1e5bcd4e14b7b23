"""The exceptions that streamfs raises. Each message names the cause and, where there is one, the remedy."""


class StreamfsError(Exception):
    """The root of every streamfs exception."""


class InvalidOption(StreamfsError, ValueError):
    """A setting or query option has a value that cannot be used."""


class NoSuchLabel(InvalidOption):
    """No document in the period has the label."""


class InvalidDocument(StreamfsError, ValueError):
    """One message cannot be counted. The others are not affected."""


class InvalidFile(StreamfsError):
    """A whole file cannot be read, or is ambiguous."""


class NoSuchCollection(StreamfsError, LookupError):
    """The collection was never created, or has been dropped."""


class Unavailable(StreamfsError):
    """A server is unreachable, loading or full. The same call may succeed later."""


class MissingExtra(StreamfsError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the {extra} extra: in the checkout, run pip install '.[{extra}]'")
