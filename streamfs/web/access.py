"""Who may make a request."""

import hmac
import ipaddress
import re
from functools import lru_cache
from typing import Literal

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from streamfs.errors import InvalidOption

Right = Literal["none", "read", "write"]


class Access:
    """With a token, requests must carry one. With none, they must come from this machine's own user."""

    def __init__(self, token: str | None = None, read_token: str | None = None) -> None:
        self._write, self._read = _checked(token), _checked(read_token)
        if self._write and self._write == self._read:
            raise InvalidOption("the token and the read-only token are the same: give two different ones")
        self.has_token = bool(self._write or self._read)

    def check_address(self, host: str) -> None:
        if not self.has_token and not is_loopback(host):
            raise InvalidOption(
                f"other machines can reach {host or 'every address'}, so it needs a token: "
                "set STREAMFS_TOKEN, STREAMFS_READ_TOKEN or both"
            )

    def check(self, headers: Headers, right: Right) -> None:
        if right == "none":
            return
        if not self.has_token:
            _refuse_other_sites(headers)
            return
        # A browser never adds this header by itself, so another site's request cannot have it.
        scheme, _, given = headers.get("authorization", "").partition(" ")
        token = given.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
        if token and hmac.compare_digest(token, self._write):
            return
        if not (token and hmac.compare_digest(token, self._read)):
            reason = "the token is wrong" if token else "send a token, as Authorization: Bearer TOKEN"
            raise HTTPException(401, reason, {"www-authenticate": "Bearer"})
        if right == "write":
            raise HTTPException(403, "this token is read-only")


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _refuse_other_sites(headers: Headers) -> None:
    host = headers.get("host", "localhost")
    # A site can point its own name at 127.0.0.1. Its requests then count as same-origin, but show that name.
    if not is_loopback(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]):
        raise HTTPException(403, "with no token, the server answers only as localhost: set STREAMFS_TOKEN")
    site, origin = headers.get("sec-fetch-site", "none"), headers.get("origin")
    if site not in ("none", "same-origin") or origin not in (None, f"http://{host}"):
        raise HTTPException(403, "requests from other web sites are refused")


def _checked(token: str | None) -> bytes:
    token = (token or "").strip()  # A secret that is made from a file often ends in a newline.
    if not re.fullmatch("[!-~]*", token):
        raise InvalidOption("a token may hold only ASCII letters, digits and punctuation")
    return token.encode()
