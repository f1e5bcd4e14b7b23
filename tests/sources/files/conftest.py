from collections import namedtuple

import msgpack
import pytest

from streamfs import document
from streamfs.errors import InvalidDocument
from streamfs.sources.files import FileOptions, FileReader

Result = namedtuple("Result", "documents bad pairs ids skipped")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read():
    """Read files as ingest does. Bad rows map the end of their origin to the reason."""

    def read(*paths, **options):
        reader = FileReader(paths, FileOptions(**options))
        documents, bad = [], {}
        for message in reader:
            if isinstance(message.payload, InvalidDocument):
                bad[message.origin.rpartition("/")[2]] = str(message.payload)
            else:
                assert set(message.payload) <= {"id", "text", "html", "tokens", "labels", "time", "delete"}
                packed = msgpack.packb(message.payload, datetime=True)
                documents.append(document.parse(msgpack.unpackb(packed, timestamp=3)))
        assert reader.bytes_total in (None, reader.bytes_read)
        pairs = [(one.text, *one.labels) for one in documents]
        return Result(documents, bad, pairs, [one.id for one in documents], reader.skipped)

    return read
