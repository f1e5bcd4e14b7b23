"""The URL of a queue. It may hold secrets, so no error quotes it."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from streamfs.errors import InvalidOption

_SCHEMES = ("kafka", "kafkas", "amqp", "amqps", "redis", "rediss", "unix")
_HOST = re.compile(r"([\w.\-]+|\[[\w:.%]+\])(:\d{1,5})?")
_SECRET = re.compile(r"password|secret|passphrase|pem|config")
_TLS_FILES = ("cafile", "certfile", "keyfile")


class Address:
    """A source takes the ``options`` that it knows, and refuses or passes on the rest."""

    def __init__(self, url: str) -> None:
        self.scheme = url.strip().partition("://")[0].lower()
        if self.scheme not in _SCHEMES:
            raise InvalidOption(f"the source must start with one of {', '.join(f'{s}://' for s in _SCHEMES)}")
        self.kind, self.tls = self.scheme.removesuffix("s"), self.scheme in ("kafkas", "amqps", "rediss")
        try:
            parts = urlsplit(url.strip())
            self.hosts = parts.netloc.rpartition("@")[2]
            named = self.scheme == "unix" or all(map(_HOST.fullmatch, self.hosts.split(",")))
            # Either mark, out of place, is the rest of a password whose start would be read as the host.
            if not named or "#" in url or "@" in parts.path + parts.query:
                raise ValueError
        except ValueError:
            raise InvalidOption(
                f"the source is not a valid URL: the form is {self.scheme}://user:password@host:port/..., "
                "with any / # ? or @ in the password or an option percent-encoded"
            ) from None
        self.base = f"{self.scheme}://{parts.netloc}{parts.path}"
        """The URL without its options, but with its password."""
        self.name = f"{self.scheme}://{self.hosts}{parts.path}"
        self.path = unquote(parts.path.removeprefix("/"))
        self.user, self.password = unquote(parts.username or ""), unquote(parts.password or "")
        pairs = (pair.partition("=") for pair in parts.query.split("&") if pair)
        self.options = {unquote(name): unquote(value) for name, _, value in pairs}
        self._secrets = [self.password, *(v for name, v in self.options.items() if _SECRET.search(name))]
        self.tls_files = {name: self.options.pop(name) for name in _TLS_FILES if name in self.options}
        for name, path in self.tls_files.items():
            if not self.tls:
                raise InvalidOption(
                    f"{name} needs TLS: start the source with kafkas://, amqps:// or rediss://"
                )
            if not Path(path).is_file():
                raise InvalidOption(f"the source's {name}, {path}, is not a file")

    def __repr__(self) -> str:
        return f"Address({self.name!r})"

    def require(self, option: str) -> str:
        if value := self.options.pop(option, ""):
            return value
        raise InvalidOption(f"the source does not name its {option}: add ?{option}=NAME")

    def number(self, option: str, default: int, most: int) -> int:
        value = self.options.pop(option, str(default))
        if not re.fullmatch(r"[0-9]{1,9}", value) or not 1 <= int(value) <= most:
            raise InvalidOption(f"the source's {option} must be a whole number from 1 to {most:,}")
        return int(value)

    def choice(self, option: str, *choices: str) -> str:
        """The first choice is the default."""
        if (value := self.options.pop(option, choices[0]).lower()) not in choices:
            raise InvalidOption(f"the source's {option} must be {' or '.join(choices)}")
        return value

    def scrub(self, reason: object) -> str:
        """A library's message, with none of the URL's secrets."""
        text = str(reason)
        for secret in filter(None, self._secrets):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "...", text)
        return text
