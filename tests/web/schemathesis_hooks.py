"""Teaches Schemathesis to send msgpack."""

import msgpack
import schemathesis


@schemathesis.serializer("application/msgpack")
def pack(_, value):
    if isinstance(value, bytes):
        return value
    # What msgpack has no form for, such as a number beyond 64 bits, goes as text.
    return msgpack.packb(value, default=str, unicode_errors="surrogatepass")
