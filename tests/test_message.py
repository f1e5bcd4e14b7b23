import struct

import msgpack
import pytest

from streamfs import InvalidDocument, limits
from streamfs.message import decode


def array(length):
    return b"\xdd" + struct.pack(">I", length)


@pytest.mark.parametrize("size", [10, 100_000])
def test_msgpack_and_json_give_the_same_fields(size):
    fields = {"text": "a" * size, "labels": ["x"]}
    assert decode(msgpack.packb(fields)) == decode(str(fields).replace("'", '"').encode()) == fields


def test_too_many_arrays_are_refused():
    count = limits.CONTAINERS + 1
    with pytest.raises(InvalidDocument, match="limit of 1,000,000 arrays"):
        decode(b"\x81\xa1a" + array(count) + b"\x90" * count)


def test_arrays_that_claim_more_than_they_hold_are_refused():
    with pytest.raises(InvalidDocument, match="not valid msgpack"):
        decode(b"\x81\xa1a" + array(8_000_000) * 1000 + bytes(8_000_000))
