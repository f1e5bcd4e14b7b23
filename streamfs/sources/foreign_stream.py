"""Someone else's Redis stream, on any server. It is read through a group of our own, and never trimmed."""

from urllib.parse import urlencode

from streamfs import clock
from streamfs.errors import InvalidOption, StreamfsError
from streamfs.sources.address import Address
from streamfs.sources.field_map import FieldMap
from streamfs.sources.redis_stream import CLAIM_SECONDS, RedisStream
from streamfs.sources.source import Delivery
from streamfs.store.server import Server

_TLS = {"cafile": "ssl_ca_certs", "certfile": "ssl_certfile", "keyfile": "ssl_keyfile"}
_PASSED_ON = ("db", "username", "password", "ssl_", "socket_")


class ForeignStream(RedisStream):
    def __init__(self, address: Address, group: str, field_map: FieldMap) -> None:
        options = address.options
        key, group = address.require("stream"), options.pop("group", "") or group
        field, claim = options.pop("field", "doc"), address.number("claim", round(CLAIM_SECONDS), 86_400)
        if unknown := [name for name in options if not name.startswith(_PASSED_ON)]:
            raise InvalidOption(
                f"a Redis source has no option {unknown[0]!r}: it has stream, group, field, claim, cafile, "
                "certfile, keyfile, db, and redis-py's own for TLS and sockets"
            )
        options |= {_TLS[name]: path for name, path in address.tls_files.items()}
        server = Server(f"{address.base}?{urlencode(options)}" if options else address.base)
        super().__init__(server, key, group, claim_seconds=claim)
        self._field, self._field_map = field.encode(), field_map
        self._lists, self._page = field_map.lists, field_map.page
        # Entry ids come from a clock, so streams of one name on two servers share them.
        database = "/".join(filter(None, (address.path, options.get("db")))) or 0
        self._prefix = f"{address.hosts}/{database}/{key}"
        try:
            if server.call("TYPE", key) != b"stream":
                raise StreamfsError(f"there is no stream {key!r} at {server.name}")
        except StreamfsError:
            server.close()
            raise

    def read(self, wait: float) -> Delivery:
        delivery, now = super().read(wait), clock.now()
        # A producer may choose entry ids that are not times. They still order its versions.
        dated = (one if one.arrival <= now else one._replace(stamp=now) for one in delivery.messages)
        return delivery._replace(messages=list(map(self._field_map.apply, dated)))

    def close(self) -> None:
        super().close()
        self.server.close()
