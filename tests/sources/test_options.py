"""The URL of a source, and fields that are mapped."""

import json

import pytest

from streamfs import InvalidOption, StreamfsError
from streamfs.document import parse
from streamfs.message import Message, decode
from streamfs.sources import open_source
from streamfs.sources.field_map import FieldMap
from tests.servers import free_port
from tests.sources.brokers import PASSWORD
from tests.sources.traffic import encoded

ARTICLE = {
    "id": 7,
    "text": "a summary",
    "time": "teatime",
    "page": {"link": "https://example.org/a", "title": "Wheat", "body": "exports rose"},
    "tags": [{"name": "grain"}, {"name": "trade"}],
}


def mapped(fields, **parts):
    return parse(decode(FieldMap(**parts).apply(Message(json.dumps(fields).encode(), "here", 0)).payload))


def test_mapped_fields_follow_paths_and_hide_the_usual_ones():
    one = mapped(ARTICLE, text=["page.title", "page.body"], label="tags.name", id="page.link", time="none")
    assert one[:4] == ("https://example.org/a", ("grain", "trade"), None, "Wheat\nexports rose")
    assert mapped({"a.b": "dotted", "url": "u"}, text="a.b", id="none")[:4] == (None, (), None, "dotted")
    assert mapped({"key": "k", "gone": True}, id="key", delete="gone").delete


def test_a_missing_field_is_refused_with_the_fields_that_there_are():
    with pytest.raises(StreamfsError, match=r"no content.*page, tags"):
        mapped(ARTICLE, text="page.bodi", time="none")


@pytest.mark.parametrize("workers", [1, 2])
def test_the_command_consumes_an_existing_topic_as_it_is(collection, topic, command, workers):
    topic.send(encoded(ARTICLE))
    fields = "--text-field page.title --text-field page.body --label-field tags.name --time-field none"
    options = "--source", topic.url, "--workers", workers, "--until-idle", *fields.split()
    assert command.json("consume", *options, on=collection)["added"] == 1
    assert {row.term for row in collection.counts()} == {"", "wheat", "exports", "rose"}


def test_a_stream_with_no_labels_is_pointed_out(collection, stream, caplog):
    stream.send(encoded({"text": "wheat", "category": "grain"}))
    assert collection.consume(stream.url, until_idle=True).unlabelled == 1
    assert "their fields are: text, category" in caplog.text


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://user:{password}@{place}", "must start with"),
        ("kafka://user:{password}/x@{place}/pages", "percent-encoded"),
        ("amqp://user:{password}#x@{place}?queue=pages", "percent-encoded"),
        ("kafka://user:{password}@{place}", "does not name its topic"),
        ("amqp://user:{password}@{place}", "does not name its queue"),
        ("redis://user:{password}@{place}", "does not name its stream"),
        ("amqp://user:{password}@{place}?queue=pages&prefetch=0", "from 1 to 65,535"),
        ("amqp://user:{password}@{place}?queue=pages&cafile=ca.pem", "needs TLS"),
        ("amqps://user:{password}@{place}?queue=pages&cafile=missing.pem", "is not a file"),
        ("redis://user:{password}@{place}?stream=pages&grop=x", "no option 'grop'"),
    ],
)
def test_a_wrong_url_is_explained_with_no_password(url, cause):
    with pytest.raises(InvalidOption, match=cause) as caught:
        open_source(url.format(password=PASSWORD, place=f"127.0.0.1:{free_port()}"))
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("url", ["kafka://{}/pages", "amqp://{}?queue=pages", "redis://{}?stream=pages"])
def test_an_unreachable_source_gives_one_line_and_creates_nothing(collection, command, url):
    source = url.format(f"user:{PASSWORD}@127.0.0.1:{free_port()}")
    errors = command("consume", "--source", source, on=collection, status=1).stderr
    assert errors.count("\n") == 1 and "refused" in errors and PASSWORD not in errors
    assert not collection.exists()


def test_fields_need_a_source_and_one_kind_of_content(collection, stream):
    with pytest.raises(InvalidOption, match="only with the URL of a source"):
        collection.consume(text="body")
    with pytest.raises(InvalidOption, match="only one of"):
        collection.consume(stream.url, text="body", html="page")
    with pytest.raises(InvalidOption, match="'txet' is not a part"):
        collection.consume(stream.url, txet="body")
