"""Someone else's Redis stream, and TLS and users for it and for the store."""

from contextlib import closing

import pytest
import redis

from streamfs import Collection, StreamfsError
from streamfs.sources import open_source
from tests.servers import Valkey, free_port, program, wait_until
from tests.sources.brokers import PASSWORD
from tests.sources.queues import Stream
from tests.sources.traffic import consuming, encoded

PAGES = encoded({"text": "wheat", "label": "grain"}, {"text": "rates", "label": "money"})


def test_it_is_never_trimmed_and_each_collection_gets_all_of_it(make_collection, stream, other_valkey):
    stream.send(PAGES)
    for collection in (make_collection(), make_collection()):
        assert collection.consume(f"{other_valkey.url}?stream={stream.key}", until_idle=True).added == 2
    assert other_valkey.client.xlen(stream.key) == 2


def test_plain_fields_and_another_payload_field_are_read(collection, stream, other_valkey):
    other_valkey.client.xadd(stream.key, {"body": "wheat", "tags": '["grain", "trade"]'})
    other_valkey.client.xadd(stream.key, {"json": '{"body": "rates", "tags": "money"}'})
    collection.consume(f"{stream.url}&field=json", until_idle=True, text="body", label="tags")
    assert collection.stats()["labels"] == {"grain": 1, "trade": 1, "money": 1}


def test_streams_of_one_name_in_other_places_have_other_documents(collection, valkey, other_valkey):
    for url in (f"{valkey.url}?db=1", f"{other_valkey.url}?db=1", f"{other_valkey.url}?db=2"):
        with redis.Redis.from_url(url) as client:
            client.xadd("pages", {"doc": PAGES[0]}, id="1-1")
            assert collection.consume(f"{url}&stream=pages", until_idle=True).added == 1
            client.delete("pages")


def test_it_may_be_in_a_cluster(collection, cluster):
    with closing(Stream.foreign(cluster.url)) as stream:
        stream.send(PAGES)
        assert collection.consume(stream.url, until_idle=True).added == 2 and stream.left() == 0


def test_a_restart_of_its_server_is_waited_out(collection, caplog):
    with (
        Valkey(appendfsync="always") as server,
        closing(Stream.foreign(server.url)) as stream,
        consuming(collection, stream.url),
    ):
        stream.send(PAGES)
        wait_until(lambda: stream.left() == 0)
        server.kill()
        wait_until(lambda: "waiting" in caplog.text)
        server.start()
        stream.send(PAGES, confirm=("PING",))
        wait_until(lambda: collection.stats()["documents"] == 4)


def test_a_stream_that_does_not_exist_is_not_created(other_valkey):
    with pytest.raises(StreamfsError, match="no stream 'mistyped'"):
        open_source(f"{other_valkey.url}?stream=mistyped")
    assert not other_valkey.client.exists("mistyped")


@pytest.fixture(scope="module")
def guarded(certificates):
    """A server that wants TLS, a client certificate and a user, and its URL with no options."""
    files = {"ca_cert": "ca.pem", "cert": "server.pem", "key": "server.key"}
    options = {f"tls_{name}_file": certificates / file for name, file in files.items()}
    with Valkey(program("redis-server"), tls_port=(port := free_port()), **options) as server:
        rules = "on", f">{PASSWORD}", "~streamfs:*", "~pages", "+@all", "-@dangerous", "+info"
        server.client.execute_command("ACL", "SETUSER", "client", *rules)
        server.client.xadd("pages", {"doc": PAGES[0]})
        yield f"rediss://client:{PASSWORD}@127.0.0.1:{port}"


def test_the_store_and_the_source_take_tls_and_a_limited_user(guarded, certificates):
    ca, certificate, key = (certificates / name for name in ("ca.pem", "client.pem", "client.key"))
    with Collection(url=f"{guarded}?ssl_ca_certs={ca}&ssl_certfile={certificate}&ssl_keyfile={key}") as one:
        source = f"{guarded}?stream=pages&cafile={ca}&certfile={certificate}&keyfile={key}"
        assert one.consume(source, until_idle=True).added == 1
        assert one.stats()["documents"] == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("ca.pem", "other.pem"), "verify failed"),
        ((PASSWORD, f"{PASSWORD}x"), "refused the user or password"),
        (("stream=pages", "stream=private"), "permissions"),
    ],
)
def test_a_server_or_a_user_that_is_not_trusted_is_refused(guarded, certificates, change, cause):
    files = f"cafile={certificates}/ca.pem&certfile={certificates}/client.pem"
    with pytest.raises(StreamfsError, match=cause) as caught:
        open_source(f"{guarded}?stream=pages&{files}&keyfile={certificates}/client.key".replace(*change))
    assert PASSWORD not in str(caught.value)
